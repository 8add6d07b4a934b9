/* The parts of a program's code that the globs of some rules match, by function or by file. */
#pragma once

#include "engine/base/array.h"

#include <stdint.h>

/* As in RECORD_CODE. */
struct ignored_range {
    uint64_t rule, start, end;
};

/* A zeroed one is for no rules. */
struct ignored_code {
    uint64_t rules_hash;
    ARRAY(struct ignored_range) ranges;
};

/* Reads the program's debug information, unless `code` is for these rules already. */
void ignored_code_find(struct ignored_code *code, const char *program, const char *rules);
void ignored_code_free(struct ignored_code *code);
