#include "engine/memory/pages.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/memory/image.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/platform/system.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    /* Protecting a page and faulting on it again costs about as much as copying it 100 times. */
    RESETS_BETWEEN_REVIEWS = 256,
    /* A few that look idle are most likely those of a lock, which each run takes and frees. */
    FEW_PAGES = 8,
    RESETS_BETWEEN_REVIEWS_OF_FEW = 4096,
    IDLE_CAPTURES_MAX = 64,
    /* A fault next to the last one admits twice as many pages, up to this. */
    STREAK_BYTES_MAX = 2 << 20,
    /* Past this many hot pages, a fault admits a cluster, to spare the kernel's count of mappings.
     */
    MANY_HOT_PAGES = 4096,
    CACHE_LINE_BYTES = 64,
    CLUSTER_BYTES = 64 << 10,
    WIDE_CLUSTER_BYTES = 64 << 20,
};

/* Views share one until a page differs. The slot's page holds it too. */
struct page_copy {
    char bytes[PAGE_BYTES];
    size_t holds; /* 0 if it is frozen */
};

struct page {
    char *start;
    const char *source;     /* what it holds unless it is hot: its copy's bytes, or its area's */
    struct page_copy *copy; /* or NULL */
    size_t hot_place;       /* from 1; 0 if it is protected */
    unsigned idle_captures;
};

static const _Alignas(64) char zeroes[PAGE_BYTES];
static PERSISTENT ARRAY(struct page *) spare_pages;
static PERSISTENT bool is_freezing;

static struct page_copy *hold(struct page_copy *copy)
{
    if (copy != NULL && copy->holds > 0) {
        copy->holds++;
    }
    return copy;
}

/* It is copied in every run, which is quicker from the start of a cache line. */
static struct page_copy *new_frozen_copy(void)
{
    const void *room = arena_allocate_persistent(sizeof(struct page_copy) + CACHE_LINE_BYTES);
    return (struct page_copy *)round_up((uintptr_t)room, CACHE_LINE_BYTES);
}

static void release(struct page_copy *copy)
{
    if (copy != NULL && copy->holds > 0 && --copy->holds == 0) {
        arena_release(copy, sizeof *copy);
    }
}

/* NULL past the end of a file. */
static const char *backing_of(const struct area *area, uintptr_t address)
{
    const uint64_t offset = area->offset + (address - area->start);
    return area->image == NULL          ? zeroes
           : offset < area->image->size ? area->image->bytes + offset
                                        : NULL;
}

static bool is_tracked(const struct area *area)
{
    return (area->protection & PROT_WRITE) != 0 && (area->flags & AREA_SHARED) == 0;
}

static int cold_protection(const struct area *area)
{
    return is_tracked(area) ? (area->protection & ~PROT_WRITE) | PROT_READ : area->protection;
}

static void need_mappings(bool is_done)
{
    if (!is_done) {
        run_error("the kernel allows the worker no more mappings; raise vm.max_map_count");
    }
}

static void put_back(const struct page *page)
{
    /* The compiler's own expansion of a copy of known size is slower than libc's. */
    size_t size = PAGE_BYTES;
    __asm__("" : "+r"(size));
    if (page->source == zeroes) {
        memset(page->start, 0, size);
    } else {
        memcpy(page->start, page->source, size);
    }
}

static struct page *page_at(struct slot *slot, const struct area *area, uintptr_t address)
{
    struct page *page = map_get(&slot->pages, address).pointer;
    if (page == NULL) {
        page = spare_pages.count > 0 ? spare_pages.items[--spare_pages.count]
                                     : arena_allocate_persistent(sizeof *page);
        *page = (struct page){.start = (char *)address, .source = backing_of(area, address)};
        map_put(&slot->pages, address, MAP_POINTER(page));
    }
    return page;
}

static void mark_hot(struct slot *slot, struct page *page)
{
    if (page->hot_place == 0) {
        array_push(&slot->hot, page);
        page->hot_place = slot->hot.count;
        page->idle_captures = 0;
        if (slot->is_logged) {
            array_push(&slot->log, (uintptr_t)page->start);
        }
    }
}

/* The page is forgotten if it has no copy. */
static void mark_cold(struct slot *slot, struct page *page)
{
    if (page->hot_place != 0) {
        struct page *last = slot->hot.items[--slot->hot.count];
        slot->hot.items[page->hot_place - 1] = last;
        last->hot_place = page->hot_place;
        page->hot_place = 0;
    }
    if (page->copy == NULL) {
        map_remove(&slot->pages, (uintptr_t)page->start);
        array_push(&spare_pages, page);
    }
}

