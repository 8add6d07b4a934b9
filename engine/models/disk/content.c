#include "engine/models/disk/content.h"

#include "engine/base/array.h"
#include "engine/memory/image.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/param.h>

static void read_base(const struct content *content, uint64_t offset, char *bytes, size_t size)
{
    const size_t held = offset < content->base_size ? MIN(size, content->base_size - offset) : 0;
    if (held > 0) {
        memcpy(bytes, content->base + offset, held);
    }
    memset(bytes + held, 0, size - held);
}

void content_read(const struct content *content, uint64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0, step = 0; done < size; done += step) {
        const uint64_t at = offset + done;
        const char *page = map_get(&content->pages, at / PAGE_BYTES).pointer;
        step = MIN(size - done, PAGE_BYTES - at % PAGE_BYTES);
        if (page == NULL) {
            read_base(content, at, (char *)bytes + done, step);
        } else {
            memcpy((char *)bytes + done, page + at % PAGE_BYTES, step);
        }
    }
}

static void copy_page_to(const char *page, uint64_t index, uint64_t start, uint64_t end,
                         struct image *image)
{
    const uint64_t from = MAX(start, index * PAGE_BYTES);
    const uint64_t to = MIN(end, (index + 1) * PAGE_BYTES);
    if (page != NULL && from < to) {
        image_write(image, from, page + from % PAGE_BYTES, to - from);
    }
}

void content_copy_to(const struct content *content, uint64_t start, uint64_t end,
                     struct image *image)
{
    if (start < MIN(end, content->base_size)) {
        image_write(image, start, content->base + start, MIN(end, content->base_size) - start);
    }
    if ((end - start) / PAGE_BYTES <= content->pages.capacity) {
        for (uint64_t index = start / PAGE_BYTES; index * PAGE_BYTES < end; index++) {
            copy_page_to(map_get(&content->pages, index).pointer, index, start, end, image);
        }
        return;
    }
    MAP_EACH (entry, &content->pages) {
        copy_page_to(entry->value.pointer, entry->key, start, end, image);
    }
}

bool content_is_allocated(const struct content *content, uint64_t offset, uint64_t size)
{
    bool is_allocated = offset + size <= content->size;
    for (uint64_t index = offset / PAGE_BYTES; is_allocated && index * PAGE_BYTES < offset + size;
         index++) {
        is_allocated = index * PAGE_BYTES < content->base_size ||
                       map_get(&content->pages, index).pointer != NULL;
    }
    return is_allocated;
}

void content_write(struct content *content, uint64_t offset, const void *bytes, size_t size)
{
    for (size_t done = 0, step = 0; done < size; done += step) {
        const uint64_t at = offset + done;
        char *page = map_get(&content->pages, at / PAGE_BYTES).pointer;
        step = MIN(size - done, PAGE_BYTES - at % PAGE_BYTES);
        if (page == NULL) {
            page = arena_allocate_raw(PAGE_BYTES);
            map_put(&content->pages, at / PAGE_BYTES, MAP_POINTER(page));
            if (step < PAGE_BYTES) {
                read_base(content, at - at % PAGE_BYTES, page, PAGE_BYTES);
            }
        }
        memcpy(page + at % PAGE_BYTES, (const char *)bytes + done, step);
        content->size = MAX(content->size, at + step);
    }
}

static void remove_page(struct content *content, uint64_t index, struct content *cut)
{
    char *page = map_get(&content->pages, index).pointer;
    if (page == NULL) {
        return;
    }
    map_remove(&content->pages, index);
    if (cut == NULL) {
        arena_release(page, PAGE_BYTES);
    } else {
        map_put(&cut->pages, index, MAP_POINTER(page));
    }
}

/* Visits the range or the table, whichever is the smaller. */
static void remove_pages_from(struct content *content, uint64_t first, struct content *cut)
{
    const uint64_t end = round_up(content->size, PAGE_BYTES) / PAGE_BYTES;
    if (end - first <= content->pages.capacity) {
        for (uint64_t index = first; index < end; index++) {
            remove_page(content, index, cut);
        }
        return;
    }
    ARRAY(uint64_t) indexes = {0};
    MAP_EACH (entry, &content->pages) {
        if (entry->key >= first) {
            array_push(&indexes, entry->key);
        }
    }
    ARRAY_EACH (index, &indexes) {
        remove_page(content, *index, cut);
    }
    array_free(&indexes);
}

void content_resize(struct content *content, uint64_t size, struct content *cut)
{
    if (cut != NULL) {
        *cut = (struct content){.size = content->size, .base_size = content->base_size};
    }
    if (size < content->size) {
        remove_pages_from(content, round_up(size, PAGE_BYTES) / PAGE_BYTES, cut);
        char *last = map_get(&content->pages, size / PAGE_BYTES).pointer;
        if (last != NULL && cut != NULL) {
            map_put(&cut->pages, size / PAGE_BYTES, MAP_POINTER(arena_copy(last, PAGE_BYTES)));
        }
        if (last != NULL) {
            memset(last + size % PAGE_BYTES, 0, PAGE_BYTES - size % PAGE_BYTES);
        }
        content->base_size = MIN(content->base_size, size);
    }
    content->size = size;
}

void content_undo_resize(struct content *content, struct content *cut)
{
    /* A later write, since undone, may have copied the last page while the base was short. */
    const uint64_t seam = content->size;
    if (seam < cut->base_size && map_get(&cut->pages, seam / PAGE_BYTES).pointer == NULL) {
        remove_page(content, seam / PAGE_BYTES, NULL);
    }
    content_resize(content, cut->size, NULL);
    content->base_size = cut->base_size;
    MAP_EACH (entry, &cut->pages) {
        remove_page(content, entry->key, NULL);
        map_put(&content->pages, entry->key, entry->value);
    }
    map_free(&cut->pages);
    *cut = (struct content){0};
}

void content_free(struct content *content)
{
    content_resize(content, 0, NULL);
    map_free(&content->pages);
}
