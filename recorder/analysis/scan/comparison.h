/* The part of a query that compares a named value with a constant: "term >= 3", "role=leader". */
#pragma once

#include "formats/support/pool.h"

#include <stdbool.h>

struct value_comparison {
    const char *name, *constant;
    bool if_less, if_equal, if_greater;
};

/* Returns false for other text. */
bool comparison_parse(struct value_comparison *comparison, const char *text, struct pool *pool);
/* Whether the text is one but for its constant. */
bool comparison_is_unfinished(const char *text);

/* Of the value at the start of the text. Numbers have an order, and words are only equal or not. */
bool comparison_holds_of(const struct value_comparison *comparison, const char *value);
/* Of any value that the text gives that name: "term: 3", "term=3", "term 3", or the new one of
 * "term 2 -> 3". */
bool comparison_holds_in(const struct value_comparison *comparison, const char *text);
