/* Standing in for a function of libc, and calling the one that it hides. */
#pragma once

#include <stddef.h>

#define EXPORTED __attribute__((visibility("default"), used))
/* It is weak, so that a program that links libbacktick may still define its own. */
#define INTERPOSER EXPORTED __attribute__((weak))

struct hidden_function {
    const char *name;
    const char *version; /* NULL for the newest */
    void *address;
};

void *interpose_find(struct hidden_function *function);

/* Finds them all, so that no run has to. */
void interpose_find_all(void);

static inline void *interpose_address(struct hidden_function *function)
{
    return function->address != NULL ? function->address : interpose_find(function);
}

#define HIDDEN_FUNCTION(variable, name, version)                                                   \
    __attribute__((section("backtick_hidden"), used,                                               \
                   aligned(sizeof(void *)))) static struct hidden_function variable = {            \
        name, version, NULL}

#define REAL_OF_VERSION(function, version)                                                         \
    __extension__({                                                                                \
        HIDDEN_FUNCTION(hidden, #function, version);                                               \
        (__typeof__(&function))interpose_address(&hidden);                                         \
    })
#define REAL(function) REAL_OF_VERSION(function, NULL)
