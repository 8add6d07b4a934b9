#include "engine/kernel/user.h"

#include "engine/base/invariant.h"
#include "engine/core/run.h"
#include "engine/kernel/call.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/models/disk/file.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

size_t user_measure(long start, size_t size, int protection)
{
    /* A guest also has what the engine hands it: a light task's stack, a message, a node's memory.
     */
    const uintptr_t address = (uintptr_t)start;
    if (address >= REGIONS_START && address < REGIONS_END) {
        const struct stack *stack = stack_holding((const void *)address);
        return stack != NULL ? MIN(size, round_up((uintptr_t)stack->top, PAGE_BYTES) - address)
               : address < (uintptr_t)region_start(REGION_STACKS)
                   ? MIN(size, REGION_BYTES - address % REGION_BYTES)
                   : 0;
    }
    return space_measure(seat_current->space, address, size, protection);
}

static void *checked(long start, size_t size, int protection)
{
    /* Even a copy of no bytes may not be given NULL. */
    static PERSISTENT max_align_t nothing;
    if (user_measure(start, size, protection) < size) {
        call_fail(-EFAULT);
    }
    return start != 0 ? (void *)start : &nothing;
}

const void *user_readable(long start, size_t size)
{
    return checked(start, size, PROT_READ);
}

void *user_writable(long start, size_t size)
{
    return checked(start, size, PROT_WRITE);
}

const char *user_string(long start, size_t most, long error)
{
    const size_t readable = user_measure(start, most, PROT_READ);
    if (readable == 0 || strnlen((const char *)start, readable) == readable) {
        call_fail(readable == most ? error : -EFAULT);
    }
    return (const char *)start;
}

struct transfer user_transfer(const struct iovec *pieces, long count, bool fills)
{
    struct transfer transfer = {pieces, .offset = FILE_HERE, .count = (size_t)count,
                                .protection = fills ? PROT_WRITE : PROT_READ,
                                .checked_at = run.ticks};
    for (long at = 0; at < count; at++) {
        if (pieces[at].iov_len > LONG_MAX - transfer.size) {
            call_fail(-EINVAL);
        }
        /* A read may name more room than there is, and Linux minds only if it gets that far. */
        const size_t size =
            user_measure((long)pieces[at].iov_base, pieces[at].iov_len, transfer.protection);
        if (size < pieces[at].iov_len && (size == 0 || !fills)) {
            call_fail(-EFAULT);
        }
        transfer.size += size;
        if (size < pieces[at].iov_len) {
            break;
        }
    }
    return transfer;
}

static void check_again(struct transfer *transfer)
{
    const size_t bytes = transfer->count * sizeof *transfer->pieces;
    const struct transfer now =
        user_transfer(user_readable((long)transfer->pieces, bytes), (long)transfer->count,
                      transfer->protection == PROT_WRITE);
    if (now.size < transfer->size) {
        call_fail(-EFAULT);
    }
    transfer->checked_at = run.ticks;
    transfer->piece = transfer->piece_start = 0;
}

struct iovec transfer_next(struct transfer *transfer, size_t most)
{
    INVARIANT(transfer->done < transfer->size);
    if (transfer->count > 0 && transfer->checked_at != run.ticks) {
        check_again(transfer);
    }
    while (transfer->done - transfer->piece_start >= transfer->pieces[transfer->piece].iov_len) {
        transfer->piece_start += transfer->pieces[transfer->piece++].iov_len;
    }
    const struct iovec *piece = &transfer->pieces[transfer->piece];
    const size_t used = transfer->done - transfer->piece_start;
    const size_t size = MIN(MIN(most, piece->iov_len - used), transfer->size - transfer->done);
    transfer->done += size;
    return (struct iovec){(char *)piece->iov_base + used, size};
}

void transfer_put(struct transfer *transfer, const void *bytes, size_t size)
{
    for (const char *next = bytes, *end = next + size; next < end;) {
        const struct iovec part = transfer_next(transfer, (size_t)(end - next));
        memcpy(part.iov_base, next, part.iov_len);
        next += part.iov_len;
    }
}

void transfer_get(struct transfer *transfer, void *bytes, size_t size)
{
    for (char *next = bytes, *end = next + size; next < end;) {
        const struct iovec part = transfer_next(transfer, (size_t)(end - next));
        next = mempcpy(next, part.iov_base, part.iov_len);
    }
}
