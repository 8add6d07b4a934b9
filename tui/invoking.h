/* The flags that say how a program is started. */
#pragma once

#include "formats/support/pool.h"
#include "tui/command.h"

#define INVOKING_FLAGS                                                                             \
    {"env", 0, "NAME=VALUE", "set a variable, or with NAME alone pass yours on; may be repeated"}, \
    {                                                                                              \
        "stdin", 0, "FILE", "what the program reads as its standard input"                         \
    }
/* For a command whose operands are not the program's. */
#define ARGUMENT_FLAG                                                                              \
    {                                                                                              \
        "arg", 0, "WORD", "an argument for the program's own main; may be repeated"                \
    }

/* `words` are a program and its arguments, as `exec` takes them, or NULL to read --arg. The strings
 * are the arguments' or the pool's. Call invocation_free whatever the result. */
bool invoking_read(const struct arguments *arguments, const word_array *words,
                   struct invocation *invocation, struct pool *pool, struct error *error);
/* If the YAML file is a cluster's, replaces what invoking_read has given by the start of its
 * driver. */
bool invoking_read_cluster(const struct arguments *arguments, const char *path,
                           struct invocation *invocation, struct pool *pool, struct error *error);
