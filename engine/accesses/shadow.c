#include "engine/accesses/shadow.h"

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/core/run.h"
#include "engine/core/site.h"
#include "engine/memory/space.h"
#include "engine/platform/arena.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate.h"

#include <sys/param.h>

#define PAGE_MASK (((uintptr_t)1 << SHADOW_PAGE_SHIFT) - 1)

/* Pages pass from run to run as they are. Stamps never go back, so a summary from an earlier run is
 * known by its stamp, and its granule has no past. */
struct shadow_page {
    uint64_t summaries[SHADOW_PAGE_GRANULES];
    uint32_t latest[SHADOW_PAGE_GRANULES]; /* a place in `accesses`, from 1 */
};

static PERSISTENT struct {
    ARRAY(struct shadow_page *) pages;
    ARRAY(struct past_access) accesses;
    uint64_t first_stamp, last_stamp; /* of this run, counting those of all before it */
    ARRAY(uint32_t) cached;           /* the entries of the gate's cache that are filled */
} pool;

static struct {
    struct map pages; /* by space_key */
    uint32_t unused;  /* the first of a list in `accesses` */
    uint64_t cached_space;
} shadow;

static void empty_cache(void)
{
    ARRAY_EACH (place, &pool.cached) {
        GATE->accesses.cache[*place].tag = 0;
    }
    pool.cached.count = 0;
}

void shadow_reset(void)
{
    pool.first_stamp = ++pool.last_stamp;
    pool.accesses.count = 0;
    empty_cache();
}

static void check_cache(void)
{
    const struct space *space = seat_current->space;
    /* Shared memory may have been mapped where other memory was. */
    const uint64_t key = space->serial + (space->has_shared ? run.ticks << 32 : 0);
    if (key != shadow.cached_space) {
        shadow.cached_space = key;
        empty_cache();
    }
}

__attribute__((noinline)) static struct shadow_page *find_page(uintptr_t address, bool creates)
{
    const uintptr_t number = address >> SHADOW_PAGE_SHIFT;
    const uint64_t key = space_key(seat_current->space, (const void *)(address & ~PAGE_MASK));
    struct shadow_page *page = map_get(&shadow.pages, key).pointer;
    if (page == NULL && creates) {
        if (shadow.pages.count == pool.pages.count) {
            array_push(&pool.pages, arena_allocate_persistent(sizeof *page));
        }
        page = pool.pages.items[shadow.pages.count];
        map_put(&shadow.pages, key, MAP_POINTER(page));
    }
    struct shadow_cache_entry *entry = &GATE->accesses.cache[number % SHADOW_CACHE_PAGES];
    if (page != NULL) {
        if (entry->tag == 0) {
            array_push(&pool.cached, (uint32_t)(number % SHADOW_CACHE_PAGES));
        }
        *entry = (struct shadow_cache_entry){shadow_cache_tag(address, 1), page->summaries};
    }
    return page;
}

static inline struct shadow_page *page_at(uintptr_t address, bool creates)
{
    const uintptr_t number = address >> SHADOW_PAGE_SHIFT;
    const struct shadow_cache_entry *entry = &GATE->accesses.cache[number % SHADOW_CACHE_PAGES];
    check_cache();
    return entry->tag == shadow_cache_tag(address, 1) ? (struct shadow_page *)entry->summaries
                                                      : find_page(address, creates);
}

static inline size_t granule_of(uintptr_t address)
{
    return (address & PAGE_MASK) / GRANULE_BYTES;
}

/* With no bytes. */
static inline uint64_t summary_at(struct epoch epoch)
{
    const uint64_t stamp = pool.first_stamp + epoch.stamp;
    pool.last_stamp = MAX(pool.last_stamp, stamp);
    return stamp << SUMMARY_STAMP_SHIFT;
}

static uint64_t whole_summary(void)
{
    return summary_at(timeline_current()->now) | ((1U << SUMMARY_STAMP_SHIFT) - 1);
}

void shadow_show(void)
{
    check_cache();
    GATE->accesses.whole_summary = whole_summary();
}

/* Declares `at` and `size` as each part of an access that lies in one granule. */
#define PARTS_EACH(at, size, operation)                                                            \
    for (uintptr_t at = (uintptr_t)(operation).object, end = at + (operation).size, size = 0;      \
         at < end && (size = MIN(end - at, GRANULE_BYTES - at % GRANULE_BYTES)) > 0; at += size)

bool shadow_has_seen(struct operation operation)
{
    const uint64_t whole = whole_summary();
    PARTS_EACH (at, size, operation) {
        if (!summary_covers(page_at(at, true)->summaries[granule_of(at)], whole,
                            summary_bits(at, size, operation_writes(operation.kind)))) {
            return false;
        }
    }
    return true;
}

