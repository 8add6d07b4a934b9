#include "engine/core/pins.h"

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/core/acts.h"
#include "engine/core/diagnose.h"
#include "engine/core/job.h"
#include "engine/core/scheduler.h"
#include "engine/core/spin.h"
#include "engine/core/task.h"
#include "engine/core/yield_realign.h"
#include "engine/platform/region.h"
#include "engine/protocol/act.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* How long a rival is held back for an actor that may never come. */
    HOLD_TICKS_MAX = 10000,
    /* A thread may have much to do before an act, so the wait for that is longer, unless it goes on
     * spinning. */
    HOLD_TICKS_FOR_ACT = 100000,
    HOLD_COST_OF_SPIN = 50,
    HOLD_COST_OF_SPIN_IN_SEARCH = 1000,
    /* The time slices that a thread may have in a row: each of a thousand points, or of twice as
     * many plain accesses as the last. */
    SLICES_OF_POINTS = 64,
    SLICES_OF_ACCESSES = 12,
    OPTIONS_SHOWN = 6,
};

enum pin_role {
    ROLE_VALUE,
    ROLE_SUBJECT,
    ROLE_RIVAL,
    ROLE_YIELD,
    ROLE_COUNT
};

enum pin_state {
    STATE_OPEN,
    STATE_LEFT_OUT,
    STATE_FOLLOWED, /* for an ordering, provided that its rival appears */
    STATE_PREVENTED,
};

struct loaded_pin {
    const char *name, *value; /* in an ordering, the value is the rival's name */
    uint64_t key;
    uint64_t rival_key; /* of the rival, or a node that the value acts on; otherwise 0 */
    uint64_t occurrence, part, pick, rival_occurrence;
    uint64_t flags; /* enum pin_flag */
    /* The keys of the names that must exist, which for an act are its thread's. */
    uint64_t owner_key, rival_owner_key;
    /* Pins on the same occurrence of a name, in the order given. */
    struct loaded_pin *next[ROLE_COUNT];
    struct text reason;
    struct pin_progress {
        enum pin_state state;
        bool rival_appeared, has_begun;
        struct actor *subject;
        uint64_t held_ticks, verbs_offered;
        uint64_t held_since; /* as `orderings_followed` was then */
    } progress;
};

enum name_state {
    NAME_UNSEEN = 1,
    NAME_SEEN
};

static PERSISTENT struct {
    ARRAY(struct loaded_pin) all;
    struct map chains, names;
    bool order_ticks, order_acts;
} pins;

static uint64_t orderings_followed;

static struct {
    const struct actor *thread;
    uint64_t of_points, of_accesses;
} slices;

static uint64_t chain_key(enum pin_role role, uint64_t key, uint64_t occurrence, uint64_t part)
{
    return hash_at(hash_at(key + role, occurrence), part);
}

static struct loaded_pin *chain_of(enum pin_role role, uint64_t key, uint64_t occurrence,
                                   uint64_t part)
{
    return map_get(&pins.chains, chain_key(role, key, occurrence, part)).pointer;
}

static void chain(struct loaded_pin *pin, enum pin_role role, uint64_t key, uint64_t occurrence)
{
    pin->next[role] = chain_of(role, key, occurrence, pin->part);
    map_put(&pins.chains, chain_key(role, key, occurrence, pin->part), MAP_POINTER(pin));
}

/* Returns the key of the name that must exist. */
static uint64_t expect_name(const char *name, bool is_act)
{
    struct act_parts parts;
    uint64_t key = name_key(name);
    if (is_act && act_parse(name, &parts)) {
        acts_want(name);
        key = hash_bytes(parts.thread.text, (size_t)parts.thread.size, 0);
    }
    map_put(&pins.names, key, MAP_NUMBER(NAME_UNSEEN));
    return key;
}

static void note_act(const struct act_identity *act, bool is_done);

