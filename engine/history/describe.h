/* A history's operations and findings in words. Each appends to `out`. */
#pragma once

#include "engine/history/check.h"

enum {
    HISTORY_ROWS_MAX = 16 /* of a timeline */
};

/* `write "x" 3`, or `read "x" -> 3`: as much as is known of it so far. */
void history_describe_op(const struct history *history, const struct history_op *op,
                         struct text *out);
/* One line, for a finding that is not a pass. */
void history_describe_finding(const struct history *history, const struct history_finding *finding,
                              struct text *out);

/* The operations of the cut that its timeline has room for: the last of them. They are borrowed. */
history_op_array history_rows(const struct history_finding *finding);
/* One row of that timeline, with time running to the right. Traces keep these, and
 * formats/trace/history_row.h reads them.
 *
 *     [=]....  alice  write "x" 1, ticks 10 to 20
 *     ....[=?  bob    write "x" 2, outcome unknown, from tick 31 */
void history_describe_row(const struct history *history, const struct history_finding *finding,
                          size_t row, struct text *out);
