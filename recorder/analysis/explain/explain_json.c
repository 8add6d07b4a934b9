#include "formats/support/escape.h"
#include "recorder/analysis/explain/explain_report.h"
#include "recorder/replay/export.h"

static json_t *text_json(const char *text)
{
    return escape_for_json(text, strlen(text));
}

static json_t *entry_json(const struct indexed_decision *entry)
{
    SCOPED(text_free) struct text text = {0};
    export_describe(&entry->pin, &text);
    json_t *object = json_pack("{sI sI ss so}", "decision", (json_int_t)entry->index, "tick",
                               (json_int_t)entry->tick, "kind", decision_kind_words[entry->kind],
                               "text", text_json(text_string(&text)));
    return object;
}

static json_t *needs_json(const struct explanation *explanation)
{
    static const char *const results[FINDING_COUNT] = {"unknown", "same", "pass", "other"};
    json_t *list = json_array();
    ARRAY_EACH (need, &explanation->needs) {
        json_t *object = entry_json(need->entry);
        json_object_set_new(object, "needed", json_boolean(need->finding != FINDING_SAME));
        json_object_set_new(object, "without", json_string(results[need->finding]));
        json_object_set_new(object, "only_moves_draws", json_boolean(need->only_moves_draws));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *decisive_json(const struct explanation *explanation)
{
    if (explanation->decisive == NULL) {
        return json_null();
    }
    json_t *object = entry_json(explanation->decisive);
    json_object_set_new(object, "passing_pick",
                        json_integer((json_int_t)explanation->passing_pick));
    json_object_set_new(object, "passing_text", text_json(explanation->passing_text));
    return object;
}

static json_t *samples_json(const struct explanation *explanation)
{
    json_t *list = json_array();
    ARRAY_EACH (sample, &explanation->samples) {
        json_array_append_new(list, json_pack("{sI sI sI}", "tick", (json_int_t)sample->tick,
                                              "runs", (json_int_t)sample->runs, "failures",
                                              (json_int_t)sample->failures));
    }
    return list;
}

static json_t *story_json(const struct explanation *explanation, struct trace *trace)
{
    SCOPED(sentences_free) struct sentences sentences = {0};
    explanation_tell(explanation, trace, &sentences);
    json_t *list = json_array();
    ARRAY_EACH (sentence, &sentences.all) {
        json_t *tick = sentence->tick == SENTENCE_NO_TICK
                           ? json_null()
                           : json_integer((json_int_t)sentence->tick);
        json_array_append_new(
            list, json_pack("{so so}", "tick", tick, "text", text_json(sentence->text)));
    }
    return list;
}

void explanation_write_json(const struct explanation *explanation, struct trace *trace,
                            FILE *stream)
{
    const struct trace_summary *summary = trace_summary(trace);
    json_auto_t *root = json_pack(
        "{so ss so sb so so so so}", "test", text_json(trace_header(trace)->scenario.test), "kind",
        failure_kind_words[summary->failure], "message", text_json(summary->message), "complete",
        !explanation->is_cut_short, "departures", needs_json(explanation), "decisive",
        decisive_json(explanation), "samples", samples_json(explanation), "story",
        story_json(explanation, trace));
    json_dumpf(root, stream, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    fputc('\n', stream);
}
