#include "recorder/replay/export.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "formats/support/interrupt.h"
#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/replay/replay.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* A bug may need no departure at all, so unless shrinking has marked the plain decisions
     * that matter, the choices that led up to the end are pinned too. */
    RECENT_CHOICES = 20,
    /* A comment fits on a line. */
    COMMENT_BYTES = 90,
};

/* Which decisions become pins. Departures and changed draws always do. */
struct selection {
    uint64_t first;
    uint64_t first_plain; /* from this decision on, plain answers to real choices as well */
    const struct trace_marks *marks; /* may be NULL */
    bool everything;
    bool for_reading;
    bool counts_turns; /* of threads. Only with every turn pinned would their acts be as exact. */
    bool omits_turns, omits_turns_of_threads; /* `schedule` decisions, which orderings stand for */
    struct map hooked;                        /* by steps, which repeat its decisions themselves */
};

static bool involves_thread(const struct trace_decision *decision)
{
    return decision->act.name != NULL ||
           (decision->kind == DECISION_SCHEDULE && decision->rival.act.name != NULL);
}

struct pin export_pin(const struct trace_decision *decision, struct pool *pool)
{
    struct pin pin = {
        .name = pool_string(pool, decision->point),
        .occurrence = decision->occurrence,
    };
    if (decision->kind == DECISION_SCHEDULE) {
        pin.rival = pool_string(pool, decision->rival.name);
        pin.rival_occurrence = decision->rival.occurrence;
    } else {
        pin.part = decision->part;
        pin.value = pool_string(pool, decision->value);
        pin.pick = decision->pick;
    }
    if (involves_thread(decision) || describe_overtaken(decision) != NULL) {
        struct text words = {0};
        describe_decision(decision, &words);
        pin.comment = pool_take(pool, &words);
    }
    return pin;
}

void export_describe(const struct pin *pin, struct text *out)
{
    if (pin->comment != NULL) {
        text_append(out, pin->comment);
    } else {
        pin_describe(pin, out);
    }
}

static bool is_hooked(const struct selection *selection, const struct trace_decision *decision)
{
    const bool takes_steps = decision->kind == DECISION_BATCH ||
                             decision->kind == DECISION_SNAPSHOT ||
                             decision->kind == DECISION_ORDER;
    return takes_steps && map_get(&selection->hooked, hash_string(decision->point, 0)).number != 0;
}

/* The seed settles a draw, and the leaf an axis. */
static bool is_real_choice(const struct trace_decision *decision)
{
    return decision->option_count > 1 && decision->kind != DECISION_RANDOM &&
           (decision->flags & DECISION_IS_GIVEN) == 0;
}

static bool is_selected(const struct selection *selection, const struct trace_decision *decision)
{
    if (decision->index < selection->first || (decision->flags & DECISION_IS_GIVEN) != 0 ||
        is_hooked(selection, decision)) {
        return false;
    }
    /* A script has that decision only if it takes the injection. */
    if (decision->kind == DECISION_FAULT && option_parse(decision->value).verb == OPTION_SKIP) {
        return false;
    }
    if (decision->kind == DECISION_SCHEDULE &&
        (selection->omits_turns ||
         (selection->omits_turns_of_threads && decision->act.name != NULL &&
          decision->rival.act.name != NULL))) {
        return false;
    }
    for (size_t at = 0; selection->marks != NULL && at < selection->marks->needed.count; at++) {
        if (selection->marks->needed.items[at] == decision->index) {
            return true;
        }
    }
    return selection->everything || decision->pick != 0 ||
           (decision->index >= selection->first_plain && is_real_choice(decision));
}

/* A pin needs its pick only to tell equal options apart, and reads better without. */
static bool needs_pick(struct trace *trace, const struct trace_decision *decision)
{
    if (decision->kind == DECISION_SCHEDULE || decision->kind == DECISION_RANDOM) {
        return false;
    }
    SCOPED(text_free) struct text option = {0};
    bool needed = false;
    for (uint64_t earlier = 0; earlier < decision->pick && !needed; earlier++) {
        text_truncate(&option, 0);
        needed = !trace_option(trace, decision, earlier, &option) ||
                 option_is(option_parse(text_string(&option)), decision->value);
    }
    return needed;
}

static void shorten(struct text *comment)
{
    if (comment->size <= COMMENT_BYTES) {
        return;
    }
    size_t size = COMMENT_BYTES - strlen("...");
    while (size > 0 && (comment->bytes[size] & 0xc0) == 0x80) {
        size--; /* not in the middle of a character */
    }
    text_truncate(comment, size);
    text_append(comment, "...");
}

