/* The static gate: finds calls that would take a run out of its seed's control. */
#pragma once

#include "recorder/lint/uses.h"

struct lint {
    const struct rules *rules;
    bool is_strict;
    /* Called for each use that fails, and for each path that could not be checked. */
    void (*report_use)(const char *path, const struct use *use);
    void (*report_error)(const struct error *error);
    uint64_t files, findings, excused, errors;
};

/* Checks a file, or the .c and .h files under a folder, and adds to the counts. */
void lint_path(struct lint *lint, const char *path);
