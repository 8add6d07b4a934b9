#include "engine/core/pins.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/base/text.h"
#include "engine/core/acts.h"
#include "engine/core/job.h"
#include "engine/core/loaded_pin.h"
#include "engine/core/name.h"
#include "engine/core/passed.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/yield_realign.h"
#include "engine/platform/region.h"
#include "engine/protocol/act.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/option.h"
#include "engine/protocol/record.h"
#include "engine/protocol/words.h"

#include <inttypes.h>
#include <string.h>

enum {
    OPTIONS_SHOWN = 6,
};

enum name_state {
    NAME_UNSEEN = 1,
    NAME_SEEN
};

static PERSISTENT struct {
    ARRAY(struct loaded_pin) all;
    struct map chains, names;
} pins;

static uint64_t chain_key(enum pin_role role, uint64_t key, uint64_t occurrence, uint64_t part)
{
    return hash_at(hash_at(key + role, occurrence), part);
}

struct loaded_pin *pin_chain_of(enum pin_role role, uint64_t key, uint64_t occurrence,
                                uint64_t part)
{
    if (passed_is_noted) {
        passed_note(key, occurrence);
    }
    return map_get(&pins.chains, chain_key(role, key, occurrence, part)).pointer;
}

static void chain(struct loaded_pin *pin, enum pin_role role, uint64_t key, uint64_t occurrence)
{
    pin->next[role] = pin_chain_of(role, key, occurrence, pin->part);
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

void pins_load(void)
{
    acts_load(pin_orderings_note_act);
    ARRAY_EACH (pin, &pins.all) {
        text_free(&pin->reason);
    }
    pins.all.count = 0;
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
        } else if (node != NULL) {
            pin->rival_owner_key = pin->rival_key = expect_name(node, false);
        }
    }
    pin_orderings_load(pins.all.items, pins.all.count);
}

void pins_begin_run(uint64_t search_seed)
{
    /* A loosened run leaves out one, two, four or eight pins on average, and at most half. */
    const uint64_t count = pins.all.count;
    const uint64_t wanted = UINT64_C(1) << (search_seed & 3);
    const uint64_t left_out = (job.flags & JOB_LOOSENS_PINS) != 0 ? wanted : 0;
    const uint64_t among = count > 2 * wanted ? count : 2 * wanted;
    for (uint64_t at = 0; at < count; at++) {
        const bool is_left_out = hash_below(hash_at(~search_seed, at), among) < left_out;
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
    return state != 0 || acts_are_followed || passed_is_noted;
}

bool pins_were_passed(void)
{
    ARRAY_EACH (pin, &pins.all) {
        if (passed_has(pin->key, pin->occurrence) ||
            (pin->rival_occurrence != 0 && passed_has(pin->rival_key, pin->rival_occurrence))) {
            return true;
        }
    }
    return false;
}

bool pins_exist(void)
{
    return pins.all.count > 0;
}

struct text *pin_prevent(struct loaded_pin *pin)
{
    text_truncate(&pin->reason, 0);
    pin->progress.state = STATE_PREVENTED;
    return &pin->reason;
}

static bool is_option(const struct point *point, uint64_t option, const char *wanted)
{
    uint64_t drawn = 0;
    return point->kind == DECISION_RANDOM
               ? point_find_draw(point, wanted, &drawn) && drawn == option
               : option_is(point_option(point, option), wanted);
}

static bool find_option(const struct point *point, const struct loaded_pin *pin, uint64_t *option)
{
    if (point->kind == DECISION_RANDOM) {
        return point_find_draw(point, pin->value, option);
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
    if ((point->flags & DECISION_OF_DELAY) != 0) {
        text_format(out, "its delay is now from %s to %s", scratch_time(point->least),
                    scratch_time(point->least + (bt_time)(point->option_count - 1)));
        return;
    }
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

/* With the pins on one of the point's names. */
static bool answer(const struct point *point, struct occurrence name, bool is_settled,
                   uint64_t *pick)
{
    bool is_pinned = false;
    for (struct loaded_pin *pin = pin_chain_of(ROLE_VALUE, name.key, name.count, name.part);
         pin != NULL; pin = pin->next[ROLE_VALUE]) {
        uint64_t option = 0;
        if (pin->progress.state == STATE_LEFT_OUT || pin->progress.state == STATE_FOLLOWED) {
            continue;
        }
        if (is_settled || is_pinned) {
            if (is_option(point, *pick, pin->value)) {
                pin->progress.state = STATE_FOLLOWED;
            } else {
                text_append(pin_prevent(pin), "something else had already decided on ");
                option_spell(point_option(point, *pick), &pin->reason);
            }
        } else if (find_option(point, pin, &option)) {
            pin->progress.state = STATE_FOLLOWED;
            is_pinned = true;
            *pick = option;
        } else {
            list_options(point, pin_prevent(pin));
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
        text_append(pin_prevent(pin), "this run left it out");
    } else if (pin->progress.state == STATE_OPEN) {
        text_append(pin_prevent(pin), is_act && !is_ordering && strcmp(pin->value, ACT_YIELD) != 0
                                          ? "there was no such decision as "
                                          : "the run ended before ");
        occurrence_spell(pin->name, is_act, pin->occurrence, 0, &pin->reason);
        text_append(&pin->reason, is_act ? "" : is_ordering ? " ran" : " made that decision");
    } else if (pin->progress.state == STATE_FOLLOWED && is_ordering &&
               !pin->progress.rival_appeared) {
        occurrence_spell(pin->value, (pin->flags & PIN_BEFORE_ACT) != 0, pin->rival_occurrence, 0,
                         pin_prevent(pin));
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