/* It must hold what its source does. */
static void cool(struct slot *slot, struct page *page)
{
    const struct area *area = areas_at(&slot->shown, (uintptr_t)page->start);
    if (region_protect(page->start, PAGE_BYTES, cold_protection(area))) {
        mark_cold(slot, page);
    }
}

static bool is_unchanged(const struct page *page)
{
    return memcmp(page->start, page->source, PAGE_BYTES) == 0;
}

static void set_copy(struct view *view, uintptr_t address, struct page_copy *copy)
{
    struct page_copy *old = map_get(&view->copies, address).pointer;
    if (copy != NULL) {
        map_put(&view->copies, address, MAP_POINTER(hold(copy)));
    } else {
        map_remove(&view->copies, address);
    }
    release(old);
}

/* Of a hot page. Returns whether it had changed. */
static bool capture(struct slot *slot, struct page *page)
{
    if (slot->resident == NULL || is_unchanged(page)) {
        return false;
    }
    slot->is_disturbed = true;
    /* Two holds are the page's and the resident view's. */
    if (is_freezing || page->copy == NULL || page->copy->holds != 2) {
        release(page->copy);
        page->copy = is_freezing ? new_frozen_copy() : arena_allocate_raw(sizeof *page->copy);
        page->copy->holds = !is_freezing;
        set_copy(slot->resident, (uintptr_t)page->start, page->copy);
    }
    page->source = memcpy(page->copy->bytes, page->start, PAGE_BYTES);
    return true;
}

typedef ARRAY(uintptr_t) address_array;

/* The keys of a map that are pages of a range, found by whichever of the two is smaller. The list
 * is valid until the next call. */
static const address_array *list_range(const struct map *map, uintptr_t start, uintptr_t end)
{
    static PERSISTENT address_array found;
    found.count = 0;
    if ((end - start) / PAGE_BYTES <= map->capacity / 4) {
        for (uintptr_t address = start; address < end; address += PAGE_BYTES) {
            if (map_get(map, address).number != 0) {
                array_push(&found, address);
            }
        }
        return &found;
    }
    MAP_EACH (entry, map) {
        if (entry->key >= start && entry->key < end) {
            array_push(&found, entry->key);
        }
    }
    return &found;
}

/* Makes a page hold a copy, or given NULL what its area maps. */
static void load(struct slot *slot, uintptr_t address, struct page_copy *copy)
{
    const struct area *area = areas_at(&slot->shown, address);
    struct page *page = page_at(slot, area, address);
    slot->is_disturbed |= page->copy != copy;
    hold(copy);
    release(page->copy);
    page->copy = copy;
    page->source = copy != NULL ? copy->bytes : backing_of(area, address);
    page->idle_captures = 0;
    if (page->hot_place == 0) {
        need_mappings(
            region_protect(page->start, PAGE_BYTES, area->protection | PROT_READ | PROT_WRITE));
    }
    put_back(page);
    if (is_tracked(area)) {
        mark_hot(slot, page);
    } else {
        region_protect(page->start, PAGE_BYTES, area->protection);
        mark_cold(slot, page);
    }
}

static void forget_pages(struct slot *slot, uintptr_t start, uintptr_t end)
{
    const address_array *addresses = list_range(&slot->pages, start, end);
    ARRAY_EACH (address, addresses) {
        struct page *page = map_get(&slot->pages, *address).pointer;
        release(page->copy);
        page->copy = NULL;
        mark_cold(slot, page);
    }
}

static void change_protection(struct slot *slot, const struct area *part)
{
    const address_array *addresses = list_range(&slot->pages, part->start, part->end);
    ARRAY_EACH (address, addresses) {
        struct page *page = map_get(&slot->pages, *address).pointer;
        if (page->hot_place != 0) {
            capture(slot, page);
            mark_cold(slot, page);
        }
    }
    need_mappings(
        region_protect((void *)part->start, part->end - part->start, cold_protection(part)));
}

static void map_area(const struct area *part)
{
    const int flags = MAP_FIXED | MAP_NORESERVE | (part->image == NULL ? MAP_ANONYMOUS : 0) |
                      ((part->flags & AREA_SHARED) != 0 ? MAP_SHARED : MAP_PRIVATE);
    const long result = SYSTEM_CALL(
        SYS_mmap, (long)part->start, (long)(part->end - part->start), cold_protection(part), flags,
        part->image == NULL ? -1 : image_descriptor(part->image), (long)part->offset);
    need_mappings(result != -ENOMEM);
    if (result < 0) {
        run_error("the worker cannot map %s: %s",
                  part->image != NULL && part->image->path != NULL ? part->image->path : "memory",
                  strerrordesc_np((int)-result));
    }
}

