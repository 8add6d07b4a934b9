#include "recorder/analysis/explain/reduce_faults.h"

#include "engine/base/invariant.h"
#include "engine/protocol/act.h"

enum {
    /* Without the noise, an actor may have had this many ticks more or fewer by a fault's time. */
    SHIFT_MOST = 3,
    LANDMARKS_TRIED = 3,
};

/* Makes these the reducer's departures if the failure stays with no more of them, however long the
 * run becomes: any change moves its length a little, either way. Frees one of the two lists. */
static bool keep(struct reducer *reducer, pin_array departures)
{
    reducer->candidate.count = 0;
    array_append(&reducer->candidate, &departures);
    array_append(&reducer->candidate, &reducer->draws);
    const struct observation seen =
        reduce_try(reducer, (struct attempt){.pins = &reducer->candidate});
    if (!reduce_is_fit(reducer, &seen) || seen.departures > reducer->best.departures) {
        array_free(&departures);
        return false;
    }
    reduce_take(reducer, &seen);
    array_free(&reducer->departures);
    reducer->departures = departures;
    return true;
}

static bool follows_tick(const struct pin *pin)
{
    return pin->rival == NULL && act_prefix_size(pin->name) != 0;
}

static bool is_ordering(const struct pin *pin)
{
    return pin->rival != NULL;
}

static bool is_noise(const struct pin *pin)
{
    return is_ordering(pin) || pin_verb(pin) == OPTION_READ || pin_verb(pin) == OPTION_WAKE;
}

/* Returns false if there were some to leave out, and they are still there. */
static bool leave_out_all(struct reducer *reducer, bool (*goes)(const struct pin *pin), int shift)
{
    pin_array rest = {0};
    bool has_moved = false;
    ARRAY_EACH (pin, &reducer->departures) {
        if (!goes(pin)) {
            array_push(&rest, *pin);
            if (follows_tick(pin) && pin->occurrence > SHIFT_MOST) {
                array_last(&rest).occurrence += (uint64_t)shift;
                has_moved = true;
            }
        }
    }
    const bool is_same = rest.count == reducer->departures.count;
    if (is_same || (shift != 0 && !has_moved)) {
        array_free(&rest);
        return is_same;
    }
    return keep(reducer, rest);
}

void reduce_to_faults(struct reducer *reducer)
{
    for (int shift = 0; shift <= SHIFT_MOST; shift++) {
        if (leave_out_all(reducer, is_noise, -shift) ||
            (shift > 0 && leave_out_all(reducer, is_noise, shift))) {
            return;
        }
    }
    leave_out_all(reducer, is_ordering, 0);
}

static bool promote(struct reducer *reducer, size_t first, size_t side)
{
    const pin_array *pins = &reducer->departures;
    pin_array rest = {0};
    for (size_t at = 0; at < pins->count; at++) {
        if (at != side) {
            array_push(&rest, pins->items[at]);
        }
    }
    rest.items[first].value =
        pool_format(&reducer->index.pool, "%s %s", option_words[pin_verb(&pins->items[first])],
                    option_parse(pins->items[side].value).operand);
    return keep(reducer, rest);
}

void reduce_partitions(struct reducer *reducer)
{
    const pin_array *pins = &reducer->departures;
    for (size_t first = 0; first < pins->count; first++) {
        if (is_ordering(&pins->items[first]) ||
            !option_partitions(option_parse(pins->items[first].value))) {
            continue;
        }
        for (size_t side = first + 1;
             side < pins->count && pin_verb(&pins->items[side]) == OPTION_TAKE;) {
            side += !promote(reducer, first, side);
        }
    }
}

static bool is_at(const struct pin *pin, const struct indexed_decision *entry)
{
    return pin->occurrence == entry->pin.occurrence && strcmp(pin->name, entry->pin.name) == 0;
}

static bool is_taken(const struct reducer *reducer, const struct indexed_decision *entry)
{
    ARRAY_EACH (pin, &reducer->departures) {
        if (is_at(pin, entry)) {
            return true;
        }
    }
    return false;
}

static void move_to_landmark(struct reducer *reducer, size_t at,
                             const struct indexed_decision *entry)
{
    for (int tries = 0; entry != NULL && tries < LANDMARKS_TRIED;) {
        entry = decision_index_next_gap(&reducer->index, entry, -1);
        if (entry == NULL || !entry->is_landmark || is_taken(reducer, entry)) {
            continue;
        }
        pin_array moved = {0};
        array_append(&moved, &reducer->departures);
        INVARIANT(at < moved.count);
        moved.items[at].name = entry->pin.name;
        moved.items[at].occurrence = entry->pin.occurrence;
        moved.items[at].flags = entry->pin.flags;
        tries = keep(reducer, moved) ? LANDMARKS_TRIED : tries + 1;
    }
}

void reduce_to_landmarks(struct reducer *reducer)
{
    ARRAY_EACH (entry, &reducer->index.entries) {
        if (!entry->is_departure || !decision_follows_tick(entry) || entry->is_landmark) {
            continue;
        }
        for (size_t at = 0; at < reducer->departures.count; at++) {
            if (is_at(&reducer->departures.items[at], entry)) {
                move_to_landmark(reducer, at, entry);
            }
        }
    }
}
