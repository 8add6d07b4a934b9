/* What a real file holds, in few enough bytes to keep in a trace. */
#pragma once

#include "formats/trace/trace.h"

/* It borrows the path. Returns false, with errno set, unless that is a regular file that can be
 * read. */
bool fingerprint_take(const char *path, struct fingerprint *fingerprint);
/* Appends how the file at `path` differs, as in "has changed", or returns false if it does not. */
bool fingerprint_describe_change(const struct fingerprint *then, const char *path,
                                 struct text *out);
