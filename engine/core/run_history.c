#include "engine/core/run_history.h"

#include "engine/core/name.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/step.h"
#include "engine/core/tally.h"
#include "engine/core/trace_emit.h"
#include "engine/history/describe.h"
#include "engine/history/record.h"
#include "engine/memory/seat.h"
#include "engine/platform/arena.h"

#include <jansson.h>
#include <string.h>

enum {
    STATE_BYTES_MAX = 1 << 20,
    QUOTED_BYTES_MAX = 120,
};

static struct {
    struct history *history; /* NULL until the test names a model */
    bt_site site;
    bool (*step)(void *state, const bt_operation *operation);
} recorded;

/* The worker's own malloc is not put back between runs, so what a run left there would pile up. */
static void *allocate_for_jansson(size_t size)
{
    max_align_t *block = memory_resize(NULL, 0, sizeof *block + size);
    memcpy(block, &size, sizeof size);
    return block + 1;
}

static void free_for_jansson(void *bytes)
{
    max_align_t *block = (max_align_t *)bytes - 1;
    size_t size = 0;
    memcpy(&size, block, sizeof size);
    memory_resize(block, sizeof *block + size, 0);
}

static void begin_history(enum history_model model)
{
    if (recorded.history != NULL) {
        run_error("a run has one history, and its model was named at %s", site_text(recorded.site));
    }
    json_set_alloc_funcs(allocate_for_jansson, free_for_jansson);
    /* It would otherwise read /dev/urandom. */
    json_object_seed(1);
    recorded.history = MEMORY_NEW(struct history, model, .unit = "tick");
    recorded.site = run.site;
}

void bt_history_at(bt_site site, const char *model)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(model);
    for (enum history_model known = 0; known < MODEL_CUSTOM; known++) {
        if (strcmp(model, history_model_words[known]) == 0) {
            begin_history(known);
            return;
        }
    }
    run_error("bt_history takes register, kv, set or queue, and not '%s'", model);
}

static bool step_in_guest(void *state, const bt_operation *operation)
{
    const struct gate_sight sight = GATE->sight;
    const enum phase phase = run_narrow(PHASE_PROPERTY);
    const bool is_allowed = recorded.step(state, operation);
    run.phase = phase;
    GATE->sight = sight;
    return is_allowed;
}

void bt_history_with_at(bt_site site, const bt_model *model)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(model);
    run_need_home();
    if (model->step == NULL || model->state_size == 0 || model->state_size > STATE_BYTES_MAX) {
        run_error("a model needs a .step, and a .state_size from 1 to %d", STATE_BYTES_MAX);
    }
    begin_history(MODEL_CUSTOM);
    recorded.step = model->step;
    recorded.history->custom =
        (bt_model){model->state_size,
                   model->initial == NULL ? NULL : arena_copy(model->initial, model->state_size),
                   step_in_guest};
}

static struct history *need_history(void)
{
    if (recorded.history == NULL) {
        run_error("%s recorded an operation, but there is no model to check it against; name one "
                  "with `history:` in a cluster's file, or with bt_history",
                  run_actor_name());
    }
    /* The order of two events is itself a result. */
    step_touch_everything();
    return recorded.history;
}

static void note_event(const struct history_op *op)
{
    const struct history *history = recorded.history;
    if (emit_is_on()) {
        struct text *text = scratch_text();
        history_describe_op(history, op, text);
        emit_event(EVENT_NOTE, NULL, run_tick(), "%s %s", history_type_words[op->outcome],
                   text->bytes);
    }
}

void run_history_record_line(const char *line, size_t size, uint64_t life)
{
    const struct history_source source = {run_tick(), run.node->name, life, SITE_NONE};
    const struct history_op *op = NULL;
    struct text problem = {0};
    if (!history_record_line(need_history(), &source, line, size, &op, &problem)) {
        run_error_at(recorded.site, "%s wrote '%.*s%s' to /dev/backtick: %s", run_actor_name(),
                     QUOTED_BYTES_MAX, line, size > QUOTED_BYTES_MAX ? "..." : "", problem.bytes);
    }
    if (op != NULL) {
        note_event(op);
    }
}

