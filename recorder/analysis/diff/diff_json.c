#include "formats/support/escape.h"
#include "recorder/analysis/diff/diff_report.h"

static json_t *string_or_null(const char *string)
{
    return string == NULL ? json_null() : escape_for_json(string, strlen(string));
}

static json_t *number_or_null(uint64_t number)
{
    return number == DIFF_NONE ? json_null() : json_integer((json_int_t)number);
}

/* NULL, with an error, if the trace is damaged. */
static json_t *decision_to_json(struct trace *trace, uint64_t index, struct error *error)
{
    if (index == DIFF_NONE) {
        return json_null();
    }
    const struct trace_decision *decision = trace_read_decision(trace, index, error);
    if (decision == NULL) {
        return NULL;
    }
    SCOPED(text_free) struct text value = {0};
    trace_option(trace, decision, decision->pick, &value);
    json_t *object = json_pack(
        "{s:o, s:s, s:o, s:I, s:o}", "index", number_or_null(index), "kind",
        decision_kind_words[decision->kind], "point", string_or_null(decision->point), "occurrence",
        (json_int_t)decision->occurrence, "value", string_or_null(text_string(&value)));
    return object;
}

static json_t *run_to_json(struct trace *trace, json_t *first_decision)
{
    const struct trace_summary *summary = trace_summary(trace);
    const struct trace_header *header = trace_header(trace);
    SCOPED(text_free) struct text seed = {0};
    text_append_number(&seed, header->scenario.seed);
    json_t *object = json_pack(
        "{s:o, s:o, s:s, s:o, s:s, s:o, s:b, s:o, s:o}", "trace", string_or_null(trace_path(trace)),
        "test", string_or_null(header->scenario.test), "seed", text_string(&seed), "build_id",
        string_or_null(header->build_id), "verdict", verdict_words[summary->verdict], "message",
        string_or_null(summary->message), "complete", summary->complete, "ticks",
        number_or_null(summary->tick_count), "first_decision", first_decision);
    return object;
}

static json_t *diff_to_json(const struct diff *diff)
{
    const struct {
        const char *key;
        uint64_t number;
    } numbers[] = {
        {"first_divergence", diff->first_divergence},
        {"changed", diff->changed},
        {"only_a", diff->only[DIFF_A]},
        {"only_b", diff->only[DIFF_B]},
        {"moved", diff->moved},
        {"ticks_only_a", diff->ticks_only[DIFF_A]},
        {"ticks_only_b", diff->ticks_only[DIFF_B]},
        {"ticks_moved", diff->ticks_moved},
    };
    json_t *object =
        json_pack("{s:b, s:b}", "same", diff->same, "same_verdict", diff->same_verdict);
    for (size_t at = 0; at < ARRAY_LENGTH(numbers); at++) {
        json_object_set_new(object, numbers[at].key, number_or_null(numbers[at].number));
    }
    json_t *watches = json_array();
    ARRAY_EACH (watch, &diff->final_watches.list) {
        json_array_append_new(watches,
                              json_pack("{s:o, s:o, s:o}", "name", string_or_null(watch->name), "a",
                                        string_or_null(watch->values[DIFF_A]), "b",
                                        string_or_null(watch->values[DIFF_B])));
    }
    json_object_set_new(object, "watches", watches);
    return object;
}

bool diff_write_json(struct trace *const traces[DIFF_SIDES], const struct diff *diff, FILE *stream,
                     struct error *error)
{
    json_auto_t *object = diff_to_json(diff);
    for (size_t side = 0; side < DIFF_SIDES; side++) {
        json_t *decision = decision_to_json(traces[side], diff->first_decisions[side], error);
        if (decision == NULL) {
            return false;
        }
        json_object_set_new(object, side == DIFF_A ? "a" : "b",
                            run_to_json(traces[side], decision));
    }
    json_dumpf(object, stream, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    fputc('\n', stream);
    return true;
}
