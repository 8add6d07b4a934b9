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

#define REAL_OF_VERSION(function, version)                                                         \
    __extension__({                                                                                \
        __attribute__((section("backtick_hidden"),                                                 \
                       aligned(sizeof(void *)))) static struct hidden_function hidden = {          \
            #function, version, NULL};                                                             \
        (__typeof__(&function))(hidden.address != NULL ? hidden.address                            \
                                                       : interpose_find(&hidden));                 \
    })
#define REAL(function) REAL_OF_VERSION(function, NULL)
