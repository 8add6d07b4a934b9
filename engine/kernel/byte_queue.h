/* The bytes that wait in a pipe or a socket. A zeroed one is empty. */
#pragma once

#include "engine/base/text.h"

#include <stddef.h>

struct transfer;

struct byte_queue {
    struct text bytes;
    size_t taken;
};

static inline size_t byte_queue_size(const struct byte_queue *queue)
{
    return queue->bytes.size - queue->taken;
}

/* The oldest, which lie together. */
static inline const char *byte_queue_front(const struct byte_queue *queue)
{
    return text_string(&queue->bytes) + queue->taken;
}

/* Adds the transfer's next bytes. */
void byte_queue_fill(struct byte_queue *queue, struct transfer *transfer, size_t size);
void byte_queue_drop(struct byte_queue *queue, size_t size);
void byte_queue_free(struct byte_queue *queue);
