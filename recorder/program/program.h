/* A test program on disk. */
#pragma once

#include "formats/error.h"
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

/* Compiles into the output folder (NULL for the standard one), ignoring `compilation.output`. Each
 * distinct build gets a path of its own, so that its traces can always be replayed. */
bool program_build(struct program *program, struct compilation compilation, const char *folder,
                   struct error *error);

/* Fills an empty text with the path of the last build of the program at `path`. That is `path`
 * itself unless program_build made it. */
void program_find_latest(const char *path, struct text *latest);

/* Fails if the file has been replaced or removed since it was opened. */
bool program_check_unchanged(const struct program *program, struct error *error);

/* The base name. */
const char *program_name(const struct program *program);