static inline void summarise(struct shadow_page *page, size_t granule, uint64_t summary)
{
    uint64_t *old = &page->summaries[granule];
    if (*old >> SUMMARY_STAMP_SHIFT < pool.first_stamp) {
        page->latest[granule] = 0;
    }
    *old = (*old ^ summary) >> SUMMARY_STAMP_SHIFT == 0 ? *old | summary : summary;
}

void shadow_summarise(struct operation operation)
{
    const uint64_t summary = summary_at(timeline_current()->now);
    PARTS_EACH (at, size, operation) {
        summarise(page_at(at, true), granule_of(at),
                  summary | summary_bits(at, size, operation_writes(operation.kind)));
    }
}

static inline struct past_access *access_at(uint32_t place)
{
    return &pool.accesses.items[place - 1];
}

static inline void drop(uint32_t *link)
{
    const uint32_t place = *link;
    *link = access_at(place)->next;
    access_at(place)->next = shadow.unused;
    shadow.unused = place;
}

static inline bool conflict(const struct past_access *left, const struct past_access *right)
{
    return (left->writes || right->writes) && !(left->is_atomic && right->is_atomic);
}

static inline void add(uint32_t *latest, struct past_access access, uintptr_t granule_start,
                       const struct timeline *timeline, shadow_conflict *on_conflict)
{
    for (uint32_t *link = latest; *link != 0;) {
        struct past_access *earlier = access_at(*link);
        const unsigned both = earlier->bytes & access.bytes;
        const bool is_ordered = earlier->epoch.slot == access.epoch.slot
                                    ? earlier->is_in_handler == access.is_in_handler
                                    : timeline_knows(timeline, earlier->epoch);
        if (both == 0) {
            /* Neighbours that one line has made, as of a string, share an entry. */
            if (earlier->site == access.site && earlier->epoch.stamp == access.epoch.stamp &&
                earlier->writes == access.writes) {
                access.bytes |= earlier->bytes;
                earlier->bytes = 0;
            }
        } else if (!is_ordered && conflict(earlier, &access)) {
            on_conflict(earlier, &access,
                        (const void *)(granule_start + (unsigned)__builtin_ctz(both)));
        } else if (is_ordered && access.writes >= earlier->writes &&
                   access.is_atomic <= earlier->is_atomic &&
                   (access.site != 0 || earlier->site == 0)) {
            earlier->bytes &= (uint8_t)~both;
        }
        if (earlier->bytes == 0) {
            drop(link);
        } else {
            link = &earlier->next;
        }
    }
    if (shadow.unused == 0) {
        if (pool.accesses.count == UINT32_MAX) {
            run_give_up(SITE_NONE,
                        "the run has accessed more memory than can be checked for races");
        }
        array_push(&pool.accesses, (struct past_access){0});
        shadow.unused = (uint32_t)pool.accesses.count;
    }
    const uint32_t place = shadow.unused;
    shadow.unused = access_at(place)->next;
    access.next = *latest;
    *access_at(place) = access;
    *latest = place;
}

void shadow_add(struct operation operation, struct past_access access, bool may_skip,
                shadow_conflict *on_conflict)
{
    static const struct timeline of_properties = {.now = {SLOT_OF_PROPERTIES, 0}};
    const struct timeline *timeline =
        access.epoch.slot == SLOT_OF_PROPERTIES ? &of_properties : timeline_current();
    const uint64_t summary = summary_at(access.epoch);
    /* What is freed matters only where something has been accessed. */
    const bool creates = operation.kind != OPERATION_FREE;
    PARTS_EACH (at, size, operation) {
        struct shadow_page *page = page_at(at, creates);
        if (page == NULL) {
            size = (size_t)PAGE_MASK + 1 - (at & PAGE_MASK);
            continue;
        }
        const uint64_t bits = summary_bits(at, size, access.writes);
        summarise(page, granule_of(at), may_skip ? summary | bits : summary);
        access.bytes = (uint8_t)bits;
        add(&page->latest[granule_of(at)], access, at - at % GRANULE_BYTES, timeline, on_conflict);
    }
}

void shadow_forget(const void *address, size_t length)
{
    const struct operation range = {OPERATION_FREE, address, length};
    PARTS_EACH (at, size, range) {
        struct shadow_page *page = page_at(at, false);
        if (page == NULL) {
            size = (size_t)PAGE_MASK + 1 - (at & PAGE_MASK);
            continue;
        }
        const size_t granule = granule_of(at);
        summarise(page, granule, pool.first_stamp << SUMMARY_STAMP_SHIFT);
        for (uint32_t *link = &page->latest[granule]; *link != 0;) {
            access_at(*link)->bytes &= (uint8_t)~summary_bits(at, size, false);
            if (access_at(*link)->bytes == 0) {
                drop(link);
            } else {
                link = &access_at(*link)->next;
            }
        }
    }
}
