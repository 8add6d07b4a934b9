/* The bytes of a file. Only pages that were written take memory. A zeroed one is empty. */
#pragma once

#include "engine/base/map.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct content {
    uint64_t size;
    struct map pages; /* by index */
    /* What a missing page holds, with zeroes from base_size on. */
    const char *base;
    uint64_t base_size;
};

/* The range must lie within the size. */
void content_read(const struct content *content, uint64_t offset, void *bytes, size_t size);
/* Writes a range at the same offsets of an image, which must hold zeroes wherever this has a hole.
 */
struct image;
void content_copy_to(const struct content *content, uint64_t start, uint64_t end,
                     struct image *image);

/* Whether the range lies within the size and touches no hole. */
bool content_is_allocated(const struct content *content, uint64_t offset, uint64_t size);

/* Grows it if need be. */
void content_write(struct content *content, uint64_t offset, const void *bytes, size_t size);
/* If `cut` is not NULL, it must be empty, and takes what content_undo_resize needs. */
void content_resize(struct content *content, uint64_t size, struct content *cut);
/* The content must be as the resizing left it. Empties `cut`. */
void content_undo_resize(struct content *content, struct content *cut);
void content_free(struct content *content);
