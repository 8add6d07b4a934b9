#include "engine/memory/dirty.h"

#include "engine/base/array.h"
#include "engine/memory/snapshot.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/mman.h>

struct dirty_pages {
    struct dirty_pages *older;
    const char *start;
    size_t size;
    const char *first_page;
    size_t page_count;
    bool *is_written;
    ARRAY(size_t) written; /* has room for every page, since the fault handler adds to it */
};

static struct dirty_pages *newest;

static void note_write(struct dirty_pages *pages, size_t number)
{
    if (!pages->is_written[number]) {
        pages->is_written[number] = true;
        pages->written.items[pages->written.count++] = number;
    }
}

static void admit_range(struct dirty_pages *pages)
{
    for (size_t number = 0; number < pages->page_count; number++) {
        snapshot_admit(pages->first_page + number * PAGE_BYTES);
        note_write(pages, number);
    }
    region_protect(pages->first_page, pages->page_count * PAGE_BYTES, PROT_READ | PROT_WRITE);
}

struct dirty_pages *dirty_follow(const void *start, size_t size)
{
    const char *first_page = (const char *)round_up((uintptr_t)start, PAGE_BYTES);
    const char *end = (const char *)start + size;
    if (end < first_page + PAGE_BYTES ||
        !(snapshot_covers(start) || region_holds(REGION_HEAP, start))) {
        return NULL;
    }
    const size_t count = (size_t)(end - first_page) / PAGE_BYTES;
    struct dirty_pages *pages =
        MEMORY_NEW(struct dirty_pages, newest, start, size, first_page, count,
                   .is_written = memset(memory_resize(NULL, 0, count), 0, count));
    array_reserve(&pages->written, count);
    for (size_t number = 0; number < count; number++) {
        note_write(pages, number);
    }
    newest = pages;
    return pages;
}

void dirty_collect(struct dirty_pages *pages,
                   void (*visit)(void *context, size_t offset, size_t size), void *context)
{
    const size_t head = (size_t)(pages->first_page - pages->start);
    const size_t tail = head + pages->page_count * PAGE_BYTES;
    visit(context, 0, head);
    size_t unprotected = 0;
    ARRAY_EACH (number, &pages->written) {
        visit(context, head + *number * PAGE_BYTES, PAGE_BYTES);
        if (region_protect(pages->first_page + *number * PAGE_BYTES, PAGE_BYTES, PROT_READ)) {
            pages->is_written[*number] = false;
        } else {
            pages->written.items[unprotected++] = *number;
        }
    }
    pages->written.count = unprotected;
    visit(context, tail, pages->size - tail);
}

bool dirty_admit(const void *address)
{
    bool is_followed = false;
    for (struct dirty_pages *pages = newest; pages != NULL; pages = pages->older) {
        const size_t number = ((uintptr_t)address - (uintptr_t)pages->first_page) / PAGE_BYTES;
        if (number < pages->page_count) {
            is_followed = true;
            note_write(pages, number);
            if (!region_protect(pages->first_page + number * PAGE_BYTES, PAGE_BYTES,
                                PROT_READ | PROT_WRITE)) {
                /* Scattered pages have used up the mappings that the kernel allows. */
                dirty_admit_all();
            }
        }
    }
    return is_followed;
}

void dirty_admit_all(void)
{
    for (struct dirty_pages *pages = newest; pages != NULL; pages = pages->older) {
        admit_range(pages);
    }
}
