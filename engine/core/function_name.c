#include "engine/core/function_name.h"

#include "engine/base/text.h"
#include "engine/core/name.h"
#include "engine/core/scratch.h"
#include "engine/memory/symbols.h"

#include <ctype.h>
#include <string.h>

static bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *symbol_at(uintptr_t code)
{
    return symbols_is_global((const void *)code) ? symbols_function((const void *)code) : NULL;
}

/* A mangled name begins with a few letters, and then has each scope after its length. */
const char *function_name_at(uintptr_t code)
{
    const char *symbol = symbol_at(code);
    if (symbol == NULL || !begins(symbol, "_Z")) {
        return symbol;
    }
    if (begins(symbol, "_Znw") || begins(symbol, "_Zna")) {
        return "new";
    }
    const char *at = symbol + strspn(symbol, "_ZNKLRO");
    const bool is_nested = memchr(symbol, 'N', (size_t)(at - symbol)) != NULL;
    struct text *name = scratch_text();
    while (isdigit((unsigned char)*at) && (is_nested || name->size == 0)) {
        size_t length = 0;
        for (; isdigit((unsigned char)*at); at++) {
            length = 10 * length + (size_t)(*at - '0');
        }
        length = strnlen(at, length);
        if (!begins(at, "_GLOBAL__N")) {
            text_append(name, name->size == 0 ? "" : "::");
            text_append_bytes(name, at, length);
        }
        at += length + (at[length] == 'L');
    }
    return name->size == 0 ? symbol : name->bytes;
}

bool function_is_standard(uintptr_t code)
{
    const char *symbol = symbol_at(code);
    if (symbol == NULL || !begins(symbol, "_Z")) {
        return false;
    }
    const char *scope = symbol + strspn(symbol, "_ZNK");
    return scope[0] == 'S' || begins(scope, "nw") || begins(scope, "na") ||
           begins(scope, "9__gnu_cxx");
}

bool function_is_library(bt_site site)
{
    return site_is_address(site) &&
           (!site_is_in_program(site_address(site)) || function_is_standard(site_address(site)));
}

const char *function_name_for_thread(const void *function)
{
    const char *name = function == NULL ? "thread" : symbols_function(function);
    if (!begins(name, "_Z")) {
        return name;
    }
    name = function_name_at((uintptr_t)function);
    const char *colon = strrchr(name, ':');
    return colon == NULL ? name : colon + 1;
}
