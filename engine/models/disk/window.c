#include "engine/models/disk/window.h"

#include "engine/base/array.h"
#include "engine/core/node.h"
#include "engine/memory/image.h"
#include "engine/models/disk/content.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/writes.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/param.h>

enum {
    CHUNK_BYTES = 64 << 10,
    SECTOR_BYTES = 512
};

static PERSISTENT char stored[CHUNK_BYTES], written[CHUNK_BYTES];

struct image *window_open(struct inode *inode, bool is_writable)
{
    if (inode->window == NULL) {
        inode->window = image_new(inode->content.size);
        inode->window->owner = inode;
        inode_hold(inode);
        array_push(&inode->disk->windows, inode);
        content_copy_to(&inode->content, 0, inode->content.size, inode->window);
    }
    inode->is_window_writable |= is_writable;
    return inode->window;
}

/* Each stretch of sectors that differ is one write. */
static void collect_chunk(struct inode *inode, uint64_t offset, size_t size)
{
    image_read(inode->window, offset, stored, size);
    content_read(&inode->content, offset, written, size);
    size_t first = 0;
    for (size_t at = 0; at < size + SECTOR_BYTES; at += SECTOR_BYTES) {
        if (at >= size || memcmp(stored + at, written + at, MIN(SECTOR_BYTES, size - at)) == 0) {
            if (first < MIN(at, size)) {
                writes_put(inode, offset + first, stored + first, MIN(at, size) - first);
            }
            first = at + SECTOR_BYTES;
        }
    }
}

void window_collect(struct inode *inode, uint64_t start, uint64_t end)
{
    if (inode->is_window_writable) {
        end = MIN(round_up(MIN(end, inode->content.size), SECTOR_BYTES), inode->content.size);
        for (start -= start % SECTOR_BYTES; start < end; start += CHUNK_BYTES) {
            collect_chunk(inode, start, MIN(CHUNK_BYTES, end - start));
        }
    }
}

void window_collect_for_sync(struct inode *inode)
{
    /* That node never loses power. */
    if (inode->disk->node != node_of_test) {
        window_collect(inode, 0, inode->content.size);
    }
}

void window_refresh(struct inode *inode, uint64_t start, uint64_t end)
{
    if (inode->window == NULL) {
        return;
    }
    if (inode->window->size != inode->content.size) {
        image_resize(inode->window, inode->content.size);
    }
    content_copy_to(&inode->content, start, end, inode->window);
}

void window_close_all(struct disk *disk)
{
    ARRAY_EACH (each, &disk->windows) {
        struct inode *inode = *each;
        window_collect_for_sync(inode);
        inode->window->owner = NULL;
        inode->window = NULL;
        inode->is_window_writable = false;
        inode_release(inode);
    }
    disk->windows.count = 0;
}
