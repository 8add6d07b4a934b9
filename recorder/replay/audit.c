#include "recorder/replay/audit.h"

#include "formats/trace/describe.h"
#include "recorder/support/amount.h"

#include <inttypes.h>

#define NO_DIFFERENCE UINT64_MAX

enum {
    /* A search keeps only hashes, so both sides of a difference must be caught again on record. A
     * fair coin shows both within this many tries 999 times in 1,000. */
    RECORDING_TRIES = 11
};

struct recording run_repeat(const struct finished_run *run)
{
    const struct job_ending *ending = &run->ending;
    const uint64_t ticks = ending->progress.run_ticks;
    /* The picks cover only decisions that were made. An `error` may come from one that mode
     * deterministic refused, so the repeat must refuse it too. */
    const struct job job = {
        .kind = JOB_START,
        .flags = JOB_BOOTS_ANEW,
        .strategy = ending->verdict == VERDICT_ERROR ? STRATEGY_DETERMINISTIC : STRATEGY_PLAIN,
        .test = run->test,
        .run_limit = 1,
        .tick_limit = UINT64_MAX,
        .prefix_count = ending->progress.run_decisions,
        .kill_after_ticks = ending->died ? larger(ticks, 1) : 0,
    };
    return (struct recording){
        .request = {job, &run->scenario, .prefix = run->picks,
                    .hung_after_ticks = ending->hung ? ticks : 0,
                    .gives_up_early = ending->verdict == VERDICT_INCONCLUSIVE},
        .death = ending->died ? ending : NULL,
    };
}

static uint64_t first_difference(const struct finished_run *run, const uint32_t *hashes,
                                 const struct job_ending *repeat)
{
    const struct job_ending *first = &run->ending;
    const uint64_t ticks = first->progress.run_ticks;
    const uint64_t repeat_ticks = repeat->progress.run_ticks;
    const uint64_t shared = smaller(ticks, repeat_ticks);
    /* How far a killed or interrupted tick got is a matter of chance, so its hash is skipped. */
    const bool last_is_cut = first->died || first->hung || repeat->died || repeat->hung;
    for (uint64_t tick = 0; tick + last_is_cut < shared; tick++) {
        if (run->hashes[tick] != hashes[tick]) {
            return tick;
        }
    }
    const bool ends_alike = ticks == repeat_ticks && first->verdict == repeat->verdict &&
                            first->failure == repeat->failure;
    if (run_timed_out(repeat) ||
        (first->died || run_timed_out(first) ? repeat_ticks >= ticks : ends_alike)) {
        return NO_DIFFERENCE;
    }
    return left_of(shared, 1);
}

struct audit_side {
    struct text line;
    struct text facts; /* all that the tick's trace holds, each fact ended by a NUL */
};

struct audit_sides {
    uint64_t tick;
    struct text task;
    struct audit_side first, second; /* a repeat like the original run, and one unlike it */
    uint32_t second_hash;
    struct audit_side third; /* a repeat unlike both, to show if the first is never seen again */
};

static void list_facts(const struct trace_tick *tick, struct text *facts)
{
    text_format(facts, "the time is %" PRId64 " ns%c", tick->time_ns, '\0');
    ARRAY_EACH (event, &tick->events) {
        describe_event(event, facts);
        text_append_bytes(facts, "", 1);
    }
    ARRAY_EACH (change, &tick->changes) {
        text_format(facts, "%s ", section_words[change->section]);
        describe_change(change, facts);
        text_append_bytes(facts, "", 1);
    }
    ARRAY_EACH (decision, &tick->decisions) {
        describe_decision(decision, facts);
        text_format(facts, ", of %" PRIu64 " options%c", decision->option_count, '\0');
    }
}

static void describe_side(struct trace *trace, struct audit_sides *sides, struct audit_side *side)
{
    const struct trace_summary *summary = trace_summary(trace);
    const struct trace_tick *tick = trace_read_tick(trace, sides->tick, &error_ignored);
    struct text *line = &side->line;
    if (tick == NULL || line->size > 0) {
        return;
    }
    text_truncate(&sides->task, 0);
    text_format(&sides->task, " (task %s)", tick->actor.name);
    list_facts(tick, &side->facts);
    describe_tick(tick, line);
    if (tick->site.path != NULL) {
        text_append(line, line->size == 0 ? "stopped at " : ", stopped at ");
        describe_site(tick->site, line);
    }
    if (tick->number + 1 == summary->tick_count) {
        text_append(line, line->size == 0 ? "" : ", ");
        describe_verdict(summary, line);
    }
    text_append(line, line->size == 0 ? "ran to its end" : "");
}

