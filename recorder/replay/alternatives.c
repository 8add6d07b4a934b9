#include "recorder/replay/alternatives.h"

#include "formats/trace/describe.h"

enum {
    TRIED_ROWS_MAX = 12
};

/* NULL if the trace does not list it. */
static const char *read_option(struct alternatives *alternatives,
                               const struct trace_decision *decision, uint64_t option)
{
    struct text text = {0};
    const bool listed = describe_option_as_act(alternatives->trace, decision, option, &text) ||
                        trace_option(alternatives->trace, decision, option, &text);
    const char *copy = pool_take(&alternatives->pool, &text);
    return listed ? copy : NULL;
}

static void note_ending(struct alternatives *alternatives, struct alternative *row,
                        const struct trace *trace)
{
    struct text ending = {0};
    describe_verdict(trace_summary(trace), &ending);
    row->ending = pool_take(&alternatives->pool, &ending);
    row->verdict = trace_summary(trace)->verdict;
}

static void add_row(struct alternatives *alternatives, const struct trace_decision *decision,
                    uint64_t option)
{
    struct alternative row = {.value = read_option(alternatives, decision, option),
                              .pick = option,
                              .is_recorded = option == decision->pick};
    if (row.is_recorded) {
        note_ending(alternatives, &row, alternatives->trace);
    }
    if (row.value != NULL) {
        array_push(&alternatives->rows, row);
    }
}

static uint64_t count_listed(const struct trace_decision *decision)
{
    const uint64_t count = edit_listed_count(decision);
    /* In a wide draw, the neighbours of the seed's value are no likelier to be wanted than any. */
    return decision->kind == DECISION_RANDOM && count < decision->option_count ? 1 : count;
}

static void read_list(struct alternatives *alternatives, const struct trace_decision *decision)
{
    for (uint64_t option = 0; option < count_listed(decision); option++) {
        add_row(alternatives, decision, option);
    }
    if (decision->pick >= count_listed(decision)) {
        add_row(alternatives, decision, decision->pick);
    }
}

static void read_part(struct alternatives *alternatives, const struct trace_decision *decision)
{
    struct alternative row = {.value = read_option(alternatives, decision, decision->pick),
                              .pick = decision->pick};
    if (alternatives->shape == SHAPE_SUBSET) {
        for (uint64_t option = 0; option < count_listed(decision); option++) {
            const char *value = read_option(alternatives, decision, option);
            array_push(&row.options, value == NULL ? row.value : value);
        }
        if (row.pick >= row.options.count) {
            row.pick = row.options.count;
            array_push(&row.options, row.value);
        }
    }
    array_push(&alternatives->rows, row);
}

static bool are_parts_of_one(const struct trace_decision *left, const struct trace_decision *right)
{
    return (left->flags & (DECISION_PART_OF_SET | DECISION_PART_OF_ORDER)) != 0 &&
           left->flags == right->flags && left->occurrence == right->occurrence &&
           strcmp(left->point, right->point) == 0;
}

bool alternatives_read(struct alternatives *alternatives, struct trace *trace, uint64_t index,
                       struct error *error)
{
    *alternatives = (struct alternatives){.trace = trace};
    const struct trace_decision *decision = trace_read_decision(trace, index, error);
    const struct trace_tick *tick =
        decision == NULL ? NULL : trace_read_tick(trace, decision->tick, error);
    if (tick == NULL) {
        return false;
    }
    const struct trace_decision *all = tick->decisions.items;
    const struct trace_decision *first = all + (index - all->index);
    const struct trace_decision *last = first;
    while (first > all && are_parts_of_one(first - 1, last)) {
        first--;
    }
    while (last + 1 < all + tick->decisions.count && are_parts_of_one(last + 1, first)) {
        last++;
    }
    struct text name = {0};
    struct pin pin = describe_as_pin(first);
    pin.part = first == last ? pin.part : 0;
    pin_describe_subject(&pin, &name);
    const char *point = pool_take(&alternatives->pool, &name);
    alternatives->name = first->kind == DECISION_SCHEDULE ? "schedule" : point;
    alternatives->kind = first->kind;
    alternatives->is_delay = (first->flags & DECISION_OF_DELAY) != 0;
    alternatives->decision = first->index;
    alternatives->tick = tick->number;
    alternatives->option_count = first->option_count;
    if (first == last) {
        read_list(alternatives, first);
        return true;
    }
    alternatives->shape =
        (first->flags & DECISION_PART_OF_SET) != 0 ? SHAPE_SUBSET : SHAPE_PERMUTATION;
    for (const struct trace_decision *part = first; part <= last; part++) {
        read_part(alternatives, part);
    }
    return true;
}

