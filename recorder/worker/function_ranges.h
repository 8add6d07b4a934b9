/* Which of the source's functions each part of a program's code comes from. Only the debug
 * information knows that of code that was inlined. */
#pragma once

#include "engine/base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct program;

/* As in RECORD_FUNCTION. */
struct function_range {
    uint64_t start, end;
    const char *name;
    bool is_users;
};

typedef ARRAY(struct function_range) function_range_array;

/* In order, and apart. They last until the next call, which is quick for the same program. */
const function_range_array *function_ranges_of(const struct program *program);
