/* `show --format jsonl` */
#include "formats/show/json.h"
#include "formats/show/show.h"

#include <inttypes.h>

static void end_object(struct lines *out)
{
    text_append(&out->line, "}");
    lines_end_unescaped(out);
}

static void put_words(struct text *line, const char *key, const word_array *words)
{
    text_format(line, "%s[", key);
    ARRAY_EACH (word, words) {
        put_string(line, word == words->items ? "" : ",", *word);
    }
    text_append(line, "]");
}

static void put_invocation(struct text *line, const struct invocation *invocation)
{
    put_string(line, KEY("exec"), invocation->name);
    put_words(line, KEY("arguments"), &invocation->arguments);
    put_words(line, KEY("environment"), &invocation->environment);
    put_string(line, KEY("folder"), invocation->folder);
    put_string(line, KEY("stdin"), invocation->input);
}

static void put_fingerprints(struct text *line, const fingerprint_array *files)
{
    text_append(line, KEY("files") "[");
    ARRAY_EACH (file, files) {
        put_string(line, file == files->items ? "{\"path\":" : ",{\"path\":", file->path);
        put_number(line, KEY("size"), file->size);
        text_format(line, KEY("hash") "\"%016" PRIx64 "\"}", file->hash);
    }
    text_append(line, "]");
}

static void begin(struct trace *trace, struct lines *out)
{
    const struct trace_header *header = trace_header(trace);
    struct text *line = &out->line;
    put_string(line, "{\"type\":\"header\"" KEY("program"), header->program);
    put_string(line, KEY("build_id"), header->build_id);
    put_string(line, KEY("test"), header->scenario.test);
    put_number(line, KEY("seed") "\"", header->scenario.seed);
    text_append(line, "\"" KEY("choices") "{");
    ARRAY_EACH (choice, &header->scenario.choices) {
        put_string(line, choice == header->scenario.choices.items ? "" : ",", choice->axis);
        put_string(line, ":", choice->value);
    }
    text_append(line, "}" KEY("limits") "{");
    for (size_t limit = 0; limit < LIMIT_COUNT; limit++) {
        put_string(line, limit == 0 ? "" : ",", limit_settings[limit].name);
        put_number(line, ":", header->scenario.limits.of[limit]);
    }
    text_append(line, "}");
    if (!invocation_is_bare(&header->invocation)) {
        put_invocation(line, &header->invocation);
    }
    if (header->scenario.compares_output) {
        put_flag(line, KEY("same_output"), true);
    }
    if (trace_fingerprints(trace)->count > 0) {
        put_fingerprints(line, trace_fingerprints(trace));
    }
    end_object(out);
}

static void put_option(struct trace *trace, const struct trace_decision *decision, uint64_t option,
                       struct lines *out)
{
    text_truncate(&out->scratch, 0);
    trace_option(trace, decision, option, &out->scratch);
    put_bytes(&out->line, text_string(&out->scratch), out->scratch.size);
}

static void show_decision(struct trace *trace, const struct trace_decision *decision,
                          struct lines *out)
{
    struct text *line = &out->line;
    put_number(line, "{\"type\":\"decision\"" KEY("index"), decision->index);
    put_number(line, KEY("tick"), decision->tick);
    put_string(line, KEY("kind"), decision_kind_words[decision->kind]);
    put_string(line, KEY("point"), decision->point);
    put_number(line, KEY("occurrence"), decision->occurrence);
    if (decision->part != 0) {
        put_number(line, KEY("part"), decision->part);
    }
    put_number(line, KEY("pick"), decision->pick);
    if (decision->option_count == 0) {
        text_append(line, KEY("options") "18446744073709551616");
    } else {
        put_number(line, KEY("options"), decision->option_count);
    }
    text_append(line, KEY("value"));
    put_option(trace, decision, decision->pick, out);
    put_flag(line, KEY("departure"), decision->is_departure);
    text_append(line, KEY("alternatives") "[");
    const uint64_t listed = show_listed_count(decision);
    for (uint64_t option = 0; option < listed; option++) {
        text_append(line, option == 0 ? "" : ",");
        put_option(trace, decision, option, out);
    }
    text_append(line, "]");
    put_site(line, decision->site);
    end_object(out);
}

static void show_event(const struct trace_event *event, uint64_t tick, struct lines *out)
{
    struct text *line = &out->line;
    put_number(line, "{\"type\":\"event\"" KEY("tick"), tick);
    put_string(line, KEY("kind"), event_kind_words[event->kind]);
    text_append(line, KEY("text"));
    put_bytes(line, event->text, event->text_size);
    if (event->peer != NULL) {
        put_string(line, KEY("peer"), event->peer);
    }
    if (event->cause != tick) {
        put_number(line, KEY("cause"), event->cause);
    }
    put_site(line, event->site);
    end_object(out);
}

static void show_change(const struct trace_entry *change, uint64_t tick, struct lines *out)
{
    struct text *line = &out->line;
    put_number(line, "{\"type\":\"state\"" KEY("tick"), tick);
    put_string(line, KEY("section"), section_words[change->section]);
    put_string(line, KEY("name"), change->name);
    if (change->number != 0) {
        put_number(line, KEY("number"), change->number);
    }
    put_string(line, KEY("value"), change->value);
    put_string(line, KEY("was"), change->was);
    end_object(out);
}

void show_jsonl_tick(struct trace *trace, const struct trace_tick *tick, void *context)
{
    struct lines *out = context;
    struct text *line = &out->line;
    put_number(line, "{\"type\":\"tick\"" KEY("tick"), tick->number);
    put_number(line, KEY("time_ns"), (uint64_t)tick->time_ns);
    put_string(line, KEY("actor"), tick->actor.name);
    put_number(line, KEY("occurrence"), tick->actor.occurrence);
    put_string(line, KEY("node"), tick->actor.node);
    put_number(line, KEY("cause"), tick->cause);
    put_site(line, tick->site);
    end_object(out);
    ARRAY_EACH (decision, &tick->decisions) {
        show_decision(trace, decision, out);
    }
    ARRAY_EACH (event, &tick->events) {
        show_event(event, tick->number, out);
    }
    ARRAY_EACH (change, &tick->changes) {
        show_change(change, tick->number, out);
    }
}

static void end(struct trace *trace, struct lines *out)
{
    const struct trace_summary *summary = trace_summary(trace);
    struct text *line = &out->line;
    ARRAY_EACH (note, &summary->notes) {
        put_string(line, "{\"type\":", note->is_frame ? "frame" : "note");
        put_string(line, KEY("text"), note->text);
        put_site(line, note->site);
        end_object(out);
    }
    put_string(line, "{\"type\":\"end\"" KEY("verdict"), verdict_words[summary->verdict]);
    put_number(line, KEY("ticks"), summary->tick_count);
    put_flag(line, KEY("complete"), summary->complete);
    put_number(line, KEY("decisions"), summary->decision_count);
    put_number(line, KEY("departures"), summary->departure_count);
    put_string(line, KEY("failure"),
               summary->failure == FAILURE_NONE ? NULL : failure_kind_words[summary->failure]);
    put_string(line, KEY("message"), summary->message);
    put_site(line, summary->site);
    put_number(line, KEY("tick"), summary->verdict_tick);
    end_object(out);
}

bool show_jsonl(struct trace *trace, struct lines *out, struct error *error)
{
    begin(trace, out);
    if (!show_ticks(trace, show_jsonl_tick, out, out, error)) {
        return false;
    }
    end(trace, out);
    return true;
}
