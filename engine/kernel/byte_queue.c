#include "engine/kernel/byte_queue.h"

#include "engine/base/invariant.h"
#include "engine/kernel/user.h"

#include <string.h>
#include <sys/uio.h>

void byte_queue_fill(struct byte_queue *queue, struct transfer *transfer, size_t size)
{
    while (size > 0) {
        const struct iovec part = transfer_next(transfer, size);
        text_append_bytes(&queue->bytes, part.iov_base, part.iov_len);
        size -= part.iov_len;
    }
}

void byte_queue_drop(struct byte_queue *queue, size_t size)
{
    INVARIANT(size <= byte_queue_size(queue));
    queue->taken += size;
    /* Each byte is moved at most once for each that has been taken. */
    if (queue->taken > 0 && queue->taken >= byte_queue_size(queue)) {
        memmove(queue->bytes.bytes, byte_queue_front(queue), byte_queue_size(queue));
        text_truncate(&queue->bytes, byte_queue_size(queue));
        queue->taken = 0;
    }
}

void byte_queue_free(struct byte_queue *queue)
{
    text_free(&queue->bytes);
    queue->taken = 0;
}
