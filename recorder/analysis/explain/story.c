#include "recorder/analysis/explain/story.h"

#include "engine/base/invariant.h"
#include "engine/protocol/act.h"
#include "recorder/replay/export.h"
#include "recorder/support/amount.h"

enum {
    /* A reader takes in this many pins at a glance. */
    FEW_PINS = 5,
    REVERSALS_MAX = 256,
    TICKS_GROWTH = 4,
    TICKS_SLACK = 20000,
};

typedef ARRAY(bool) choice_of_pins;

struct teller {
    struct experiment *experiment;
    uint64_t ticks_max;
    pin_array candidates; /* in the order of the run */
    choice_of_pins kept;  /* of them */
    size_t kept_count;
};

/* As a script's exact schedule is run. Fills in whether each pin was followed. */
static struct observation run_pins(struct experiment *experiment, const pin_array *pins,
                                   uint64_t ticks_max, choice_of_pins *followed)
{
    SCOPED(pool_free) struct pool pool = {0};
    struct scenario scenario = experiment->original.scenario;
    scenario.shared_sites = NULL;
    scenario.named_accesses = pins_list_accesses(pins, &pool);
    array_reserve(followed, pins->count + 1);
    followed->count = pins->count;
    const struct observation seen =
        experiment_try(experiment, (struct attempt){.pins = pins,
                                                    .ticks_max = ticks_max,
                                                    .scenario = &scenario,
                                                    .followed = followed->items});
    /* A run that loses its process reports no fates. */
    ARRAY_EACH (is_followed, followed) {
        *is_followed |= seen.ending.died;
    }
    return seen;
}

bool story_hangs(struct experiment *experiment, const pin_array *pins)
{
    SCOPED(array_release) choice_of_pins followed = {0};
    const struct observation seen = run_pins(experiment, pins, 0, &followed);
    bool hangs = seen.finding != FINDING_UNKNOWN && seen.ending.failure == FAILURE_HANG;
    ARRAY_EACH (is_followed, &followed) {
        hangs &= *is_followed;
    }
    return hangs;
}

/* Runs the chosen candidates, and `extra` unless it is NULL. Takes out of the choice those that
 * were not followed, and says whether there were any. */
static enum finding try(struct teller *teller, choice_of_pins *chosen, const struct pin *extra,
                        bool *follows_all)
{
    SCOPED(array_release) pin_array pins = {0};
    for (size_t at = 0; at < chosen->count; at++) {
        if (chosen->items[at]) {
            array_push(&pins, teller->candidates.items[at]);
        }
    }
    if (extra != NULL) {
        array_push(&pins, *extra);
    }
    SCOPED(array_release) choice_of_pins followed = {0};
    const struct observation seen =
        run_pins(teller->experiment, &pins, teller->ticks_max, &followed);
    INVARIANT(followed.items != NULL);
    *follows_all = extra == NULL || array_last(&followed);
    for (size_t at = 0, next = 0; at < chosen->count; at++) {
        if (chosen->items[at]) {
            chosen->items[at] = followed.items[next++];
            *follows_all &= chosen->items[at];
        }
    }
    return seen.finding;
}

/* Keeps the chosen pins, or as many as apply, if they lead to the failure. Frees the choice. */
static bool keep_if_it_fails(struct teller *teller, choice_of_pins chosen)
{
    bool fails = true;
    for (bool follows_all = false; fails && !follows_all;) {
        fails = try(teller, &chosen, NULL, &follows_all) == FINDING_SAME;
    }
    if (!fails) {
        array_free(&chosen);
        return false;
    }
    array_free(&teller->kept);
    teller->kept = chosen;
    teller->kept_count = 0;
    ARRAY_EACH (is_kept, &chosen) {
        teller->kept_count += *is_kept;
    }
    return true;
}

static choice_of_pins copy_kept(const struct teller *teller)
{
    choice_of_pins copy = {0};
    array_append(&copy, &teller->kept);
    return copy;
}

/* Shrinking has already found any other decision to be needed, or marked it. */
static bool is_about_threads(const struct pin *pin)
{
    return pin->rival != NULL || pin->flags != 0;
}

static bool says_little(const char *act, uint64_t occurrence)
{
    struct act_parts parts;
    if (!act_parse(act, &parts) || parts.verb == ACT_RETURNS) {
        return false;
    }
    /* All of a thread's variables count as one, so a rebuild soon moves a later access to them. */
    const bool is_on_stack = strncmp(parts.object.text, ACT_STACK, strlen(ACT_STACK)) == 0;
    return !act_has_object(parts.verb) || parts.verb == ACT_LEAVES || parts.verb == ACT_RETRIES ||
           (is_on_stack && act_is_plain_access(parts.verb) && occurrence > 1);
}

/* Whether a thread in it only starts, goes on or the like, which tells a reader little. */
static bool is_vague(const struct pin *pin)
{
    if (pin->rival == NULL) {
        return pin->flags == PIN_OF_ACT && strcmp(pin->value, ACT_YIELD) == 0;
    }
    return ((pin->flags & PIN_OF_ACT) != 0 && says_little(pin->name, pin->occurrence)) ||
           ((pin->flags & PIN_BEFORE_ACT) != 0 && says_little(pin->rival, pin->rival_occurrence));
}

