#include "engine/history/describe.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    OPS_IN_MESSAGE = 4,
    COLUMNS_PER_EVENT = 2,
    PROCESS_COLUMNS_MAX = 24,
    MEMBERS_NAMED_MAX = 3,
};

/* Returns whether what it observed is shown whole. */
static bool describe_op(const struct history *history, const struct history_op *op,
                        struct text *out)
{
    history_quote(history, op->name, out);
    if (op->key != TEXT_ABSENT) {
        text_append(out, " ");
        history_quote(history, op->key, out);
    }
    if (op->function == FUNCTION_CAS) {
        text_append(out, " from ");
        history_quote(history, op->observed, out);
        text_append(out, " to");
    }
    if (op->value != TEXT_ABSENT) {
        text_append(out, " ");
        history_quote(history, op->value, out);
    }
    if (op->function == FUNCTION_CAS || op->observed == TEXT_ABSENT ||
        (op->function == FUNCTION_CUSTOM && op->observed == TEXT_NULL)) {
        return true;
    }
    text_append(out, " -> ");
    return history_quote(history, op->observed, out);
}

void history_describe_op(const struct history *history, const struct history_op *op,
                         struct text *out)
{
    describe_op(history, op, out);
}

history_op_array history_rows(const struct history_finding *finding)
{
    history_op_array rows = finding->cut;
    if (rows.count > HISTORY_ROWS_MAX) {
        rows.items += rows.count - HISTORY_ROWS_MAX;
        rows.count = HISTORY_ROWS_MAX;
    }
    return rows;
}

static bool has_member(const struct history *history, const struct history_op *read,
                       history_text member)
{
    for (uint32_t at = 0; at < read->member_count; at++) {
        if (history->members.items[read->first_member + at] == member) {
            return true;
        }
    }
    return false;
}

/* What has been left out of a long value may be the very thing that is wrong with it. */
static void describe_members(const struct history *history, const history_op_array *rows,
                             const struct history_op *read, struct text *out)
{
    history_text named[MEMBERS_NAMED_MAX] = {0};
    size_t count = 0;
    ARRAY_EACH (other, rows) {
        const history_text value = (*other)->value;
        const char *piece = history_string(history, value);
        const char *whole = history_string(history, read->observed);
        const bool is_set = history->model == MODEL_SET;
        bool is_new = is_set ? value != TEXT_ABSENT
                             : (*other)->function == FUNCTION_APPEND && whole[0] == '"';
        for (size_t at = 0; at < count; at++) {
            is_new = is_new && named[at] != value;
        }
        if (is_new && count < MEMBERS_NAMED_MAX) {
            const bool has = is_set ? has_member(history, read, value)
                                    : memmem(whole, strlen(whole), piece + 1,
                                             history_size(history, value) - 2) != NULL;
            text_format(out, "%s%s ", count == 0 ? " (" : ", ", has ? "with" : "without");
            history_quote(history, value, out);
            named[count++] = value;
        }
    }
    text_append(out, count == 0 ? "" : ")");
}

static void describe_outcome(const struct history *history, const history_op_array *rows,
                             const struct history_op *op, struct text *out)
{
    if (!describe_op(history, op, out) && op->function == FUNCTION_READ) {
        describe_members(history, rows, op, out);
    }
    text_append(out, op->outcome == HISTORY_OK     ? ""
                     : op->outcome == HISTORY_FAIL ? ", which failed"
                                                   : ", outcome unknown");
}

static bool has_end(const struct history_op *op)
{
    return op->outcome == HISTORY_OK || op->outcome == HISTORY_FAIL;
}

static void describe_failure(const struct history *history, const struct history_finding *finding,
                             struct text *out)
{
    const history_op_array rows = history_rows(finding);
    text_append(out, "the history is not linearizable: ");
    if (finding->cut.count > OPS_IN_MESSAGE) {
        text_format(out, "no order fits %zu operations, of which the last is ", finding->cut.count);
        describe_outcome(history, &rows, array_last(&rows), out);
        return;
    }
    text_append(out, rows.count == 1 ? "no order of the other operations explains " : "");
    uint32_t latest_end = 0;
    for (size_t at = 0; at < rows.count; at++) {
        const struct history_op *op = rows.items[at];
        text_append(out, at == 0 ? "" : op->began > latest_end ? "; then " : "; meanwhile ");
        describe_outcome(history, &rows, op, out);
        latest_end = MAX(latest_end, has_end(op) ? op->ended : op->began);
    }
}

void history_describe_finding(const struct history *history, const struct history_finding *finding,
                              struct text *out)
{
    if (finding->verdict == VERDICT_FAIL) {
        describe_failure(history, finding, out);
        return;
    }
    text_format(out, "the history's %zu operations", finding->key_op_count);
    if (finding->key != TEXT_ABSENT) {
        text_append(out, " on ");
        history_quote(history, finding->key, out);
    }
    text_format(out,
                " take too %s to check; use more keys, or have fewer operations overlap or end "
                "unknown",
                finding->is_out_of_memory ? "much memory" : "many steps");
}

/* Only the order of events matters, so they are evenly spaced. */
static size_t column_of(const history_op_array *rows, uint32_t event)
{
    size_t earlier = 0;
    ARRAY_EACH (op, rows) {
        earlier += (size_t)((*op)->began < event) + (has_end(*op) && (*op)->ended < event);
    }
    return earlier * COLUMNS_PER_EVENT;
}

void history_describe_row(const struct history *history, const struct history_finding *finding,
                          size_t row, struct text *out)
{
    const history_op_array rows = history_rows(finding);
    const struct history_op *op = rows.items[row];
    size_t last_column = 0;
    size_t process_columns = 0;
    ARRAY_EACH (other, &rows) {
        last_column =
            MAX(last_column, column_of(&rows, has_end(*other) ? (*other)->ended : UINT32_MAX));
        process_columns = MAX(process_columns, history_size(history, (*other)->process));
    }
    const size_t first = column_of(&rows, op->began);
    const size_t last = has_end(op) ? column_of(&rows, op->ended) : last_column;
    const char *closing = op->outcome == HISTORY_OK ? "]" : has_end(op) ? "x" : "?";
    for (size_t column = 0; column <= last_column; column++) {
        text_append(out, column < first || column > last ? "."
                         : column == first               ? "["
                         : column == last                ? closing
                                                         : "=");
    }
    text_append(out, "  ");
    const size_t end = out->size + MIN(process_columns, PROCESS_COLUMNS_MAX);
    history_quote(history, op->process, out);
    text_format(out, "%*s  ", (int)(end - MIN(end, out->size)), "");
    describe_outcome(history, &rows, op, out);
    if (!has_end(op)) {
        text_format(out, ", from %s %" PRIu64, history->unit, op->began_at);
    } else if (op->began_at == op->ended_at) {
        text_format(out, ", %s %" PRIu64, history->unit, op->began_at);
    } else {
        text_format(out, ", %ss %" PRIu64 " to %" PRIu64, history->unit, op->began_at,
                    op->ended_at);
    }
}