/* "tick 6, counter.c:31: instead of reveal 2", "tick 3, bank.c:9, out of turn: balance 0 -> 1" */
static void describe_pin(struct trace *trace, const struct trace_tick *tick,
                         const struct trace_decision *decision, struct text *out)
{
    const bool is_schedule = decision->kind == DECISION_SCHEDULE;
    const struct site site = is_schedule ? tick->site : decision->site;
    text_format(out, "tick %" PRIu64, tick->number);
    if (site.path != NULL) {
        text_append(out, ", ");
        describe_site(site, out);
    }
    if (is_schedule) {
        text_append(out, decision->pick == 0                    ? ", in turn: "
                         : describe_overtaken(decision) != NULL ? ", overtakes: "
                                                                : ", out of turn: ");
        const size_t size = out->size;
        describe_tick(tick, out);
        text_truncate(out, out->size == size ? size - strlen(": ") : out->size);
    } else if (decision->pick != 0) {
        text_append(out, ": instead of ");
        const size_t size = out->size;
        trace_option(trace, decision, 0, out);
        if (strcmp(out->bytes + size, decision->value) == 0) {
            text_truncate(out, size);
            text_append(out, "the plain answer, which reads the same");
        }
    } else if (decision->kind == DECISION_RANDOM) {
        text_append(out, ": the seed's own value");
    } else {
        text_append(out, decision->option_count > 1 ? ": the plain answer" : ": the only option");
    }
    shorten(out);
}

static struct pin pin_for_reading(struct trace *trace, const struct trace_tick *tick,
                                  const struct trace_decision *decision, struct pool *pool)
{
    SCOPED(text_free) struct text comment = {0};
    describe_pin(trace, tick, decision, &comment);
    struct pin pin = describe_as_pin(decision);
    pin.pick = needs_pick(trace, decision) ? pin.pick : 0;
    pin.comment = text_string(&comment);
    pin.tick = tick->number;
    return pin_copy(&pin, pool);
}

static bool collect(struct trace *trace, const struct selection *selection, pin_array *pins,
                    struct pool *pool, struct error *error)
{
    const struct trace_summary *summary = trace_summary(trace);
    if (selection->first >= summary->decision_count) {
        return true;
    }
    const struct trace_decision *first = trace_read_decision(trace, selection->first, error);
    if (first == NULL) {
        return false;
    }
    for (uint64_t number = first->tick; number < summary->tick_count; number++) {
        const struct trace_tick *tick = replay_read_tick(trace, number, error);
        if (tick == NULL) {
            return false;
        }
        ARRAY_EACH (decision, &tick->decisions) {
            if (is_selected(selection, decision)) {
                const bool is_counted =
                    selection->counts_turns && decision->kind == DECISION_SCHEDULE;
                const struct pin pin = selection->for_reading && !is_counted
                                           ? pin_for_reading(trace, tick, decision, pool)
                                           : export_pin(decision, pool);
                array_push(pins, pin);
            }
        }
    }
    return true;
}

bool export_departures(struct trace *trace, uint64_t first, pin_array *pins, struct pool *pool,
                       struct error *error)
{
    const struct selection selection = {.first = first, .first_plain = UINT64_MAX};
    return collect(trace, &selection, pins, pool, error);
}

/* Finds the decision at which the last RECENT_CHOICES real choices begin. */
static bool find_recent_choices(struct trace *trace, struct selection *selection,
                                struct error *error)
{
    uint64_t recent[RECENT_CHOICES] = {0};
    uint64_t count = 0;
    for (uint64_t number = 0; number < trace_summary(trace)->tick_count; number++) {
        const struct trace_tick *tick = replay_read_tick(trace, number, error);
        if (tick == NULL) {
            return false;
        }
        ARRAY_EACH (decision, &tick->decisions) {
            if (is_real_choice(decision) && !is_hooked(selection, decision)) {
                recent[count++ % RECENT_CHOICES] = decision->index;
            }
        }
    }
    selection->first_plain = recent[count % RECENT_CHOICES];
    return true;
}

/* A short script keeps its steps, which repeat their decisions themselves. */
static struct selection select_for_script(struct trace *trace, const struct trace_marks *marks,
                                          bool full)
{
    struct selection selection = {
        .first_plain = UINT64_MAX, .marks = marks, .everything = full, .for_reading = true};
    const script_step_array *steps = &trace_header(trace)->scenario.script_steps;
    for (size_t at = 0; !full && at < steps->count; at++) {
        map_put(&selection.hooked, hash_string(steps->items[at].point, 0), MAP_NUMBER(1));
    }
    return selection;
}

static void selection_free(struct selection *selection)
{
    map_free(&selection->hooked);
}

/* `line` holds the place that each had. */
static int compare_by_tick(const void *left_pin, const void *right_pin)
{
    const struct pin *left = left_pin;
    const struct pin *right = right_pin;
    if (left->tick != right->tick) {
        return left->tick < right->tick ? -1 : 1;
    }
    return left->line < right->line ? -1 : 1;
}

static bool collect_with_orderings(struct trace *trace, enum ordering_kind kind,
                                   struct selection *selection, pin_array *pins, struct pool *pool,
                                   struct error *error)
{
    selection->omits_turns = kind != ORDERINGS_OF_CONFLICTS;
    selection->omits_turns_of_threads = true;
    if (!collect(trace, selection, pins, pool, error) ||
        !orderings_read(trace, kind, pins, pool, error)) {
        return false;
    }
    ARRAY_EACH (pin, pins) {
        pin->line = (uint32_t)(pin - pins->items);
    }
    if (pins->count > 0) {
        qsort(pins->items, pins->count, sizeof *pins->items, compare_by_tick);
    }
    return true;
}