/* Delta debugging, as in reduce.c: leaves out stretches of `size` kept pins, from the end. */
static void leave_out(struct teller *teller, size_t size, bool (*may_go)(const struct pin *pin))
{
    for (size_t end = teller->kept.count; end > 0 && experiment_goes_on(teller->experiment);) {
        choice_of_pins chosen = copy_kept(teller);
        size_t left_out = 0;
        for (; end > 0 && left_out < size; end--) {
            if (may_go(&teller->candidates.items[end - 1])) {
                left_out += chosen.items[end - 1];
                chosen.items[end - 1] = false;
            }
        }
        if (left_out == 0) {
            array_free(&chosen);
        } else {
            keep_if_it_fails(teller, chosen);
        }
    }
}

static void minimise(struct teller *teller)
{
    for (size_t size = teller->kept_count; size > 0; size /= 2) {
        leave_out(teller, size, is_vague);
    }
    for (size_t size = teller->kept_count; size > 1;
         size = (smaller(size, teller->kept_count) + 1) / 2) {
        leave_out(teller, size, is_about_threads);
    }
    for (size_t before = SIZE_MAX; teller->kept_count < before;) {
        before = teller->kept_count;
        leave_out(teller, 1, is_about_threads);
    }
}

static struct pin reversed(const struct pin *pin)
{
    return (struct pin){pin->rival, pin->rival_occurrence, .rival = pin->name,
                        .rival_occurrence = pin->occurrence,
                        .flags = ((pin->flags & PIN_BEFORE_ACT) != 0 ? PIN_OF_ACT : 0U) |
                                 ((pin->flags & PIN_OF_ACT) != 0 ? PIN_BEFORE_ACT : 0U)};
}

/* Whether the kept pins leave room for the opposite order, and the failure then goes away. */
static bool holds_by_luck(struct teller *teller, const struct pin *pin)
{
    const struct pin opposite = reversed(pin);
    SCOPED(array_release) choice_of_pins chosen = copy_kept(teller);
    bool follows_all = false;
    const enum finding finding = try(teller, &chosen, &opposite, &follows_all);
    return follows_all && (finding == FINDING_PASSES || finding == FINDING_OTHER);
}

/* The fewest pins rest on the plain schedule, which an edit may change, and tell only a part of the
 * story. So this puts back the orderings nearest to the failure that it needs as well. */
static void add_lucky_orderings(struct teller *teller)
{
    const size_t most = larger(FEW_PINS, teller->kept_count + teller->kept_count / 2);
    size_t reversals = 0;
    for (size_t at = teller->candidates.count; at-- > 0 && teller->kept_count < most &&
                                               reversals < REVERSALS_MAX &&
                                               experiment_goes_on(teller->experiment);) {
        const struct pin *pin = &teller->candidates.items[at];
        if (teller->kept.items[at] || pin->rival == NULL || is_vague(pin)) {
            continue;
        }
        reversals++;
        if (holds_by_luck(teller, pin)) {
            choice_of_pins chosen = copy_kept(teller);
            chosen.items[at] = true;
            keep_if_it_fails(teller, chosen);
        }
    }
}

/* An optimiser may merge the plain accesses of a loop, and leave only the first. If a later one
 * came before the rival then so did that. */
static void prefer_first_accesses(struct teller *teller)
{
    ARRAY_EACH (pin, &teller->candidates) {
        struct act_parts parts;
        if (teller->kept.items[pin - teller->candidates.items] && pin->rival != NULL &&
            (pin->flags & PIN_OF_ACT) != 0 && pin->occurrence > 1 && act_parse(pin->name, &parts) &&
            act_is_plain_access(parts.verb)) {
            const uint64_t occurrence = pin->occurrence;
            pin->occurrence = 1;
            bool follows_all = false;
            SCOPED(array_release) choice_of_pins chosen = copy_kept(teller);
            if (try(teller, &chosen, NULL, &follows_all) != FINDING_SAME || !follows_all) {
                pin->occurrence = occurrence;
            }
        }
    }
}

static void teller_free(struct teller *teller)
{
    array_free(&teller->candidates);
    array_free(&teller->kept);
}

/* Returns whether all the candidates together lead to the failure. */
static bool tell(struct teller *teller)
{
    choice_of_pins all = {0};
    for (size_t at = 0; at < teller->candidates.count; at++) {
        array_push(&all, true);
    }
    if (!keep_if_it_fails(teller, all)) {
        return false;
    }
    minimise(teller);
    add_lucky_orderings(teller);
    leave_out(teller, 1, is_vague);
    prefer_first_accesses(teller);
    return true;
}

bool story_find(struct experiment *experiment, struct trace *trace, struct trace_marks *marks,
                struct pool *pool, struct error *error)
{
    static const enum ordering_kind kinds[] = {ORDERINGS_OF_CONFLICTS, ORDERINGS_OF_BOTH,
                                               ORDERINGS_OF_TURNS};
    text_truncate(&experiment->status, 0);
    text_append(&experiment->status, "Shrinking: finding the orderings that matter");
    for (size_t at = 0; at < ARRAY_LENGTH(kinds) && !marks->has_pins; at++) {
        SCOPED(teller_free)
        struct teller teller = {
            experiment, .ticks_max = trace_summary(trace)->tick_count * TICKS_GROWTH + TICKS_SLACK};
        if (!export_by_acts(trace, kinds[at], marks, &teller.candidates, pool, error)) {
            return false;
        }
        marks->has_pins = tell(&teller);
        for (size_t place = 0; place < teller.kept.count; place++) {
            if (teller.kept.items[place]) {
                array_push(&marks->pins, teller.candidates.items[place]);
            }
        }
    }
    return true;
}