bool alternatives_are_open(const struct alternatives *alternatives)
{
    return alternatives->shape == SHAPE_LIST &&
           alternatives->rows.count < alternatives->option_count;
}

size_t alternatives_adjust(struct alternatives *alternatives, size_t row, bool forward)
{
    struct alternative *rows = alternatives->rows.items;
    if (alternatives->shape == SHAPE_SUBSET) {
        const size_t count = rows[row].options.count;
        rows[row].pick = (rows[row].pick + (forward ? 1 : count - 1)) % count;
        rows[row].value = rows[row].options.items[rows[row].pick];
    }
    const size_t other = forward ? row + 1 : row - 1;
    if (alternatives->shape != SHAPE_PERMUTATION || other >= alternatives->rows.count) {
        return row;
    }
    const struct alternative moved = rows[row];
    rows[row] = rows[other];
    rows[other] = moved;
    return other;
}

struct edit alternatives_edit(struct alternatives *alternatives, size_t row, struct text *label)
{
    text_format(label, "%s: ", alternatives->name);
    if (alternatives->shape == SHAPE_LIST) {
        text_append(label, alternatives->rows.items[row].value);
        return (struct edit){.decision = alternatives->decision,
                             .pick = alternatives->rows.items[row].pick};
    }
    alternatives->values.count = 0;
    ARRAY_EACH (part, &alternatives->rows) {
        text_format(label, "%s%s", alternatives->values.count == 0 ? "" : ", ", part->value);
        array_push(&alternatives->values, part->value);
    }
    return (struct edit){.decision = alternatives->decision,
                         .value = alternatives->values.items[0],
                         .further_values = alternatives->values.items + 1,
                         .further_count = alternatives->values.count - 1};
}

static size_t first_untried(const struct alternatives *alternatives)
{
    size_t row = 0;
    while (row < alternatives->rows.count && alternatives->rows.items[row].ending != NULL) {
        row++;
    }
    return row;
}

bool alternatives_have_untried(const struct alternatives *alternatives)
{
    return alternatives->shape == SHAPE_LIST && alternatives->rows.count <= TRIED_ROWS_MAX &&
           first_untried(alternatives) < alternatives->rows.count;
}

static void note_error(struct alternatives *alternatives, struct alternative *row,
                       const struct error *error)
{
    row->ending = pool_string(&alternatives->pool, error->message);
    row->verdict = VERDICT_ERROR;
}

void alternatives_try(struct alternatives *alternatives, const char *program, const char *path)
{
    struct error error;
    if (alternatives->rerun.child != 0) {
        if (!rerun_has_ended(&alternatives->rerun)) {
            return;
        }
        struct alternative *row = &alternatives->rows.items[first_untried(alternatives)];
        struct edit_outcome outcome;
        struct trace *trace = NULL;
        if (rerun_finish(&alternatives->rerun, &outcome, &error) &&
            trace_open(&trace, path, &error)) {
            note_ending(alternatives, row, trace);
            trace_close(trace);
        } else {
            note_error(alternatives, row, &error);
        }
    }
    if (alternatives_have_untried(alternatives)) {
        struct alternative *row = &alternatives->rows.items[first_untried(alternatives)];
        const struct edit edit = {
            .decision = alternatives->decision, .pick = row->pick, .program = program};
        if (!rerun_start(&alternatives->rerun, alternatives->trace, &edit, path, &error)) {
            note_error(alternatives, row, &error);
        }
    }
}

void alternatives_free(struct alternatives *alternatives)
{
    rerun_cancel(&alternatives->rerun);
    ARRAY_EACH (row, &alternatives->rows) {
        array_free(&row->options);
    }
    array_free(&alternatives->rows);
    array_free(&alternatives->values);
    pool_free(&alternatives->pool);
}
