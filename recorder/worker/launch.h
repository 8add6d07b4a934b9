/* What a worker is started with, as protocol/channel.h lays it down. */
#pragma once

#include "formats/support/pool.h"
#include "recorder/program/program.h"

/* It borrows from the program. Each array is followed by a NULL that it does not count. */
struct launch {
    word_array words;       /* the worker's path, and then its arguments */
    word_array environment; /* all of it but CHANNEL_VARIABLE */
    const char *input;      /* the path to open as its standard input */
    const char *folder;     /* to start in, or NULL for the current one */
    struct pool pool;
};

/* Call launch_free whatever the result. */
bool launch_prepare(struct launch *launch, const struct program *program, struct error *error);
/* Takes NAME=VALUE, which must outlast the launch. */
void launch_set_variable(struct launch *launch, const char *variable);
void launch_free(struct launch *launch);
