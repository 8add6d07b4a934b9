#include "engine/core/pins.h"

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/core/diagnose.h"
#include "engine/core/job.h"
#include "engine/core/scheduler.h"
#include "engine/core/yield_realign.h"
#include "engine/platform/region.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* How long a rival is held back for an actor that may never come. */
    HOLD_TICKS_MAX = 10000,
    OPTIONS_SHOWN = 6,
};

enum pin_role {
    ROLE_VALUE,
    ROLE_SUBJECT,
    ROLE_RIVAL,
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
    /* Of a second name that must exist: the rival, or a node that the value acts on. Otherwise
     * 0. */
    uint64_t rival_key;
    uint64_t occurrence, part, pick, rival_occurrence;
    /* Pins on the same occurrence of a name, in the order given. */
    struct loaded_pin *next[ROLE_COUNT];
    struct text reason;
    struct pin_progress {
        enum pin_state state;
        bool rival_appeared;
        struct actor *subject;
        uint64_t held_ticks, verbs_offered;
    } progress;
};

enum name_state {
    NAME_UNSEEN = 1,
    NAME_SEEN
};

static PERSISTENT struct {
    ARRAY(struct loaded_pin) all;
    struct map chains, names;
    bool order_ticks;
} pins;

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
    map_put(&pins.names, key, MAP_NUMBER(NAME_UNSEEN));
}

void pins_load(void)
{
    ARRAY_EACH (pin, &pins.all) {
        text_free(&pin->reason);
    }
    pins.all.count = 0;
    pins.order_ticks = (job.flags & JOB_REALIGNS_YIELDS) != 0;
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
                                                  .rival_occurrence = record.pin.rival_occurrence});
    }
    for (size_t left = pins.all.count; left > 0; left--) {
        struct loaded_pin *pin = &pins.all.items[left - 1];
        const bool is_ordering = pin->rival_occurrence != 0;
        chain(pin, is_ordering ? ROLE_SUBJECT : ROLE_VALUE, pin->key, pin->occurrence);
        const char *node = option_node(option_parse(pin->value));
        if (is_ordering) {
            pin->rival_key = name_key(pin->value);
            chain(pin, ROLE_RIVAL, pin->rival_key, pin->rival_occurrence);
            pins.order_ticks = true;
        } else if (node != NULL) {
            pin->rival_key = name_key(node);
            map_put(&pins.names, pin->rival_key, MAP_NUMBER(NAME_UNSEEN));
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
    return state != 0;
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

bool pins_answer(const struct point *point, bool is_settled, uint64_t *pick)
{
    bool is_pinned = false;
    for (struct loaded_pin *pin =
             chain_of(ROLE_VALUE, point->name->key, occurrence_at(point), point->part);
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

bool pins_order_ticks(void)
{
    return pins.order_ticks;
}

#define EACH_PIN_ON(pin, role, actor)                                                              \
    for (struct loaded_pin *pin = chain_of(role, (actor)->name->key, occurrence_of(actor), 0);     \
         pin != NULL; pin = pin->next[role])

/* The first pin that wants something else to run before this actor. */
static struct loaded_pin *pin_holding(const struct actor *actor)
{
    EACH_PIN_ON (pin, ROLE_RIVAL, actor) {
        if (pin->progress.state == STATE_OPEN && pin->progress.held_ticks < HOLD_TICKS_MAX) {
            return pin;
        }
    }
    return NULL;
}

/* Follows pins from an actor to one that may run now. NULL if it must wait. */
static const struct actor *runs_in_place_of(const struct actor *actor)
{
    /* Pins that contradict each other form a cycle, which visits some ready actor twice. */
    for (size_t steps = scheduler_ready_count(); steps > 0; steps--) {
        struct loaded_pin *pin = pin_holding(actor);
        if (pin == NULL) {
            return actor;
        }
        actor = pin->progress.subject;
        if (actor == NULL || actor->state != ACTOR_READY || actor->name->key != pin->key ||
            occurrence_of(actor) != pin->occurrence) {
            pin->progress.held_ticks++;
            return NULL;
        }
    }
    return NULL;
}

uint64_t pins_redirect(uint64_t pick)
{
    /* The grace period is fair, or a pin could turn a correct wait into a hang. */
    if (run.is_in_grace) {
        return pick;
    }
    const struct actor *actor = realign_next();
    actor = actor != NULL ? actor : runs_in_place_of(scheduler_ready_at(pick));
    for (const struct actor *other = scheduler_ready_at(0); actor == NULL && other != NULL;
         other = scheduler_ready_after(other)) {
        actor = runs_in_place_of(other);
    }
    return actor == NULL ? pick : scheduler_option_of(actor);
}

void pins_note_ready(struct actor *actor)
{
    EACH_PIN_ON (pin, ROLE_SUBJECT, actor) {
        pin->progress.subject = actor;
    }
    EACH_PIN_ON (pin, ROLE_RIVAL, actor) {
        pin->progress.rival_appeared = true;
    }
}

void pins_note_tick(const struct actor *actor)
{
    EACH_PIN_ON (pin, ROLE_SUBJECT, actor) {
        if (pin->progress.state == STATE_OPEN) {
            pin->progress.state = STATE_FOLLOWED;
        }
    }
    EACH_PIN_ON (pin, ROLE_RIVAL, actor) {
        if (pin->progress.state == STATE_OPEN) {
            text_format(prevent(pin), "%s#%" PRIu64 " had to run first, at tick %" PRIu64 ": ",
                        pin->value, pin->rival_occurrence, run_tick());
            diagnose_absence(pin->name, pin->occurrence, &pin->reason);
        }
    }
}

static enum pin_fate fate_of(struct loaded_pin *pin, bool *rival_is_unknown)
{
    const bool is_ordering = pin->rival_occurrence != 0;
    const bool is_known = map_get(&pins.names, pin->key).number == NAME_SEEN;
    *rival_is_unknown =
        is_known && pin->rival_key != 0 && map_get(&pins.names, pin->rival_key).number != NAME_SEEN;
    if (!is_known || *rival_is_unknown) {
        return PIN_UNKNOWN;
    }
    if (pin->progress.state == STATE_LEFT_OUT) {
        text_append(prevent(pin), "this run left it out");
    } else if (pin->progress.state == STATE_OPEN) {
        text_format(prevent(pin), "the run ended before %s#%" PRIu64 " %s", pin->name,
                    pin->occurrence, is_ordering ? "ran" : "made that decision");
    } else if (pin->progress.state == STATE_FOLLOWED && is_ordering &&
               !pin->progress.rival_appeared) {
        text_format(prevent(pin), "%s#%" PRIu64 " never came", pin->value, pin->rival_occurrence);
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
