/* The shared images of a snapshot. No write to one is trapped, so all that it holds is put back if
 * any of it may have changed. */
#pragma once

#include "engine/base/array.h"

#include <stdbool.h>

/* It must be persistent. A zeroed one is empty. */
struct saved_images {
    ARRAY(struct saved_image) shared;
    size_t count; /* of all that the run had made */
};

/* Comes before the spaces are frozen, which marks the images that they can write to. */
void saved_images_take(struct saved_images *saved);
/* Comes before the engine's memory is put back, which forgets those that have changed. */
void saved_images_put_back(const struct saved_images *saved, bool even_if_unchanged);
void saved_images_free(struct saved_images *saved);
