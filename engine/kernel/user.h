/* The calling guest's memory. Each of these, unless it says otherwise, fails the call being served
 * with EFAULT if the guest could not use the memory so itself. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>

/* How many bytes from `start` on, up to `size`, have this protection. It never fails. */
size_t user_measure(long start, size_t size, int protection);

const void *user_readable(long start, size_t size);
void *user_writable(long start, size_t size);

/* One that is `most` bytes or longer fails with `error`. */
const char *user_string(long start, size_t most, long error);

#define USER_IN(type, start) ((const type *)user_readable(start, sizeof(type)))
#define USER_OUT(type, start) ((type *)user_writable(start, sizeof(type)))
/* These give NULL for a null pointer. */
#define USER_IN_OR_NULL(type, start) ((start) == 0 ? NULL : USER_IN(type, start))
#define USER_OUT_OR_NULL(type, start) ((start) == 0 ? NULL : USER_OUT(type, start))

/* The buffers of a read or a write, and how far it has got. */
struct transfer {
    const struct iovec *pieces;
    size_t size, done;
    int64_t offset;            /* in a file, or FILE_HERE */
    size_t piece, piece_start; /* the piece that `done` lies in, and the bytes before it */
    /* For the guest's own pieces, which another thread may change while the call waits. */
    size_t count;
    int protection;
    uint64_t checked_at; /* in ticks */
};

/* Checks an array of `count` pieces, which a write reads and a read fills. */
struct transfer user_transfer(const struct iovec *pieces, long count, bool fills);

/* These copy the next bytes to the guest and from it. There must be that many left. */
void transfer_put(struct transfer *transfer, const void *bytes, size_t size);
void transfer_get(struct transfer *transfer, void *bytes, size_t size);

/* The next bytes that lie together, which then count as done. There must be some. */
struct iovec transfer_next(struct transfer *transfer, size_t most);