bool export_by_acts(struct trace *trace, enum ordering_kind kind, const struct trace_marks *marks,
                    pin_array *pins, struct pool *pool, struct error *error)
{
    SCOPED(selection_free) struct selection selection = select_for_script(trace, marks, false);
    return collect_with_orderings(trace, kind, &selection, pins, pool, error);
}

bool export_for_servers(struct trace *trace, pin_array *pins, struct pool *pool,
                        struct error *error)
{
    SCOPED(selection_free) struct selection selection = select_for_script(trace, NULL, false);
    selection.counts_turns = true;
    return collect(trace, &selection, pins, pool, error);
}

bool export_script_pins(struct trace *trace, bool full, pin_array *pins, struct pool *pool,
                        struct error *error)
{
    const struct trace_marks *marks = &trace_header(trace)->marks;
    if (marks->has_pins && !full) {
        ARRAY_EACH (pin, &marks->pins) {
            array_push(pins, pin_copy(pin, pool));
        }
        return true;
    }
    if (trace_header(trace)->invocation.is_cluster && !full) {
        return export_for_servers(trace, pins, pool, error);
    }
    SCOPED(selection_free) struct selection selection = select_for_script(trace, marks, full);
    if (orderings_exist(trace)) {
        return collect_with_orderings(trace, ORDERINGS_OF_TURNS, &selection, pins, pool, error);
    }
    return (full || marks->exist || find_recent_choices(trace, &selection, error)) &&
           collect(trace, &selection, pins, pool, error);
}

/* Whether its ticks are those of format 1, in which every access of a thread was one. */
static bool counts_every_access(const struct scenario *scenario, const pin_array *pins)
{
    return scenario->race_points != RACE_POINTS_NOWHERE && scenario->shared_sites != NULL &&
           strcmp(scenario->shared_sites, SHARED_SITES_ALL) == 0 && !pins_have_acts(pins);
}

static struct scenario copy_scenario(const struct scenario *from, struct pool *pool)
{
    struct scenario to = {pool_string(pool, from->test),
                          from->seed,
                          .limits = from->limits,
                          .race_points = from->race_points,
                          .ignored = pool_string_or_null(pool, from->ignored),
                          .compares_output = from->compares_output,
                          .delays = from->delays};
    ARRAY_EACH (choice, &from->choices) {
        const struct choice copy = {pool_string(pool, choice->axis),
                                    pool_string(pool, choice->value)};
        array_push(&to.choices, copy);
    }
    array_append(&to.script_steps, &from->script_steps);
    ARRAY_EACH (step, &to.script_steps) {
        step->point = pool_string(pool, step->point);
        step->operand = pool_string(pool, step->operand);
    }
    return to;
}

static const char *describe_run(const struct trace_summary *summary, struct pool *pool)
{
    struct text comment = {0};
    text_append(&comment, "As recorded: ");
    describe_verdict(summary, &comment);
    if (summary->site.path != NULL) {
        text_append(&comment, " (");
        describe_site(summary->site, &comment);
        text_append(&comment, ")");
    }
    return pool_take(pool, &comment);
}

static struct script_failure copy_failure(const struct trace_summary *summary, struct pool *pool)
{
    struct text text = {0};
    describe_site(summary->site, &text);
    const char *message = pool_copy(pool, summary->message, strcspn(summary->message, "\n"));
    return (struct script_failure){summary->failure, text.size == 0 ? NULL : pool_take(pool, &text),
                                   message};
}

bool export_script(struct trace *trace, bool full, struct script *script, struct error *error)
{
    const struct trace_header *header = trace_header(trace);
    *script = (struct script){.strict = full};
    script->program =
        pool_string(&script->pool, basename(header->invocation.is_cluster ? header->invocation.name
                                                                          : header->program));
    if (!invocation_is_bare(&header->invocation)) {
        struct text command = {0};
        describe_command(header, &command);
        script->command = pool_take(&script->pool, &command);
    }
    script->comment = describe_run(trace_summary(trace), &script->pool);
    script->made_for = copy_failure(trace_summary(trace), &script->pool);
    script->scenario = copy_scenario(&header->scenario, &script->pool);
    const bool exported = export_script_pins(trace, full, &script->pins, &script->pool, error);
    if (!full && !header->marks.has_pins && !header->invocation.is_cluster &&
        pins_have_acts(&script->pins)) {
        script->comment =
            pool_format(&script->pool,
                        "%s. Every change of thread is pinned, and no run has checked that; "
                        "'backtick shrink' finds the few that a failure needs",
                        script->comment);
    }
    script->format = counts_every_access(&header->scenario, &script->pins) ? 1 : SCRIPT_VERSION;
    return exported;
}
