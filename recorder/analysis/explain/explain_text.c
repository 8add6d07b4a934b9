#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/analysis/explain/explain_report.h"
#include "recorder/replay/export.h"

#include <inttypes.h>

enum {
    NEEDS_LISTED = 12,
    /* A smaller step in the share of failing runs may be chance. */
    RISE_PERCENT_LEAST = 20,
    RISE_FAILURES_LEAST = 4,
};

struct explain_printer {
    const struct explanation *explanation;
    struct trace *trace;
    struct sentences *sentences;
    struct text text;
};

static void finish(struct explain_printer *printer, uint64_t tick, bool is_item)
{
    const char *text = pool_take(&printer->sentences->pool, &printer->text);
    array_push(&printer->sentences->all, (struct sentence){text, tick, is_item});
}

static void append_site(struct text *text, struct site site)
{
    if (site.path != NULL) {
        text_append(text, " (");
        describe_site(site, text);
        text_append(text, ")");
    }
}

static void print_failure(struct explain_printer *printer)
{
    const struct trace_summary *summary = trace_summary(printer->trace);
    const uint64_t tick = summary->verdict_tick;
    text_format(&printer->text, "%s fails at tick %" PRIu64 ": %.*s",
                trace_header(printer->trace)->scenario.test, tick,
                (int)strcspn(summary->message, "\n"), summary->message);
    append_site(&printer->text, summary->site);
    text_append(&printer->text, ".");
    finish(printer, tick, false);
}

static bool is_side(const struct indexed_decision *entry)
{
    return entry->kind == DECISION_FAULT && entry->pin.part != 0;
}

/* Whether the need is a node taking a side in the partition that the need before it is part of. */
static bool joins_partition(const struct explanation *explanation, const struct need *need)
{
    return need > explanation->needs.items && need <= &array_last(&explanation->needs) &&
           is_side(need->entry) && need[-1].entry->tick == need->entry->tick &&
           need[-1].entry->kind == DECISION_FAULT && need->finding != FINDING_SAME &&
           need[-1].finding != FINDING_SAME;
}

/* A partition is a decision for each node, and means little until it is seen whole. */
static void append_partition(struct explain_printer *printer, const struct need *need)
{
    for (; joins_partition(printer->explanation, need + 1); need++) {
        text_format(&printer->text, ", %s", need[1].entry->pin.value);
    }
    const struct trace_tick *tick =
        is_side(need->entry) ? trace_read_tick(printer->trace, need->entry->tick, &error_ignored)
                             : NULL;
    if (tick != NULL && tick->events.count > 0) {
        text_append(&printer->text, ", to ");
        describe_event(&array_last(&tick->events), &printer->text);
    }
}

static void print_need(struct explain_printer *printer, const struct need *need)
{
    text_format(&printer->text, "tick %" PRIu64 ", ", need->entry->tick);
    export_describe(&need->entry->pin, &printer->text);
    append_partition(printer, need);
    append_site(&printer->text, describe_locate_decision(printer->trace, need->entry->index));
    if (need->finding == FINDING_OTHER) {
        text_format(&printer->text, "; without it: %.*s", (int)strcspn(need->instead, "\n"),
                    need->instead);
    }
    finish(printer, need->entry->tick, true);
}

static void open_needs(struct explain_printer *printer, size_t needed)
{
    struct text *text = &printer->text;
    const uint64_t total = trace_summary(printer->trace)->departure_count;
    const size_t tried = printer->explanation->needs.count;
    if (total == 0) {
        text_append(text, "It has no departure: the plain schedule leads there.");
    } else if (tried == 0) {
        text_format(text, "Its %" PRIu64 " departures are too many to try one by one.", total);
    } else if (needed == total && total <= 2) {
        text_format(text, "It needs %s from the plain schedule:",
                    total == 1 ? "its one departure" : "both departures");
    } else if (needed == total) {
        text_format(text, "It needs all %zu departures from the plain schedule:", needed);
    } else {
        text_format(text, "It has ");
        describe_count(total, "departure", text);
        text_append(text, " from the plain schedule");
        if (tried < total) {
            text_format(text, ". Of the %zu that were tried, it", tried);
        } else {
            text_append(text, ", and");
        }
        text_format(text, needed == 0 ? " can do without any one." : " needs %zu:", needed);
    }
    finish(printer, SENTENCE_NO_TICK, false);
}