void pins_load(void)
{
    acts_load(note_act);
    ARRAY_EACH (pin, &pins.all) {
        text_free(&pin->reason);
    }
    pins.all.count = 0;
    pins.order_ticks = (job.flags & JOB_REALIGNS_YIELDS) != 0;
    pins.order_acts = false;
    map_free(&pins.chains);
    map_free(&pins.names);
    struct record record;
    for (size_t position = 0; job_read(&position, RECORD_PIN, &record);) {
        const char *value = record.text + strlen(record.text) + 1;
        array_push(&pins.all, (struct loaded_pin){.name = record.text,
                                                  .value = value,
                                                  .key = name_key(record.text),
                                                  .occurrence = record.pin.occurrence,
                                                  .part = record.pin.part,
                                                  .pick = record.pin.pick,
                                                  .rival_occurrence = record.pin.rival_occurrence,
                                                  .flags = record.pin.flags});
    }
    for (size_t left = pins.all.count; left > 0; left--) {
        struct loaded_pin *pin = &pins.all.items[left - 1];
        const bool is_ordering = pin->rival_occurrence != 0;
        const bool is_yield = pin->flags == PIN_OF_ACT && strcmp(pin->value, ACT_YIELD) == 0;
        chain(pin,
              is_ordering ? ROLE_SUBJECT
              : is_yield  ? ROLE_YIELD
                          : ROLE_VALUE,
              pin->key, pin->occurrence);
        pin->owner_key = expect_name(pin->name, (pin->flags & PIN_OF_ACT) != 0);
        const char *node = option_node(option_parse(pin->value));
        if (is_ordering) {
            pin->rival_key = name_key(pin->value);
            chain(pin, ROLE_RIVAL, pin->rival_key, pin->rival_occurrence);
            pin->rival_owner_key = expect_name(pin->value, (pin->flags & PIN_BEFORE_ACT) != 0);
            pins.order_ticks = true;
            pins.order_acts |= pin->flags != 0;
        } else if (node != NULL) {
            pin->rival_owner_key = pin->rival_key = expect_name(node, false);
        }
    }
}

void pins_begin_run(void)
{
    /* A loosened run leaves out one, two, four or eight pins on average, and at most half. */
    const uint64_t count = pins.all.count;
    const uint64_t wanted = UINT64_C(1) << (run.search_seed & 3);
    const uint64_t left_out = (job.flags & JOB_LOOSENS_PINS) != 0 ? wanted : 0;
    const uint64_t among = count > 2 * wanted ? count : 2 * wanted;
    for (uint64_t at = 0; at < count; at++) {
        const bool is_left_out = hash_below(hash_at(~run.search_seed, at), among) < left_out;
        pins.all.items[at].progress =
            (struct pin_progress){.state = is_left_out ? STATE_LEFT_OUT : STATE_OPEN};
    }
}

bool pins_note_name(uint64_t key)
{
    struct map *names = &pins.names;
    const uint64_t state = map_get(names, key).number;
    if (state == NAME_UNSEEN) {
        map_put(names, key, MAP_NUMBER(NAME_SEEN));
    }
    return state != 0 || acts_are_followed;
}

/* Returns the pin's reason, emptied, for the caller to write. */
static struct text *prevent(struct loaded_pin *pin)
{
    text_truncate(&pin->reason, 0);
    pin->progress.state = STATE_PREVENTED;
    return &pin->reason;
}

static bool is_option(const struct point *point, uint64_t option, const char *wanted)
{
    return option_is(point_option(point, option), wanted);
}

static bool find_option(const struct point *point, const struct loaded_pin *pin, uint64_t *option)
{
    if (point->kind == DECISION_RANDOM) {
        const uint64_t value = strtoull(option_parse(pin->value).operand, NULL, 10);
        *option = value - point->seeded + (value < point->seeded ? point->option_count : 0);
        return value <= point->option_count - 1 && is_option(point, *option, pin->value);
    }
    *option = pin->pick;
    if (*option < point->option_count && is_option(point, *option, pin->value)) {
        return true;
    }
    for (*option = 0; *option < point->option_count; ++*option) {
        if (is_option(point, *option, pin->value)) {
            return true;
        }
    }
    return false;
}

static void list_options(const struct point *point, struct text *out)
{
    if (point->kind == DECISION_RANDOM) {
        text_format(out, "it now draws a number below %" PRIu64, point->option_count);
        return;
    }
    text_append(out, "its options are now ");
    point_list_options(point, OPTIONS_SHOWN, out);
}

