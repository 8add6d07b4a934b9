/* Whole files in and out. */
#pragma once

#include "formats/error.h"

#include <stdio.h>

/* Appends the file to `contents`. One larger than `size_max` is refused. */
bool file_read(const char *path, size_t size_max, struct text *contents, struct error *error);

/* Replaces `path` atomically: a failure or a kill leaves what was there before. A device or a pipe,
 * such as /dev/stdout, is written in place. */
bool file_write(const char *path, const void *bytes, size_t size, struct error *error);
/* The same, with the contents of another file. */
bool file_copy(const char *from, const char *to, struct error *error);

/* Whether both paths lead to one existing file. */
bool file_is_same(const char *left, const char *right);
