/* Whole files in and out. */
#pragma once

#include "formats/support/error.h"

#include <stdio.h>
#include <sys/types.h>

/* Appends the file to `contents`. One larger than `size_max` is refused. */
bool file_read(const char *path, size_t size_max, struct text *contents, struct error *error);

/* Replaces `path` atomically: a failure or a kill leaves what was there before. A device or a pipe,
 * such as /dev/stdout, is written in place. */
bool file_write(const char *path, const void *bytes, size_t size, struct error *error);
/* For a name that the user did not choose: replaces whatever has that name, and follows no link. */
bool file_replace(const char *path, const void *bytes, size_t size, struct error *error);
/* As file_write, with the contents of another file. */
bool file_copy(const char *from, const char *to, struct error *error);

/* A new file in the folder of `path`, to be renamed to it. NULL, with errno set, on failure. */
FILE *file_create_beside(const char *path, struct text *scratch);
/* Makes the folders that lead to `path`, ignoring errors. It changes `path` and restores it. */
void file_make_parents(char *path, mode_t mode);

/* Whether both paths lead to one existing file. */
bool file_is_same(const char *left, const char *right);
/* The rest of `path` if it lies under `folder`, and otherwise all of it. Both are absolute. */
const char *file_path_from(const char *folder, const char *path);