/* The point "after ACTOR" goes by its actor's count. Returns 0, which no pin has, in mid-tick. */
static uint64_t occurrence_at(const struct point *point)
{
    const char *name = point->name->text;
    const bool follows_actor = (job.flags & JOB_REALIGNS_YIELDS) != 0 &&
                               strncmp(name, "after ", strlen("after ")) == 0 &&
                               strcmp(name + strlen("after "), run.actor->text) == 0;
    if (!follows_actor) {
        return point->occurrence;
    }
    return realign_is_midway() ? 0 : point->occurrence - run.actor->joined_ticks;
}

static uint64_t occurrence_of(const struct actor *actor)
{
    return actor->occurrence - actor->name->joined_ticks;
}

/* With the pins on one of the point's names. */
static bool answer(const struct point *point, struct occurrence name, bool is_settled,
                   uint64_t *pick)
{
    bool is_pinned = false;
    for (struct loaded_pin *pin = chain_of(ROLE_VALUE, name.key, name.count, name.part);
         pin != NULL; pin = pin->next[ROLE_VALUE]) {
        uint64_t option = 0;
        if (pin->progress.state == STATE_LEFT_OUT || pin->progress.state == STATE_FOLLOWED) {
            continue;
        }
        if (is_settled || is_pinned) {
            if (is_option(point, *pick, pin->value)) {
                pin->progress.state = STATE_FOLLOWED;
            } else {
                text_append(prevent(pin), "something else had already decided on ");
                option_spell(point_option(point, *pick), &pin->reason);
            }
        } else if (find_option(point, pin, &option)) {
            pin->progress.state = STATE_FOLLOWED;
            is_pinned = true;
            *pick = option;
        } else {
            list_options(point, prevent(pin));
            for (option = 0; option < point->option_count && option < RECORD_OPTIONS_LISTED;
                 option++) {
                pin->progress.verbs_offered |= UINT64_C(1) << point_option(point, option).verb;
            }
        }
    }
    return is_pinned;
}

bool pins_answer(const struct point *point, bool is_settled, uint64_t *pick)
{
    const struct occurrence own = {point->name->key, occurrence_at(point), point->part};
    bool is_pinned = answer(point, own, is_settled, pick);
    struct act_identity act;
    if (acts_are_followed && acts_name_decision(point, &act)) {
        for (size_t at = 0; at < ACT_NAME_COUNT; at++) {
            is_pinned |= answer(point, act.of[at], is_settled || is_pinned, pick);
        }
    }
    return is_pinned;
}

bool pins_order_ticks(void)
{
    return pins.order_ticks;
}

/* All that an actor's next tick is known by: its count, and for a thread its act. */
struct tick_names {
    size_t count;
    struct occurrence of[1 + ACT_NAME_COUNT];
};

static struct tick_names names_of(const struct actor *actor)
{
    struct tick_names names = {1, {{.key = actor->name->key, .count = occurrence_of(actor)}}};
    const struct act_identity *act = acts_are_followed ? acts_next_of(actor) : NULL;
    for (size_t at = 0; act != NULL && at < ACT_NAME_COUNT; at++) {
        names.of[names.count++] = act->of[at];
    }
    return names;
}

#define EACH_PIN_ON(pin, role, names, name_count)                                                  \
    for (const struct occurrence *name = (names); name < (names) + (name_count); name++)           \
        for (struct loaded_pin *pin = chain_of(role, name->key, name->count, 0); pin != NULL;      \
             pin = pin->next[role])

static bool has_waited_enough(const struct loaded_pin *pin)
{
    return pin->progress.held_ticks >=
           ((pin->flags & PIN_OF_ACT) != 0 ? HOLD_TICKS_FOR_ACT : HOLD_TICKS_MAX);
}

/* The first pin that wants something else to run before this actor. */
static struct loaded_pin *pin_holding(const struct actor *actor)
{
    const struct tick_names names = names_of(actor);
    EACH_PIN_ON (pin, ROLE_RIVAL, names.of, names.count) {
        if (pin->progress.state == STATE_OPEN && !has_waited_enough(pin)) {
            return pin;
        }
    }
    return NULL;
}

/* Where a time slice ends depends on code that has nothing to do with the pins. So on their exact
 * schedule a thread that is not spinning runs on through a good many. Call it once a decision. */
