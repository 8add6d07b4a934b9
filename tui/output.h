/* The files that commands are told to write. */
#pragma once

#include "formats/trace/trace.h"

enum output_kind {
    OUTPUT_TRACE,
    OUTPUT_SCRIPT,
    OUTPUT_REPORT
};

/* Fails if writing `path` would destroy a file of another kind, such as the C file that Tab
 * completed a new name to. Accepts NULL, an empty file, a device and a pipe. */
bool output_check(const char *path, enum output_kind kind, struct error *error);
/* The same for a file that is made from a trace and its program, and so must replace neither. */
bool output_check_beside(const char *path, enum output_kind kind, const struct trace *trace,
                         const char *program, struct error *error);