static bool is_reserved(const struct area *area)
{
    return area != NULL && (area->flags & AREA_RESERVED) != 0;
}

/* Either may be NULL, and otherwise covers the range. */
static void change_part(struct slot *slot, const struct area *had, const struct area *wanted,
                        uintptr_t start, uintptr_t end)
{
    slot->is_disturbed |= (had != NULL && !is_reserved(had)) || !is_reserved(wanted);
    if (wanted == NULL) {
        forget_pages(slot, start, end);
        need_mappings(SYSTEM_CALL(SYS_munmap, (long)start, (long)(end - start)) == 0);
        areas_cut(&slot->shown, start, end);
        return;
    }
    const struct area part = area_clip(wanted, start, end);
    if (had == NULL || !area_has_same_backing(had, wanted)) {
        forget_pages(slot, start, end);
        map_area(&part);
    } else if (had->protection != wanted->protection) {
        change_protection(slot, &part);
    }
    areas_put(&slot->shown, part);
}

/* The area at an address, or NULL. Brings `end` down to where that next changes. */
static const struct area *look(const area_array *areas, uintptr_t address, uintptr_t *end)
{
    const size_t place = areas_find(areas, address);
    if (place == areas->count) {
        return NULL;
    }
    const struct area *area = &areas->items[place];
    *end = MIN(*end, area->start <= address ? area->end : area->start);
    return area->start <= address ? area : NULL;
}

static void apply(struct slot *slot, const area_array *areas, uintptr_t start, uintptr_t end,
                  bool is_exact)
{
    for (uintptr_t next = end; start < end; start = next, next = end) {
        const struct area *wanted = look(areas, start, &next);
        const struct area *had = look(&slot->shown, start, &next);
        const bool is_unused =
            wanted == NULL || (!is_exact && is_reserved(wanted) && wanted->protection == PROT_NONE);
        const bool is_same = had == NULL || wanted == NULL
                                 ? had == wanted
                                 : had->protection == wanted->protection &&
                                       had->flags == wanted->flags &&
                                       area_has_same_backing(had, wanted);
        if (!is_same && !(is_unused && is_reserved(had))) {
            change_part(slot, had, wanted, start, next);
        }
    }
}

void view_apply(struct view *view, uintptr_t start, uintptr_t end, bool is_exact)
{
    INVARIANT(view->slot->resident == view);
    apply(view->slot, &view->areas, start, end, is_exact);
}

void view_capture(struct view *view)
{
    struct slot *slot = view->slot;
    INVARIANT(slot->resident == view);
    /* From the end, since a page that cools gives its place to the last. */
    for (size_t left = slot->hot.count; left > 0; left--) {
        struct page *page = slot->hot.items[left - 1];
        page->idle_captures = capture(slot, page) ? 0 : page->idle_captures + 1;
        if (page->idle_captures > IDLE_CAPTURES_MAX || is_freezing) {
            cool(slot, page);
        }
    }
}

static void put_back_hot(const struct slot *slot)
{
    ARRAY_EACH (page, &slot->hot) {
        put_back(*page);
    }
}

void view_revert(struct view *view)
{
    INVARIANT(view->slot->resident == view);
    put_back_hot(view->slot);
}

/* Every page must hold what its source does. */
static void switch_to(struct slot *slot, struct view *view)
{
    static const struct view empty;
    const struct view *wanted = view != NULL ? view : &empty;
    slot->resident = NULL;
    apply(slot, &wanted->areas, 0, ADDRESS_SPACE_BYTES, false);
    const address_array *known = list_range(&slot->pages, 0, ADDRESS_SPACE_BYTES);
    ARRAY_EACH (address, known) {
        const struct page *page = map_get(&slot->pages, *address).pointer;
        if (page->copy != NULL && map_get(&wanted->copies, *address).pointer == NULL) {
            load(slot, *address, NULL);
        }
    }
    MAP_EACH (entry, &wanted->copies) {
        const struct page *page = map_get(&slot->pages, entry->key).pointer;
        if (page == NULL || page->copy != entry->value.pointer) {
            load(slot, entry->key, entry->value.pointer);
        }
    }
    slot->resident = view;
}