static bool runs_on(void)
{
    const struct actor *latest = scheduler_current();
    if (latest != slices.thread) {
        slices.thread = latest;
        slices.of_points = slices.of_accesses = 0;
    }
    if (latest == scheduler_ready_at(0) || latest->state != ACTOR_READY ||
        !acts_is_at_point(latest) || spin_has_a_like_round(latest)) {
        slices.of_accesses = 0;
        return false;
    }
    return latest->next.kind == OPERATION_COMPUTE ? slices.of_accesses++ < SLICES_OF_ACCESSES
                                                  : slices.of_points++ < SLICES_OF_POINTS;
}

/* The thread that has yet to come to the pin's act, if it should run now; or NULL. */
static const struct actor *thread_awaited_by(struct loaded_pin *pin)
{
    /* The wait is not in vain while other pins are being followed. */
    if (pin->progress.held_since != orderings_followed) {
        pin->progress.held_since = orderings_followed;
        pin->progress.held_ticks = 0;
    }
    const struct actor *latest = scheduler_current();
    const uint64_t cost =
        job.strategy == STRATEGY_PLAIN ? HOLD_COST_OF_SPIN : HOLD_COST_OF_SPIN_IN_SEARCH;
    pin->progress.held_ticks += spin_has_a_like_round(latest) ? cost : 1;
    const struct actor *thread = acts_find_thread(pin->owner_key);
    if (thread == NULL || thread->state != ACTOR_READY) {
        return NULL;
    }
    /* One that has just given way may be waiting for a third. */
    return thread == latest && thread != scheduler_ready_at(0) ? NULL : thread;
}

/* The actor whose next tick is the pin's, or NULL. */
static const struct actor *actor_awaited_by(struct loaded_pin *pin)
{
    const struct actor *actor = pin->progress.subject;
    if (actor == NULL || actor->state != ACTOR_READY || actor->name->key != pin->key ||
        occurrence_of(actor) != pin->occurrence) {
        pin->progress.held_ticks++;
        return NULL;
    }
    return actor;
}

/* Follows pins from an actor to one that may run now. NULL if it must wait. */
static const struct actor *runs_in_place_of(const struct actor *actor)
{
    /* Pins that contradict each other form a cycle, which visits some ready actor twice. */
    for (size_t steps = scheduler_ready_count(); steps > 0 && actor != NULL; steps--) {
        struct loaded_pin *pin = pin_holding(actor);
        if (pin == NULL) {
            return actor;
        }
        actor = (pin->flags & PIN_OF_ACT) != 0 ? thread_awaited_by(pin) : actor_awaited_by(pin);
    }
    return NULL;
}

uint64_t pins_redirect(uint64_t pick)
{
    /* The grace period is fair, or a pin could turn a correct wait into a hang. */
    if (run.is_in_grace) {
        return pick;
    }
    if (acts_are_followed) {
        acts_catch_up();
    }
    const bool is_exact = pins.order_acts && job.strategy == STRATEGY_PLAIN;
    const struct actor *wanted =
        is_exact && runs_on() ? scheduler_current() : scheduler_ready_at(pick);
    const struct actor *actor = realign_next();
    actor = actor != NULL ? actor : runs_in_place_of(wanted);
    for (const struct actor *other = scheduler_ready_at(0); actor == NULL && other != NULL;
         other = scheduler_ready_after(other)) {
        actor = runs_in_place_of(other);
    }
    return actor == NULL ? pick : scheduler_option_of(actor);
}

static void note_arrival(const struct occurrence *names, size_t name_count)
{
    EACH_PIN_ON (pin, ROLE_YIELD, names, name_count) {
        pin->progress.state =
            pin->progress.state == STATE_OPEN ? STATE_FOLLOWED : pin->progress.state;
    }
    EACH_PIN_ON (pin, ROLE_RIVAL, names, name_count) {
        pin->progress.rival_appeared = true;
    }
}

void pins_note_ready(struct actor *actor)
{
    if (acts_are_followed) {
        acts_note_ready(actor);
    }
    if (pins.all.count == 0) {
        return;
    }
    const struct tick_names names = names_of(actor);
    EACH_PIN_ON (pin, ROLE_SUBJECT, names.of, 1) {
        pin->progress.subject = actor;
    }
    note_arrival(names.of, names.count);
}