static void print_needs(struct explain_printer *printer)
{
    size_t needed = 0;
    ARRAY_EACH (need, &printer->explanation->needs) {
        needed += need->finding != FINDING_SAME;
    }
    open_needs(printer, needed);
    if (needed > NEEDS_LISTED) {
        text_format(&printer->text, "%zu earlier ones, and then", needed - NEEDS_LISTED);
        finish(printer, SENTENCE_NO_TICK, true);
    }
    ARRAY_EACH (need, &printer->explanation->needs) {
        if (need->finding != FINDING_SAME && needed-- <= NEEDS_LISTED &&
            !joins_partition(printer->explanation, need)) {
            print_need(printer, need);
        }
    }
}

static void print_decisive(struct explain_printer *printer)
{
    const struct indexed_decision *entry = printer->explanation->decisive;
    if (entry == NULL) {
        text_append(&printer->text, "No change of one decision was found that makes it pass.");
        finish(printer, SENTENCE_NO_TICK, false);
        return;
    }
    text_format(&printer->text, "The last chance to pass is at tick %" PRIu64, entry->tick);
    append_site(&printer->text, describe_locate_decision(printer->trace, entry->index));
    text_append(&printer->text, ": change '");
    export_describe(&entry->pin, &printer->text);
    text_format(&printer->text, "' to '%s'.", printer->explanation->passing_text);
    finish(printer, entry->tick, false);
}

static void print_rise(struct explain_printer *printer, const struct failure_sample *after)
{
    const uint64_t last = after->tick - 1;
    const struct trace_tick *tick = trace_read_tick(printer->trace, last, &error_ignored);
    const bool is_one_tick = after[-1].tick == last && tick != NULL;
    if (is_one_tick) {
        text_format(&printer->text, "tick %" PRIu64, last);
    } else {
        text_format(&printer->text, "ticks %" PRIu64 " to %" PRIu64, after[-1].tick, last);
    }
    text_format(&printer->text, ", from %u%% to %u%%", sample_percent(after - 1),
                sample_percent(after));
    if (is_one_tick) {
        text_format(&printer->text, ", in %s", tick->actor.name);
        /* Events read better than decisions, and say what most of those did. */
        struct trace_tick events_only = *tick;
        events_only.decisions.count = tick->events.count > 0 ? 0 : tick->decisions.count;
        SCOPED(text_free) struct text deeds = {0};
        describe_tick(&events_only, &deeds);
        text_format(&printer->text, "%s%s", deeds.size == 0 ? "" : ": ", text_string(&deeds));
    }
    finish(printer, last, true);
}

static bool is_rise(const struct explanation *explanation, const struct failure_sample *sample)
{
    return sample > explanation->samples.items &&
           sample_percent(sample) >= sample_percent(sample - 1) + RISE_PERCENT_LEAST &&
           sample->failures >= sample[-1].failures + RISE_FAILURES_LEAST;
}

static void print_samples(struct explain_printer *printer)
{
    const struct explanation *explanation = printer->explanation;
    const struct failure_sample *first = explanation_sample_at(explanation, 0);
    if (first == NULL) {
        return;
    }
    size_t rises = 0;
    ARRAY_EACH (sample, &explanation->samples) {
        rises += is_rise(explanation, sample);
    }
    text_format(&printer->text,
                "With the same seed and random decisions, %" PRIu64 " of %" PRIu64 " runs fail.%s",
                first->failures, first->runs,
                rises == 0 ? "" : " If they first follow this run, that share jumps after:");
    finish(printer, SENTENCE_NO_TICK, false);
    ARRAY_EACH (sample, &explanation->samples) {
        if (is_rise(explanation, sample)) {
            print_rise(printer, sample);
        }
    }
}

void explanation_tell(const struct explanation *explanation, struct trace *trace,
                      struct sentences *sentences)
{
    struct explain_printer printer = {explanation, trace, .sentences = sentences};
    print_failure(&printer);
    print_needs(&printer);
    print_decisive(&printer);
    print_samples(&printer);
    if (explanation->is_cut_short) {
        text_append(&printer.text, "The run is too long to try everything; shrink it first.");
        finish(&printer, SENTENCE_NO_TICK, false);
    }
}

void sentences_free(struct sentences *sentences)
{
    array_free(&sentences->all);
    pool_free(&sentences->pool);
}
