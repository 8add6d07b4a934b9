/* The files that commands are told to write. */
#pragma once

#include "formats/support/error.h"

enum output_kind {
    OUTPUT_TRACE,
    OUTPUT_SCRIPT,
    OUTPUT_REPORT
};

/* Fails if writing `path` would destroy a file of another kind, such as the C file that Tab
 * completed a new name to. Accepts NULL, an empty file, a device and a pipe. */
bool output_check(const char *path, enum output_kind kind, struct error *error);