static void explain_absence(const struct loaded_pin *pin, struct text *out)
{
    if ((pin->flags & PIN_OF_ACT) == 0) {
        diagnose_absence(pin->name, pin->occurrence, out);
        return;
    }
    struct act_parts parts = {0};
    act_parse(pin->name, &parts);
    const struct actor *thread = acts_find_thread(pin->owner_key);
    text_format(out, "%.*s %s", parts.thread.size, parts.thread.text,
                thread == NULL                ? "had ended, or was yet to be made"
                : task_of(thread)->is_waiting ? diagnose_wait(task_of(thread))
                                              : "did not get there");
}

/* A tick or an act with these names has begun. */
static void note_progress(const struct occurrence *names, size_t name_count, bool is_done)
{
    EACH_PIN_ON (pin, ROLE_SUBJECT, names, name_count) {
        pin->progress.has_begun = true;
        if (pin->progress.state == STATE_OPEN && (is_done || (pin->flags & PIN_ONLY_BEGINS) != 0)) {
            pin->progress.state = STATE_FOLLOWED;
            orderings_followed++;
        }
    }
    EACH_PIN_ON (pin, ROLE_RIVAL, names, name_count) {
        if (pin->progress.state == STATE_OPEN) {
            occurrence_spell(pin->value, (pin->flags & PIN_BEFORE_ACT) != 0, pin->rival_occurrence,
                             0, prevent(pin));
            text_format(&pin->reason, " had to %s first, at tick %" PRIu64 ": ",
                        (pin->flags & PIN_BEFORE_ACT) != 0 ? "come" : "run", run_tick());
            explain_absence(pin, &pin->reason);
        }
    }
}

static void note_act(const struct act_identity *act, bool is_done)
{
    if (pins.all.count > 0) {
        note_arrival(act->of, ACT_NAME_COUNT);
        note_progress(act->of, ACT_NAME_COUNT, is_done);
    }
}

void pins_note_tick(const struct actor *actor)
{
    if (acts_are_followed) {
        acts_note_tick(actor);
    }
    if (pins.order_ticks) {
        note_progress(names_of(actor).of, 1, true);
    }
}

static enum pin_fate fate_of(struct loaded_pin *pin, bool *rival_is_unknown)
{
    const bool is_ordering = pin->rival_occurrence != 0;
    const bool is_known = map_get(&pins.names, pin->owner_key).number == NAME_SEEN;
    *rival_is_unknown = is_known && pin->rival_key != 0 &&
                        map_get(&pins.names, pin->rival_owner_key).number != NAME_SEEN;
    if (!is_known || *rival_is_unknown) {
        return PIN_UNKNOWN;
    }
    /* The run has ended in the act, and the rival has not run. */
    if (pin->progress.state == STATE_OPEN && pin->progress.has_begun) {
        pin->progress.state = STATE_FOLLOWED;
    }
    const bool is_act = (pin->flags & PIN_OF_ACT) != 0;
    if (pin->progress.state == STATE_LEFT_OUT) {
        text_append(prevent(pin), "this run left it out");
    } else if (pin->progress.state == STATE_OPEN) {
        text_append(prevent(pin), is_act && !is_ordering && strcmp(pin->value, ACT_YIELD) != 0
                                      ? "there was no such decision as "
                                      : "the run ended before ");
        occurrence_spell(pin->name, is_act, pin->occurrence, 0, &pin->reason);
        text_append(&pin->reason, is_act ? "" : is_ordering ? " ran" : " made that decision");
    } else if (pin->progress.state == STATE_FOLLOWED && is_ordering &&
               !pin->progress.rival_appeared) {
        occurrence_spell(pin->value, (pin->flags & PIN_BEFORE_ACT) != 0, pin->rival_occurrence, 0,
                         prevent(pin));
        text_append(&pin->reason, " never came");
    }
    return pin->progress.state == STATE_FOLLOWED ? PIN_FOLLOWED : PIN_PREVENTED;
}

void pins_report(void)
{
    ARRAY_EACH (pin, &pins.all) {
        bool rival_is_unknown = false;
        const enum pin_fate fate = fate_of(pin, &rival_is_unknown);
        job_write(&(struct record){.type = RECORD_FATE,
                                   .text = pin->reason.bytes,
                                   .text_size = fate == PIN_PREVENTED ? pin->reason.size : 0,
                                   .fate = {(uint64_t)(pin - pins.all.items), fate,
                                            rival_is_unknown, pin->progress.verbs_offered}});
    }
}