/* NULL for no format. */
PRINTF_LIKE(1, 0) static const char *format_value(const char *format, va_list arguments)
{
    if (format == NULL) {
        return NULL;
    }
    struct text *value = scratch_text();
    text_format_list(value, format, arguments);
    run_note(hash_bytes(value->bytes, value->size, 0));
    return text_string(value);
}

uint32_t gate_invoke(bt_site site, const char *f, const char *key, const char *format,
                     va_list arguments)
{
    run.site = site;
    if (run.phase < PHASE_ATOMIC) {
        run_refuse("bt_invoke");
    }
    if (f == NULL || *f == '\0') {
        run_lack("bt_invoke", "f");
    }
    /* Or nothing could come between the end of a task's operation and the start of its next. */
    bt_yield_at(site);
    struct history *history = need_history();
    const struct history_source source = {run_tick(), run_actor_name(), 0, site};
    struct text problem = {0};
    if (!history_record_invoke(history, &source, f, key, format_value(format, arguments),
                               &problem)) {
        run_error_at(site, "bt_invoke: %s", problem.bytes);
    }
    note_event(&array_last(&history->ops));
    return (uint32_t)history->ops.count;
}

static void end_call(bt_site site, const char *function, uint32_t id, enum history_type type,
                     const char *value)
{
    run.site = site;
    if (run.phase < PHASE_ATOMIC) {
        run_refuse(function);
    }
    struct history *history = need_history();
    struct text problem = {0};
    if (id == 0 || id > history->ops.count) {
        run_error("%s needs what bt_invoke returned", function);
    }
    if (!history_record_end(history, &(struct history_source){.at = run_tick()}, id - 1, type,
                            value, &problem)) {
        run_error("%s: %s", function, problem.bytes);
    }
    note_event(&history->ops.items[id - 1]);
}

void gate_ok(bt_site site, uint32_t id, const char *format, va_list arguments)
{
    end_call(site, "bt_ok", id, HISTORY_OK, format_value(format, arguments));
}

void bt_failed_at(bt_site site, bt_call call)
{
    end_call(site, "bt_failed", call.id, HISTORY_FAIL, NULL);
}

void bt_unknown_at(bt_site site, bt_call call)
{
    end_call(site, "bt_unknown", call.id, HISTORY_INFO, NULL);
}

static void emit_timeline(const struct history *history, const struct history_finding *finding)
{
    const history_op_array rows = history_rows(finding);
    if (rows.count < finding->cut.count) {
        emit_detail(SITE_NONE, "after %zu more:", finding->cut.count - rows.count);
    }
    for (size_t row = 0; row < rows.count; row++) {
        struct text *text = scratch_text();
        history_describe_row(history, finding, row, text);
        emit_detail(rows.items[row]->site, "%s", text->bytes);
    }
}

void run_history_check(void)
{
    const struct history *history = recorded.history;
    if (history == NULL) {
        return;
    }
    /* Any history is linearizable if nothing in it succeeds, as when no client finds its server. */
    static const char succeeds[] = "an operation of the history succeeds";
    bool has_success = false;
    ARRAY_EACH (op, &history->ops) {
        has_success = has_success || op->outcome == HISTORY_OK;
    }
    (has_success ? tally_add : tally_mention)(TALLY_SOMETIMES, succeeds);
    if (history->model == MODEL_CUSTOM) {
        seat_go_home();
    }
    /* A check is bounded by its steps. The limit on a tick's time would not repeat. */
    recorded.history->heartbeat = &channel->progress.heartbeat;
    struct history_finding finding = history_check(history, HISTORY_STEPS_STANDARD);
    if (finding.verdict == VERDICT_PASS) {
        return;
    }
    struct text message = {0};
    history_describe_finding(history, &finding, &message);
    if (finding.verdict == VERDICT_INCONCLUSIVE) {
        run_give_up(recorded.site, "%s", message.bytes);
    }
    if (emit_is_on()) {
        emit_timeline(history, &finding);
    }
    run_fail(recorded.site, FAILURE_HISTORY, "%s", message.bytes);
}
