#include "engine/memory/saved_images.h"

#include "engine/base/invariant.h"
#include "engine/memory/image.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/platform/system.h"
#include "engine/protocol/limits.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

struct extent {
    uint64_t start, end;
};

struct saved_image {
    struct image *image;
    uint64_t size;
    ARRAY(struct extent) extents; /* all else is zero */
    char *live, *bytes;           /* a mapping of it, and a private copy */
};

static char *map(uint64_t size, int flags, int descriptor)
{
    const long start = SYSTEM_CALL(SYS_mmap, 0, (long)MAX(size, 1), PROT_READ | PROT_WRITE,
                                   flags | MAP_NORESERVE, descriptor);
    if (start < 0) {
        run_exceed(LIMIT_HEAP_BYTES);
    }
    return (char *)start;
}

/* Where data, or a hole, next begins; or the end. */
static uint64_t seek(const struct saved_image *saved, uint64_t offset, int wanted)
{
    const long found = SYSTEM_CALL(SYS_lseek, saved->image->descriptor, (long)offset, wanted);
    return found < 0 ? saved->size : (uint64_t)found;
}

static void save(struct saved_image *saved)
{
    saved->live = map(saved->size, MAP_SHARED, saved->image->descriptor);
    saved->bytes = map(saved->size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    for (uint64_t start = seek(saved, 0, SEEK_DATA); start < saved->size;) {
        /* A guest can write past the end of a file, in its last page. */
        const uint64_t end = round_up(seek(saved, start, SEEK_HOLE), PAGE_BYTES);
        array_push(&saved->extents, (struct extent){start, end});
        memcpy(saved->bytes + start, saved->live + start, end - start);
        start = seek(saved, end, SEEK_DATA);
    }
    saved->image->may_have_changed = false;
}

void saved_images_take(struct saved_images *saved)
{
    INVARIANT(saved->shared.count == 0);
    saved->count = image_count_of_run();
    for (size_t at = 0; at < saved->count; at++) {
        struct image *image = image_of_run(at);
        if (image->bytes == NULL) {
            array_push(&saved->shared, (struct saved_image){image, .size = image->size});
            save(&array_last(&saved->shared));
        }
    }
}

static void clear(const struct saved_image *saved, uint64_t start, uint64_t end)
{
    if (start < end) {
        image_clear(saved->image, start, end - start);
    }
}

static void put_back(const struct saved_image *saved)
{
    if (saved->image->size != saved->size) {
        image_resize(saved->image, saved->size);
    }
    uint64_t reached = 0;
    ARRAY_EACH (extent, &saved->extents) {
        clear(saved, reached, extent->start);
        reached = extent->end;
        memcpy(saved->live + extent->start, saved->bytes + extent->start, reached - extent->start);
    }
    clear(saved, reached, round_up(saved->size, PAGE_BYTES));
}

void saved_images_put_back(const struct saved_images *saved, bool even_if_unchanged)
{
    ARRAY_EACH (each, &saved->shared) {
        if (even_if_unchanged || each->image->may_have_changed) {
            put_back(each);
        }
    }
}

void saved_images_free(struct saved_images *saved)
{
    ARRAY_EACH (each, &saved->shared) {
        SYSTEM_CALL(SYS_munmap, (long)each->live, (long)MAX(each->size, 1));
        SYSTEM_CALL(SYS_munmap, (long)each->bytes, (long)MAX(each->size, 1));
        array_free(&each->extents);
    }
    saved->shared.count = saved->count = 0;
}
