/* What a call does to sight (core/sight.h), by the name of a function that is not instrumented. */
#pragma once

#include <stdbool.h>

enum call_effect {
    EFFECT_UNKNOWN,  /* it may do anything */
    EFFECT_NONE,     /* it shares nothing, or never returns */
    EFFECT_REPORTED, /* backtick stands in for it, and knows what it does */
    EFFECT_PRINTS,   /* to the standard output */
    EFFECT_YIELDS,   /* a system call that does nothing else */
};

/* `name` may be NULL. */
enum call_effect sight_names_effect(const char *name);

/* Whether it is one of libstdc++'s that do nothing but call pthreads. Those count as reported. */
bool sight_names_is_wrapper(const char *name);

/* Whether a call to it through a pointer needs no watching. The parts of C++'s runtime that every
 * program points to are taken to be such. */
bool sight_names_is_safe_to_point_to(const char *name);

/* Whether it loads code or looks up its address, as dlsym does. */
bool sight_names_finds_code(const char *name);

/* Whether the file, which may be NULL, is a library that gives out no pointer to code that
 * synchronises. */
bool sight_names_is_standard_library(const char *path);
