/* How a program is started: all of a command but the program's file. Traces carry one. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/text.h"

#include <stdbool.h>

typedef ARRAY(const char *) word_array;

/* Owns no strings, and a copy borrows the arrays too. A zeroed one is that of a bare `run`. */
struct invocation {
    bool is_exec;
    bool compares_output; /* with that of the plain run */
    const char *name;     /* argv[0] under `exec`, or NULL */
    word_array arguments; /* after it */
    /* NAME=VALUE. Under `exec` it is all there is; under `run` it adds to the supervisor's own. */
    word_array environment;
    const char *folder; /* absolute, or NULL for the current one */
    const char *input;  /* the absolute path of its standard input, or NULL for none */
};

/* Adds NAME=VALUE to an environment, in the place of any other value of that name. */
void environment_set(word_array *environment, const char *variable);
/* Adds what every program gets under `exec`, on every machine. */
void environment_add_fixed(word_array *environment);

/* For the one that owns the arrays. */
void invocation_free(struct invocation *invocation);
