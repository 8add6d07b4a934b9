/* Finds where a source file uses what the rules name. */
#pragma once

#include "recorder/lint/rules.h"
#include "recorder/lint/tokens.h"

struct use {
    const struct rule *rule;
    struct position position;
    enum excuse {
        EXCUSE_NONE,
        EXCUSE_WITHOUT_REASON,
        EXCUSE_GIVEN
    } excuse;
};
typedef ARRAY(struct use) use_array;

/* Fills an empty array, in the order of the file. No use has an excuse yet. */
void uses_find(const struct lexed_source *source, const struct rules *rules, use_array *uses);
