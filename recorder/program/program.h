/* A program on disk, and how it is to be started. */
#pragma once

#include "engine/protocol/limits.h"
#include "formats/settings/invocation.h"
#include "formats/support/pool.h"
#include "recorder/program/compile.h"
#include "recorder/program/executable.h"

#include <limits.h>
#include <sys/stat.h>

/* Owns nothing: whoever gave the invocation keeps it alive. */
struct program {
    char path[PATH_MAX]; /* absolute */
    struct executable file;
    struct stat status;
    struct invocation invocation;
};

/* Succeeds only for a command that a worker can run: under `exec` any program or script, and
 * otherwise one that links our own version of libbacktick. Never starts it. */
bool program_open(struct program *program, const char *path, struct invocation invocation,
                  struct error *error);
/* The same for the invocation's own name, which is looked for in PATH as a shell would. */
bool program_find(struct program *program, struct invocation invocation, struct error *error);
/* The same for a cluster, whose program is always this backtick's own. */
bool program_open_driver(struct program *program, struct invocation invocation,
                         struct error *error);
/* Whether a file will do as a program's standard input. */
bool program_check_input(const char *path, struct error *error);

/* Compiles into the output folder (NULL for the standard one), ignoring `compilation.output`. See
 * builds.h. */
bool program_build(struct program *program, struct compilation compilation, const char *folder,
                   struct invocation invocation, struct error *error);

/* Fails if the file has been replaced or removed since it was opened. */
bool program_check_unchanged(const struct program *program, struct error *error);

/* The limits of its runs, unless others are asked for. */
struct limits program_limits(const struct program *program);

/* As invocation_describe, or NULL if its invocation is bare. */
const char *program_describe_command(const struct program *program, struct pool *pool);
/* The base name. */
const char *program_name(const struct program *program);
