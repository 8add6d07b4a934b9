/* A test program on disk. */
#pragma once

#include "formats/support/error.h"
#include "recorder/program/compile.h"

#include <limits.h>
#include <sys/stat.h>

/* Owns nothing. */
struct program {
    char path[PATH_MAX]; /* absolute */
    char build_id[129];  /* in hex; empty if it has none */
    struct stat status;
};

/* Succeeds only for a backtick test program of our own version. Never starts it. */
bool program_open(struct program *program, const char *path, struct error *error);

/* Compiles into the output folder (NULL for the standard one), ignoring `compilation.output`. See
 * builds.h. */
bool program_build(struct program *program, struct compilation compilation, const char *folder,
                   struct error *error);

/* Fails if the file has been replaced or removed since it was opened. */
bool program_check_unchanged(const struct program *program, struct error *error);

/* The base name. */
const char *program_name(const struct program *program);
