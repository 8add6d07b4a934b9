#include "engine/memory/dirty.h"

#include "engine/base/memory.h"
#include "engine/memory/area.h"
#include "engine/memory/pages.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"

#include <sys/param.h>

/* Its pages are cooled at each look, so a write makes one hot again, and the slot logs that. */
struct dirty_pages {
    struct view *view;
    uintptr_t start, end;
    bool was_visited;
    size_t logged; /* how much of the log has been seen */
};

struct dirty_pages *dirty_follow(const void *start, size_t size)
{
    const struct area *area = space_area_at(seat_current->space, (uintptr_t)start);
    if (area == NULL || (area->flags & (AREA_SHARED | AREA_STACK)) != 0) {
        return NULL;
    }
    struct view *view = space_view(seat_current->space, (uintptr_t)start);
    view->slot->is_logged = view->slot->is_disturbed = true;
    return MEMORY_NEW(struct dirty_pages, view, (uintptr_t)start, .end = (uintptr_t)start + size);
}

void dirty_collect(struct dirty_pages *pages,
                   void (*visit)(void *context, size_t offset, size_t size), void *context)
{
    const struct slot *slot = pages->view->slot;
    if (!pages->was_visited) {
        pages->was_visited = true;
        pages->logged = slot->log.count;
        view_cool(pages->view, page_of(pages->start), round_up(pages->end, PAGE_BYTES));
        for (uintptr_t page = page_of(pages->start); page < pages->end; page += PAGE_BYTES) {
            const uintptr_t start = MAX(page, pages->start);
            visit(context, start - pages->start, MIN(page + PAGE_BYTES, pages->end) - start);
        }
    }
    while (pages->logged < slot->log.count) {
        const uintptr_t page = slot->log.items[pages->logged++];
        const uintptr_t start = MAX(page, pages->start);
        const uintptr_t end = MIN(page + PAGE_BYTES, pages->end);
        if (start < end) {
            view_cool(pages->view, page, page + PAGE_BYTES);
            visit(context, start - pages->start, end - start);
        }
    }
}
