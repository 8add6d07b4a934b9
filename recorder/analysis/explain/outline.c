#include "recorder/analysis/explain/outline.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/protocol/act.h"

#include <inttypes.h>
#include <stdlib.h>

/* Tasks of one name are told apart by a suffix, as in "send.2", which is left out. */
static uint64_t family_of(const char *point, const struct record *record)
{
    uint64_t family =
        hash_at(hash_at(record->decision.kind, record->decision.flags), record->decision.part);
    for (const char *rest = point; *rest != '\0';) {
        const size_t size = strcspn(rest, ".");
        family = size == 0 ? family : hash_bytes(rest, size, family);
        rest += size;
        rest += *rest == '.' ? 1 + strspn(rest + 1, "0123456789") : 0;
    }
    return family;
}

static void add_decision(void *context, const char *point, const struct record *record)
{
    struct outline *outline = context;
    if ((record->decision.flags & DECISION_IS_GIVEN) != 0 || record->decision.option_count < 2) {
        return;
    }
    struct dial dial = {.is_pinned = record->decision.pick != 0,
                        .pin = {pool_string(&outline->pool, point), record->decision.occurrence,
                                record->decision.part, .pick = record->decision.pick},
                        .family = family_of(point, record),
                        .option_count = record->decision.option_count};
    const char *text = dial.pin.value = pool_copy(&outline->pool, record->text, record->text_size);
    if ((record->decision.flags & DECISION_OF_DELAY) != 0) {
        dial.kind = DIAL_DELAY;
    } else if (record->decision.kind == DECISION_RANDOM) {
        dial.kind = DIAL_DRAW;
        dial.drawn = strtoull(option_parse(text).operand, NULL, 10);
    } else {
        const bool is_gap = record->decision.kind == DECISION_FAULT && act_prefix_size(point) != 0;
        const size_t taken_size = smaller(strlen(text) + 1, record->text_size);
        dial.kind = is_gap ? DIAL_GAP : DIAL_OPTION;
        dial.options = text + taken_size;
        dial.options_size = record->text_size - taken_size;
    }
    array_push(&outline->dials, dial);
}

void outline_read(struct outline *outline, struct experiment *experiment, const pin_array *pins)
{
    struct outline fresh = {0};
    SCOPED(array_release) ARRAY(bool) followed = {0};
    array_reserve(&followed, pins->count + 1);
    INVARIANT(followed.items != NULL);
    experiment_try(experiment, (struct attempt){.pins = pins,
                                                .followed = followed.items,
                                                .hear_decision = add_decision,
                                                .context = &fresh});
    for (size_t at = 0; at < pins->count; at++) {
        const struct pin *pin = &pins->items[at];
        if (pin->rival != NULL && followed.items[at]) {
            const struct pin copy = {pool_string(&fresh.pool, pin->name), pin->occurrence,
                                     .rival = pool_string(&fresh.pool, pin->rival),
                                     .rival_occurrence = pin->rival_occurrence};
            array_push(&fresh.dials, (struct dial){DIAL_ORDERING, true, copy, .family = 0});
        }
    }
    outline_free(outline);
    *outline = fresh;
}

void outline_free(struct outline *outline)
{
    pool_free(&outline->pool);
    array_free(&outline->dials);
}

void dials_to_pins(const dial_array *dials, pin_array *pins, struct pool *pool)
{
    pins->count = 0;
    ARRAY_EACH (dial, dials) {
        if (!dial->is_pinned) {
            continue;
        }
        array_push(pins, dial->pin);
        if (dial_is_drawn(dial) && dial->pin.value == NULL) {
            array_last(pins).value =
                pool_format(pool, "%s %" PRIu64, option_words[OPTION_DRAW], dial->drawn);
        }
    }
}
