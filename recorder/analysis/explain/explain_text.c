#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/analysis/explain/deeds.h"
#include "recorder/analysis/explain/explain_report.h"
#include "recorder/analysis/explain/plain_words.h"

#include <inttypes.h>

enum {
    NEEDS_LISTED = 12,
    /* A smaller step in the share of failing runs may be chance. */
    RISE_PERCENT_LEAST = 20,
    RISE_FAILURES_LEAST = 4,
    RISE_DEEDS_TOLD = 2,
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

static void print_failure(struct explain_printer *printer)
{
    const struct trace_summary *summary = trace_summary(printer->trace);
    const uint64_t tick = summary->verdict_tick;
    text_format(&printer->text, "%s fails at tick %" PRIu64 ": %.*s",
                trace_header(printer->trace)->scenario.test, tick,
                (int)strcspn(summary->message, "\n"), summary->message);
    deeds_append_site(summary->site, &printer->text);
    text_append(&printer->text, ".");
    finish(printer, tick, false);
}

static bool is_side(const struct indexed_decision *entry)
{
    return entry->kind == DECISION_FAULT && pin_verb(&entry->pin) == OPTION_TAKE;
}

/* The sides of a partition are told with it, once. */
static bool is_told(const struct explanation *explanation, const struct need *need)
{
    for (const struct need *earlier = need; is_side(earlier->entry) &&
                                            earlier > explanation->needs.items &&
                                            earlier[-1].entry->tick == need->entry->tick;) {
        if ((--earlier)->finding != FINDING_SAME) {
            return false;
        }
    }
    return need->finding != FINDING_SAME;
}

static void print_need(struct explain_printer *printer, const struct need *need)
{
    text_format(&printer->text, "tick %" PRIu64 ": ", need->entry->tick);
    plain_words_tell_in_full(printer->trace, need->entry->index, &printer->text);
    text_append(&printer->text, ".");
    if (need->finding == FINDING_OTHER) {
        text_format(&printer->text, " Without that, the run ends in another way: %.*s",
                    (int)strcspn(need->instead, "\n"), need->instead);
    }
    finish(printer, need->entry->tick, true);
}

static void open_needs(struct explain_printer *printer, size_t needed)
{
    struct text *text = &printer->text;
    const uint64_t total = trace_summary(printer->trace)->departure_count;
    const size_t tried = printer->explanation->needs.count;
    if (total == 0) {
        text_append(text, "It takes no fault, and nothing runs out of turn.");
    } else if (tried == 0) {
        text_format(text,
                    "Its %" PRIu64 " faults and changes of order are too many to try one by one.",
                    total);
    } else if (needed == 0) {
        text_append(text, "It can do without any one of its faults and changes of order");
    } else if (needed == 1) {
        text_append(text, "It takes one thing to go wrong");
    } else {
        text_format(text, "It takes %zu things to go wrong", needed);
    }
    if (tried > 0 && tried < total) {
        text_format(text, ", among the %zu of %" PRIu64 " that were tried", tried, total);
    }
    text_append(text, tried == 0 ? "" : needed == 0 ? "." : ":");
    finish(printer, SENTENCE_NO_TICK, false);
}

static void print_needs(struct explain_printer *printer)
{
    const struct explanation *explanation = printer->explanation;
    size_t needed = 0;
    ARRAY_EACH (need, &explanation->needs) {
        needed += is_told(explanation, need);
    }
    open_needs(printer, needed);
    if (needed > NEEDS_LISTED) {
        text_format(&printer->text, "%zu earlier ones, and then", needed - NEEDS_LISTED);
        finish(printer, SENTENCE_NO_TICK, true);
    }
    ARRAY_EACH (need, &explanation->needs) {
        if (is_told(explanation, need) && needed-- <= NEEDS_LISTED) {
            print_need(printer, need);
        }
    }
}

static void print_chain(struct explain_printer *printer)
{
    const struct chain *chain = &printer->explanation->chain;
    if (chain->links.count > 0) {
        text_append(
            &printer->text,
            printer->explanation->lacks_accesses
                ? "These steps lead to the failure, as far as can be told without seeing memory:"
                : "These steps lead to the failure:");
        finish(printer, SENTENCE_NO_TICK, false);
    }
    ARRAY_EACH (link, &chain->links) {
        text_format(&printer->text, "tick %" PRIu64 ": %s.", link->tick, link->text);
        finish(printer, link->tick, true);
    }
}

static void print_decisive(struct explain_printer *printer)
{
    const struct indexed_decision *entry = printer->explanation->decisive;
    if (entry == NULL) {
        text_append(&printer->text, "No single change was found that makes it pass.");
        finish(printer, SENTENCE_NO_TICK, false);
        return;
    }
    text_format(&printer->text, "The last chance is at tick %" PRIu64 ": it passes ", entry->tick);
    if (entry->kind == DECISION_FAULT && printer->explanation->passing_pick == 0) {
        text_append(&printer->text, "unless ");
        plain_words_tell(printer->trace, entry->index, &printer->text);
    } else {
        text_format(&printer->text, "if %s", printer->explanation->passing_words);
    }
    text_append(&printer->text, ".");
    finish(printer, entry->tick, false);
}

/* A fault that the failure needs matters more than what else its tick does. */
static void tell_turning_point(struct explain_printer *printer, uint64_t tick)
{
    ARRAY_EACH (need, &printer->explanation->needs) {
        if (need->entry->tick == tick && need->entry->kind != DECISION_SCHEDULE &&
            need->finding != FINDING_SAME) {
            plain_words_tell(printer->trace, need->entry->index, &printer->text);
            return;
        }
    }
    plain_words_tell_tick(printer->trace, tick, RISE_DEEDS_TOLD, &printer->text);
}

static void print_rise(struct explain_printer *printer, const struct failure_sample *after)
{
    const uint64_t last = after->tick - 1;
    const bool is_one_tick = after[-1].tick == last;
    if (is_one_tick) {
        text_format(&printer->text, "tick %" PRIu64, last);
    } else {
        text_format(&printer->text, "ticks %" PRIu64 " to %" PRIu64, after[-1].tick, last);
    }
    text_format(&printer->text, ", from %u%% to %u%%", sample_percent(after - 1),
                sample_percent(after));
    if (is_one_tick) {
        text_append(&printer->text, ": ");
        tell_turning_point(printer, last);
    }
    text_append(&printer->text, ".");
    finish(printer, last, true);
}

static bool is_rise(const struct explanation *explanation, const struct failure_sample *sample)
{
    return sample > explanation->samples.items &&
           !explanation_excuses(explanation, sample->tick - 1) &&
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
                "With the same inputs and delays, and any order and faults, %" PRIu64 " of %" PRIu64
                " runs fail.%s",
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
    print_chain(&printer);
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