void view_show(struct view *view)
{
    struct slot *slot = view->slot;
    if (slot->resident != view) {
        if (slot->resident != NULL) {
            view_capture(slot->resident);
        }
        switch_to(slot, view);
        slot->is_disturbed = true;
    }
}

void view_discard(struct view *view, uintptr_t start, uintptr_t end)
{
    const address_array *addresses = list_range(&view->copies, start, end);
    ARRAY_EACH (address, addresses) {
        set_copy(view, *address, NULL);
    }
    addresses = list_range(&view->slot->pages, start, end);
    ARRAY_EACH (address, addresses) {
        load(view->slot, *address, NULL);
    }
}

void view_move(struct view *view, uintptr_t start, uintptr_t end, uintptr_t target)
{
    const address_array *addresses = list_range(&view->slot->pages, start, end);
    ARRAY_EACH (address, addresses) {
        struct page *page = map_get(&view->slot->pages, *address).pointer;
        if (page->hot_place != 0) {
            capture(view->slot, page);
        }
        if (page->copy != NULL) {
            set_copy(view, *address - start + target, page->copy);
            load(view->slot, *address - start + target, page->copy);
        }
    }
}

void view_cool(struct view *view, uintptr_t start, uintptr_t end)
{
    const address_array *addresses = list_range(&view->slot->pages, start, end);
    ARRAY_EACH (address, addresses) {
        struct page *page = map_get(&view->slot->pages, *address).pointer;
        if (page->hot_place != 0) {
            capture(view->slot, page);
            cool(view->slot, page);
        }
    }
}

void view_clone(struct view *view, struct view *copy)
{
    if (view->slot->resident == view) {
        view_capture(view);
    }
    copy->slot = view->slot;
    array_append(&copy->areas, &view->areas);
    MAP_EACH (entry, &view->copies) {
        set_copy(copy, entry->key, entry->value.pointer);
    }
}

void view_free(struct view *view)
{
    if (view->slot->resident == view) {
        put_back_hot(view->slot);
        view->slot->resident = NULL;
        view->slot->is_disturbed = true;
    }
    MAP_EACH (entry, &view->copies) {
        release(entry->value.pointer);
    }
    map_free(&view->copies);
    array_free(&view->areas);
}

/* Zero for a page that holds what its area maps, so it does not matter which pages are hot. */
static uint64_t hash_page(const struct view *view, uintptr_t address, const char *bytes,
                          void (*mask)(uintptr_t start, char *bytes))
{
    const struct area *area = areas_at(&view->areas, address);
    if (area == NULL || (area->flags & AREA_UNHASHED) != 0) {
        return 0;
    }
    const char *both[] = {bytes, backing_of(area, address)};
    INVARIANT(both[1] != NULL);
    uint64_t hashes[2];
    for (size_t at = 0; at < 2; at++) {
        char masked[PAGE_BYTES];
        if (mask != NULL) {
            mask(address, memcpy(masked, both[at], PAGE_BYTES));
        }
        hashes[at] = hash_at(hash_bytes(mask != NULL ? masked : both[at], PAGE_BYTES, 0), address);
    }
    return hashes[0] - hashes[1];
}

uint64_t view_hash(const struct view *view, void (*mask)(uintptr_t start, char *bytes))
{
    const struct slot *slot = view->slot;
    uint64_t hash = 0;
    MAP_EACH (entry, &view->copies) {
        const struct page *page =
            slot->resident == view ? map_get(&slot->pages, entry->key).pointer : NULL;
        if (page == NULL || page->hot_place == 0) {
            hash += hash_page(view, entry->key,
                              ((const struct page_copy *)entry->value.pointer)->bytes, mask);
        }
    }
    for (size_t at = 0; slot->resident == view && at < slot->hot.count; at++) {
        const char *start = slot->hot.items[at]->start;
        hash += hash_page(view, (uintptr_t)start, start, mask);
    }
    return hash;
}

void view_freeze(struct view *view)
{
    struct slot *slot = view->slot;
    /* Copies that the boot has made so far lie in its arena, and are made again. */
    is_freezing = true;
    view_capture(view);
    MAP_EACH (entry, &view->copies) {
        struct page *page = map_get(&slot->pages, entry->key).pointer;
        if (page->copy->holds != 0) {
            struct page_copy *old = page->copy;
            page->copy = new_frozen_copy();
            page->source = memcpy(page->copy->bytes, old->bytes, PAGE_BYTES);
            ((struct map_entry *)entry)->value.pointer = page->copy;
        }
    }
    is_freezing = slot->is_disturbed = false;
}

