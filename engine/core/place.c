#include "engine/core/place.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/core/function_name.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/trace_emit.h"
#include "engine/memory/space.h"
#include "engine/memory/symbols.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/record.h"

enum {
    /* Past this many in a run, only what has been named before is. */
    SEARCHES_MAX = 20000
};

/* The maps give a place's number + 1. */
static RARELY_WRITTEN struct {
    struct map by_site, latest, by_clues;
    uint64_t count, search_count;
    struct clues clues;
} places;

static bool is_on(void)
{
    return emit_is_on() && (job.flags & JOB_NAMES_PLACES) != 0 && !run.is_booting &&
           !run_is_in_observer_call();
}

static uint64_t send_clues(uint64_t size)
{
    const size_t bytes = places.clues.count * sizeof *places.clues.items;
    const uint64_t key = hash_bytes(places.clues.items, bytes, size);
    if (bytes > 0 && map_get(&places.by_clues, key).number == 0) {
        job_write(&(struct record){RECORD_PLACE, (const char *)places.clues.items, bytes,
                                   .place_size = size});
        map_put(&places.by_clues, key, MAP_NUMBER(++places.count));
    }
    return map_get(&places.by_clues, key).number;
}

static uint64_t key_of(const void *address, uint64_t size, struct block_extent block)
{
    return hash_at(hash_at(space_key(seat_current->space, address), size),
                   hash_at(block.start, block.size));
}

uint64_t place_beside(const void *address, uint64_t size, struct block_extent block)
{
    if (!is_on()) {
        return 0;
    }
    clues_find((uintptr_t)address, block, &places.clues);
    return send_clues(size);
}

uint64_t place_here(const void *address, uint64_t size)
{
    if (!is_on()) {
        return 0;
    }
    if (symbols_is_global(address)) {
        clues_find_global((uintptr_t)address, &places.clues);
        return send_clues(size);
    }
    const struct block_extent block = clues_block_at((uintptr_t)address);
    const uint64_t key = key_of(address, size, block);
    const uint64_t site_key = hash_at(key, (uintptr_t)run.site);
    uint64_t known = map_get(&places.by_site, site_key).number;
    if (known == 0 && places.search_count < SEARCHES_MAX) {
        places.search_count++;
        known = place_beside(address, size, block) + 1;
        /* Each caller of a library's function has its own name for what it passes. */
        if (!function_is_library(run.site)) {
            map_put(&places.by_site, site_key, MAP_NUMBER(known));
        }
    }
    if (known > 1) {
        map_put(&places.latest, key, MAP_NUMBER(known));
    }
    known = map_get(&places.latest, key).number;
    return known - (known > 0);
}

uint64_t place_latest(const void *address, uint64_t size)
{
    if (!is_on()) {
        return 0;
    }
    const uint64_t key = key_of(address, size, clues_block_at((uintptr_t)address));
    const uint64_t known = map_get(&places.latest, key).number;
    return known != 0 ? known - 1 : place_here(address, size);
}

void place_mention(enum mention_kind kind, uint64_t place, const char *words, struct text *out)
{
    if (place == 0) {
        text_append(out, words);
        return;
    }
    text_append(out, MENTION_START);
    text_append_bytes(out, &(char){(char)kind}, 1);
    text_append_number(out, place);
    text_append(out, MENTION_MIDDLE);
    text_append(out, words);
    text_append(out, MENTION_END);
}
