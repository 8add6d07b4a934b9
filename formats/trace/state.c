#include "formats/trace/state.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"

static size_t add_entry(struct state *state, struct state_entry entry)
{
    for (size_t end = state->entries.count; end < SECTION_COUNT; end++) {
        array_push(&state->entries, (struct state_entry){.older = end, .newer = end});
    }
    size_t place = state->entries.count;
    if (state->spare.count > 0) {
        place = state->spare.items[--state->spare.count];
    } else {
        array_push(&state->entries, entry);
    }
    struct state_entry *entries = state->entries.items;
    entry.newer = entry.section;
    entry.older = entries[entry.section].older;
    entries[place] = entry;
    entries[entry.older].newer = entries[entry.newer].older = place;
    return place;
}

const char *state_set(struct state *state, enum section section, uint64_t name, uint64_t number,
                      const char *value)
{
    INVARIANT(section < SECTION_COUNT);
    /* The address is a salt: a crafted file cannot aim its keys at one slot of the map. */
    const uint64_t key =
        hash_mix(hash_at((uintptr_t)state, name * SECTION_COUNT + section) + number);
    const size_t place = map_get(&state->places, key).number;
    if (place == 0) {
        if (value != NULL) {
            const struct state_entry entry = {section, name, number, .value = value};
            map_put(&state->places, key, MAP_NUMBER(add_entry(state, entry)));
        }
        return NULL;
    }
    struct state_entry *entry = &state->entries.items[place];
    const char *was = entry->value;
    entry->value = value;
    if (value == NULL) {
        state->entries.items[entry->older].newer = entry->newer;
        state->entries.items[entry->newer].older = entry->older;
        array_push(&state->spare, place);
        map_remove(&state->places, key);
    }
    return was;
}

const struct state_entry *state_next(const struct state *state, const struct state_entry *entry)
{
    if (state->entries.count == 0) {
        return NULL;
    }
    size_t place = entry == NULL ? state->entries.items[0].newer : entry->newer;
    while (place + 1 < SECTION_COUNT) {
        place = state->entries.items[place + 1].newer;
    }
    return place < SECTION_COUNT ? NULL : &state->entries.items[place];
}

void state_clear(struct state *state)
{
    state->entries.count = state->spare.count = state->places.count = 0;
    if (state->places.capacity > 0) {
        memset(state->places.entries, 0, state->places.capacity * sizeof *state->places.entries);
    }
}

void state_free(struct state *state)
{
    array_free(&state->entries);
    array_free(&state->spare);
    map_free(&state->places);
}
