#include "engine/core/function_name.h"

#include "engine/base/text.h"
#include "engine/core/name.h"
#include "engine/core/scratch.h"
#include "engine/memory/symbols.h"

#include "engine/protocol/mangled.h"
#include <string.h>

static bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *symbol_at(uintptr_t code)
{
    return symbols_is_global((const void *)code) ? symbols_function((const void *)code) : NULL;
}

const char *function_name_at(uintptr_t code)
{
    const char *symbol = symbol_at(code);
    if (symbol == NULL || !mangled_is(symbol)) {
        return symbol;
    }
    if (begins(symbol, "_Znw") || begins(symbol, "_Zna")) {
        return "new";
    }
    struct text *name = scratch_text();
    mangled_append_name(symbol, true, name);
    return name->bytes;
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
    if (!mangled_is(name)) {
        return name;
    }
    struct text *unscoped = scratch_text();
    mangled_append_name(name, false, unscoped);
    return unscoped->bytes;
}
