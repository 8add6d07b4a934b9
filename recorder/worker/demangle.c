#include "recorder/worker/demangle.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef char *demangler(const char *symbol, char *buffer, size_t *size, int *status);

/* A machine that runs C++ has the library, and no other needs it. */
static demangler *find_demangler(void)
{
    static demangler *found;
    static bool has_looked;
    if (!has_looked) {
        has_looked = true;
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);
        *(void **)&found = library == NULL ? NULL : dlsym(library, "__cxa_demangle");
    }
    return found;
}

static void append_without_brackets(const char *name, struct text *out)
{
    int depth = 0;
    for (const char *at = name; *at != '\0'; at++) {
        if (depth == 0 && strncmp(at, "operator", strlen("operator")) == 0) {
            const char *sign = at + strlen("operator");
            const size_t size = strncmp(sign, "()", 2) == 0 ? 2
                                : *sign == '<'              ? strspn(sign, "<=")
                                                            : strcspn(sign, "(<");
            text_append_bytes(out, at, (size_t)(sign - at) + size);
            return;
        }
        depth += strchr("<([", *at) != NULL;
        if (depth == 0 && *at == ' ' && strncmp(at, " const", strlen(" const")) == 0) {
            at += strlen(" const") - 1;
        } else if (depth == 0 && *at == ' ') {
            text_truncate(out, 0); /* that was a template's return type */
        } else if (depth == 0 && (*at != ':' || out->size > 0)) {
            text_append_bytes(out, at, 1);
        }
        depth -= depth > 0 && strchr(">)]", *at) != NULL;
    }
}

const char *demangle(const char *name, struct pool *pool)
{
    const bool is_mangled = name != NULL && strncmp(name, "_Z", 2) == 0;
    if (!is_mangled && (name == NULL || strchr(name, '<') == NULL)) {
        return name;
    }
    int status = 0;
    char *whole =
        is_mangled && find_demangler() != NULL
            ? find_demangler()(pool_copy(pool, name, strcspn(name, ".@")), NULL, NULL, &status)
            : NULL;
    struct text text = {0};
    if (whole != NULL && strstr(whole, " for ") != NULL) {
        text_append(&text, whole); /* "vtable for Queue" */
    } else {
        append_without_brackets(whole != NULL ? whole : name, &text);
    }
    free(whole);
    const char *simple = pool_take(pool, &text);
    return simple[0] == '\0' ? name : simple;
}