void view_adopt(struct view *view, uintptr_t start, uintptr_t end)
{
    const struct area area = {start, end, .protection = PROT_READ | PROT_WRITE};
    view->slot->resident = view;
    areas_put(&view->areas, area);
    areas_put(&view->slot->shown, area);
    for (uintptr_t address = start; address < end; address += PAGE_BYTES) {
        mark_hot(view->slot, page_at(view->slot, &area, address));
    }
}

static void review(struct slot *slot)
{
    for (size_t left = slot->hot.count; left > 0; left--) {
        if (is_unchanged(slot->hot.items[left - 1])) {
            cool(slot, slot->hot.items[left - 1]);
        }
    }
    slot->hot_after_review = slot->hot.count;
}

void slot_reset(struct slot *slot, struct view *frozen)
{
    const bool has_grown = slot->hot.count > slot->hot_after_review + FEW_PAGES ||
                           slot->resets < RESETS_BETWEEN_REVIEWS;
    slot->resets++;
    if (!slot->is_disturbed && (has_grown ? slot->resets % RESETS_BETWEEN_REVIEWS
                                          : slot->resets % RESETS_BETWEEN_REVIEWS_OF_FEW) == 0) {
        review(slot);
    }
    if (slot->is_disturbed) {
        /* What is about to be unmapped need not be put back. */
        static const area_array none;
        slot->resident = NULL;
        slot->is_logged = false;
        slot->log.count = 0;
        ARRAY_EACH (page, &slot->hot) {
            const uintptr_t address = (uintptr_t)(*page)->start;
            if (areas_at(frozen != NULL ? &frozen->areas : &none, address) != NULL ||
                is_reserved(areas_at(&slot->shown, address))) {
                put_back(*page);
            }
        }
        switch_to(slot, frozen);
        slot->is_disturbed = false;
    } else {
        put_back_hot(slot);
    }
}

void slot_trim(struct slot *slot)
{
    for (size_t left = slot->shown.count; left > 0; left--) {
        const struct area area = slot->shown.items[left - 1];
        if (is_reserved(&area) && areas_are_free(&slot->resident->areas, area.start, area.end)) {
            change_part(slot, &area, NULL, area.start, area.end);
        }
    }
}

static bool admit_range(struct slot *slot, const struct area *area, uintptr_t start, uintptr_t end)
{
    const struct area part = area_clip(area, start, end);
    if (!region_protect((void *)part.start, part.end - part.start, area->protection | PROT_READ)) {
        return false;
    }
    for (uintptr_t address = part.start; address < part.end; address += PAGE_BYTES) {
        mark_hot(slot, page_at(slot, area, address));
    }
    slot->streak_start = part.start;
    slot->streak_end = part.end;
    return true;
}

bool slot_admit(struct slot *slot, uintptr_t address)
{
    address = page_of(address);
    const struct area *area = areas_at(&slot->shown, address);
    const struct page *page = map_get(&slot->pages, address).pointer;
    if (area == NULL || !is_tracked(area) || (page != NULL && page->hot_place != 0)) {
        return false;
    }
    /* Past the end of a file there is nothing to put back, and the write is to raise SIGBUS. */
    if (backing_of(area, address) == NULL) {
        return region_protect((void *)address, PAGE_BYTES, area->protection);
    }
    uintptr_t start = address;
    uintptr_t end = address + PAGE_BYTES;
    /* A streak grows slowly at first, since each page that it admits in vain is put back in vain.
     */
    const size_t streak = MIN(slot->streak_end - slot->streak_start + PAGE_BYTES, STREAK_BYTES_MAX);
    const size_t ahead = page_of(streak + streak / 4);
    if (area->image == NULL && !slot->is_logged) {
        if (start == slot->streak_end) {
            end = start + ahead;
        } else if (end == slot->streak_start) {
            start = end - MIN(ahead, end);
        } else if (slot->hot.count > MANY_HOT_PAGES) {
            start &= ~(uintptr_t)(CLUSTER_BYTES - 1);
            end = start + CLUSTER_BYTES;
        }
    }
    if (!admit_range(slot, area, start, end)) {
        start &= ~(uintptr_t)(WIDE_CLUSTER_BYTES - 1);
        need_mappings(area->image == NULL &&
                      admit_range(slot, area, start, start + WIDE_CLUSTER_BYTES));
    }
    return true;
}