static void clear_sides(struct audit_sides *sides)
{
    struct audit_side *const all[] = {&sides->first, &sides->second, &sides->third};
    for (size_t at = 0; at < ARRAY_LENGTH(all); at++) {
        text_free(&all[at]->line);
        text_free(&all[at]->facts);
    }
}

/* Where the two lines read the same, puts in their place the first fact that differs. */
static void tell_apart(struct audit_side *one, struct audit_side *other)
{
    if (strcmp(text_string(&one->line), text_string(&other->line)) != 0) {
        return;
    }
    size_t at = 0;
    while (at < one->facts.size && at < other->facts.size &&
           strcmp(one->facts.bytes + at, other->facts.bytes + at) == 0) {
        at += strlen(one->facts.bytes + at) + 1;
    }
    if (at >= one->facts.size && at >= other->facts.size) {
        text_append(&other->line, ", but with other bytes in a message or a file");
        return;
    }
    struct audit_side *const both[] = {one, other};
    for (size_t side = 0; side < ARRAY_LENGTH(both); side++) {
        text_truncate(&both[side]->line, 0);
        text_append(&both[side]->line,
                    at < both[side]->facts.size ? both[side]->facts.bytes + at : "nothing more");
    }
}

static void catch_sides(const struct finished_run *run, struct worker *worker,
                        struct audit_sides *sides)
{
    const struct recording recording = run_repeat(run);
    for (int try = 0;
         try < RECORDING_TRIES && (sides->first.line.size == 0 || sides->second.line.size == 0);
         try++) {
        struct scratch_trace scratch;
        struct job_ending ending;
        if (!recording_open(&recording, worker, &scratch, &ending, &error_ignored)) {
            return;
        }
        const uint64_t tick = first_difference(run, worker_hashes(worker), &ending);
        if (tick < sides->tick) {
            sides->tick = tick;
            clear_sides(sides);
        }
        const uint32_t hash = worker_hashes(worker)[sides->tick];
        if (tick != sides->tick) {
            describe_side(scratch.trace, sides, &sides->first);
        } else if (sides->second.line.size == 0) {
            describe_side(scratch.trace, sides, &sides->second);
            sides->second_hash = hash;
        } else if (hash != sides->second_hash) {
            describe_side(scratch.trace, sides, &sides->third);
        }
        scratch_trace_close(&scratch);
    }
}

/* For a side that no recording showed. */
static void describe_unseen(const struct job_ending *ending, uint64_t tick, struct text *side)
{
    if (side->size > 0) {
        return;
    }
    if (tick + 1 >= ending->progress.run_ticks) {
        text_format(side, "ended as %s%s%s", verdict_words[ending->verdict],
                    ending->message[0] == '\0' ? "" : ": ", ending->message);
    } else {
        text_append(side, "something else, which no recording showed again");
    }
}

void audit_compare(const struct finished_run *run, struct worker *worker,
                   const struct job_ending *repeat, struct text *difference)
{
    struct audit_sides sides = {.tick = first_difference(run, worker_hashes(worker), repeat)};
    if (sides.tick == NO_DIFFERENCE) {
        return;
    }
    catch_sides(run, worker, &sides);
    struct audit_side *other = sides.first.line.size == 0 ? &sides.third : &sides.first;
    describe_unseen(&run->ending, sides.tick, &other->line);
    describe_unseen(repeat, sides.tick, &sides.second.line);
    tell_apart(other, &sides.second);
    text_format(difference,
                "the test is not deterministic: two runs with the same seed and decisions first "
                "differ at tick %" PRIu64 "%s\none run: %s\nanother: %s",
                sides.tick, text_string(&sides.task), text_string(&other->line),
                text_string(&sides.second.line));
    text_free(&sides.task);
    clear_sides(&sides);
}

bool audit_run(const struct finished_run *run, struct worker *worker, struct cancel cancel,
               struct text *difference, struct error *error)
{
    struct request request = run_repeat(run).request;
    request.cancel = cancel;
    struct job_ending repeat;
    if (!worker_run(worker, &request, &repeat, error) ||
        (run_repeat_was_lost(run, &repeat) && !worker_run(worker, &request, &repeat, error))) {
        return false;
    }
    if (!repeat.cancelled) {
        audit_compare(run, worker, &repeat, difference);
    }
    return true;
}
