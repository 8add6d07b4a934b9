/* `show --format text` */
#include "formats/show/show.h"
#include "formats/trace/describe.h"

enum {
    INDENT = 4,
    OPTIONS_INDENT = 8,
    /* A list of options goes on to a new line once it has passed this column. */
    WRAP_COLUMN = 72,
};

static void begin(struct trace *trace, struct lines *out)
{
    const struct trace_summary *summary = trace_summary(trace);
    describe_scenario(&trace_header(trace)->scenario, &out->line);
    lines_end(out);
    text_format(&out->line, "program %s", trace_header(trace)->program);
    lines_end(out);
    if (!invocation_is_bare(&trace_header(trace)->invocation)) {
        text_append(&out->line, "command ");
        describe_command(trace_header(trace), &out->line);
        lines_end(out);
    }
    describe_count(summary->tick_count, "tick", &out->line);
    text_append(&out->line, ", ");
    describe_count(summary->decision_count, "decision", &out->line);
    text_append(&out->line, ", ");
    describe_count(summary->departure_count, "departure", &out->line);
    text_append(&out->line, summary->departure_count > 0 ? " (marked *)" : "");
    lines_end(out);
    lines_end(out);
}

static void begin_option(struct lines *out)
{
    if (out->line.size > WRAP_COLUMN) {
        lines_end(out);
    }
    lines_pad(out, out->line.size == 0 ? OPTIONS_INDENT : out->line.size + 2);
}

static void append_option(struct trace *trace, const struct trace_decision *decision,
                          uint64_t option, struct lines *out)
{
    begin_option(out);
    text_append(&out->line, option == decision->pick ? ">[" : "[");
    text_append_number(&out->line, option);
    text_append(&out->line, "] ");
    trace_option(trace, decision, option, &out->line);
}

static void show_options(struct trace *trace, const struct trace_decision *decision,
                         struct lines *out)
{
    uint64_t shown = show_listed_count(decision);
    for (uint64_t option = 0; option < shown; option++) {
        append_option(trace, decision, option, out);
    }
    if (decision->pick >= shown) {
        append_option(trace, decision, decision->pick, out);
        shown++;
    }
    if (shown != decision->option_count) {
        begin_option(out);
        text_append(&out->line, "and others up to [");
        text_append_number(&out->line, decision->option_count - 1);
        text_append(&out->line, "]");
    }
    lines_end(out);
}

static void show_decision(struct trace *trace, const struct trace_decision *decision,
                          struct lines *out)
{
    text_append(&out->line, decision->is_departure ? "  * decision " : "    decision ");
    text_append_number(&out->line, decision->index);
    text_append(&out->line, "  ");
    text_append(&out->line, decision_kind_words[decision->kind]);
    text_append(&out->line, "  ");
    describe_decision(decision, &out->line);
    describe_site_after("  at ", decision->site, &out->line);
    lines_end(out);
    if (decision->option_count != 1 && (decision->flags & DECISION_IS_IMPLIED) == 0) {
        show_options(trace, decision, out);
    }
}

/* Only a watch is worth repeating its old value; the others would drown the tick. */
static void show_change(const struct trace_entry *change, struct lines *out)
{
    static const char *const gone_words[SECTION_COUNT] = {[SECTION_BUFFER] = "empty",
                                                          [SECTION_MESSAGE] = "no longer in flight",
                                                          [SECTION_TIMER] = "no longer pending",
                                                          [SECTION_WAIT] = "over",
                                                          [SECTION_NODE] = "healthy"};
    lines_pad(out, INDENT);
    text_append(&out->line, section_words[change->section]);
    text_append(&out->line, " ");
    if (change->section == SECTION_WATCH) {
        describe_change(change, &out->line);
    } else {
        describe_entry_name(change, &out->line);
        text_append(&out->line, ": ");
        text_append(&out->line,
                    change->value == NULL ? gone_words[change->section] : change->value);
    }
    lines_end(out);
}

static void show_tick(struct trace *trace, const struct trace_tick *tick, void *context)
{
    struct lines *out = context;
    text_append(&out->line, "tick ");
    text_append_number(&out->line, tick->number);
    text_append(&out->line, "  ");
    text_append_time(&out->line, tick->time_ns);
    text_append(&out->line, "  ");
    occurrence_describe(tick->actor.name, tick->actor.occurrence, 0, &out->line);
    describe_site_after("  until ", tick->site, &out->line);
    lines_end(out);
    ARRAY_EACH (decision, &tick->decisions) {
        if (decision->pick != 0 || (decision->flags & DECISION_IS_IMPLIED) == 0) {
            show_decision(trace, decision, out);
        }
    }
    ARRAY_EACH (event, &tick->events) {
        lines_pad(out, INDENT);
        describe_event(event, &out->line);
        if (event->cause != tick->number) {
            text_append(&out->line, "  from tick ");
            text_append_number(&out->line, event->cause);
        }
        lines_end(out);
    }
    ARRAY_EACH (change, &tick->changes) {
        show_change(change, out);
    }
}

static void end(struct trace *trace, struct lines *out)
{
    const struct trace_summary *summary = trace_summary(trace);
    if (summary->tick_count > 0) {
        lines_end(out);
    }
    describe_verdict(summary, &out->line);
    describe_site_after("  at ", summary->site, &out->line);
    lines_end(out);
    size_t depth = 0;
    ARRAY_EACH (note, &summary->notes) {
        lines_pad(out, INDENT);
        if (note->is_frame) {
            text_format(&out->line, "#%zu ", depth);
        }
        depth = note->is_frame ? depth + 1 : 0;
        text_append(&out->line, note->text);
        describe_site_after("  at ", note->site, &out->line);
        lines_end(out);
    }
}

bool show_text(struct trace *trace, struct lines *out, struct error *error)
{
    begin(trace, out);
    if (!show_ticks(trace, show_tick, out, out, error)) {
        return false;
    }
    end(trace, out);
    return true;
}
