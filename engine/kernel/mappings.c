/* Mappings are real, and placed one after another in a region that nothing else uses. */
#include "engine/kernel/mappings.h"

#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/kernel/syscall.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/memory/snapshot.h"
#include "engine/platform/gate.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    FIXED_FLAGS = MAP_FIXED | MAP_FIXED_NOREPLACE
};

/* Offsets in the region. */
static PERSISTENT struct {
    size_t first; /* a run's own start here */
    size_t next, reached;
    size_t accessible_bytes;
    bool is_sealed, has_wrapped, is_heap_protected;
} mappings;

static bool lies_in(enum region region, size_t from, size_t to, long start, long size)
{
    const size_t offset = (size_t)start - (uintptr_t)region_start(region);
    return offset >= from && offset <= to && (size_t)size <= to - offset;
}

static bool is_the_runs(long start, long size)
{
    return lies_in(REGION_MAPPINGS, mappings.first, mappings.reached, start, size);
}

static bool is_in_heap(long start, long size)
{
    return lies_in(REGION_HEAP, 0, REGION_BYTES, start, size);
}

static void need_own(long start, long size)
{
    if (!is_the_runs(start, size)) {
        syscall_refuse_with("a run may change only the mappings that it made");
    }
}

static bool reserve(long start, long size)
{
    return SYSTEM_CALL(SYS_mmap, start, size, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE,
                       -1) != -EEXIST;
}

/* 0 if there is none. At the end of the region it starts over, and from then on looks for gaps. */
static long find_room(long size)
{
    if (run.phase == PHASE_OBSERVER) {
        return 0;
    }
    for (int pass = 0; pass < 2; pass++) {
        while ((size_t)size <= REGION_BYTES - mappings.next) {
            const long start = (long)(region_start(REGION_MAPPINGS) + mappings.next);
            mappings.next += round_up((size_t)size, PAGE_BYTES);
            mappings.reached = mappings.next > mappings.reached ? mappings.next : mappings.reached;
            if (!mappings.has_wrapped || reserve(start, size)) {
                return start;
            }
        }
        mappings.has_wrapped = true;
        mappings.next = mappings.first;
    }
    return 0;
}

static void count_in(long size)
{
    mappings.accessible_bytes += (size_t)size;
    run.mapped_bytes = MAX(run.mapped_bytes, mappings.accessible_bytes);
    if (mappings.is_sealed && mappings.accessible_bytes > limits.of[LIMIT_HEAP_BYTES]) {
        run_exceed(LIMIT_HEAP_BYTES);
    }
}

static void count_out(long size)
{
    const size_t counted = mappings.accessible_bytes;
    mappings.accessible_bytes -= (size_t)size < counted ? (size_t)size : counted;
}

static long place(const long *arguments)
{
    const long size = arguments[1];
    const long start = find_room(size);
    if (start == 0) {
        return -ENOMEM;
    }
    count_in((int)arguments[2] == PROT_NONE ? 0 : size);
    /* With NORESERVE the answer does not depend on how much memory the machine has. */
    return system_call(SYS_mmap, start, size, arguments[2],
                       arguments[3] | MAP_FIXED | MAP_NORESERVE, arguments[4], arguments[5]);
}

long mappings_mmap(const long *arguments)
{
    if ((arguments[3] & FIXED_FLAGS) == 0) {
        return place(arguments);
    }
    need_own(arguments[0], arguments[1]);
    return system_call_with(SYS_mmap, arguments);
}

long mappings_munmap(const long *arguments)
{
    need_own(arguments[0], arguments[1]);
    const long result = system_call_with(SYS_munmap, arguments);
    const size_t offset = (size_t)arguments[0] - (uintptr_t)region_start(REGION_MAPPINGS);
    if (result == 0) {
        count_out(arguments[1]);
        if (offset + round_up((size_t)arguments[1], PAGE_BYTES) == mappings.next) {
            mappings.next = offset;
        }
    }
    return result;
}

long mappings_mremap(const long *arguments)
{
    const long old_size = arguments[1];
    const long new_size = arguments[2];
    long flags = (int)arguments[3];
    long target = arguments[4];
    need_own(arguments[0], old_size);
    if ((flags & MREMAP_FIXED) != 0) {
        need_own(target, new_size);
    } else if (round_up((size_t)new_size, PAGE_BYTES) > round_up((size_t)old_size, PAGE_BYTES)) {
        target = (flags & MREMAP_MAYMOVE) != 0 ? find_room(new_size) : 0;
        flags |= MREMAP_FIXED;
        if (target == 0) {
            return -ENOMEM;
        }
    } else {
        /* With no flag the kernel picks no address. */
        flags = 0;
    }
    count_out(old_size);
    count_in(new_size);
    return SYSTEM_CALL(SYS_mremap, arguments[0], old_size, new_size, flags, target);
}

long mappings_mprotect(const long *arguments)
{
    if (is_in_heap(arguments[0], arguments[1])) {
        mappings.is_heap_protected = true;
    } else {
        need_own(arguments[0], arguments[1]);
    }
    return system_call_with(SYS_mprotect, arguments);
}

long mappings_madvise(const long *arguments)
{
    const int advice = (int)arguments[2];
    /* The rest are hints. MADV_FREE is one that the kernel would follow when it pleased. */
    if (advice != MADV_DONTNEED && advice != MADV_REMOVE) {
        return 0;
    }
    if (!is_in_heap(arguments[0], arguments[1])) {
        need_own(arguments[0], arguments[1]);
    }
    return system_call_with(SYS_madvise, arguments);
}

static void keep_across_runs(void *unused, struct mapping mapping)
{
    (void)unused;
    mapping = region_clip(REGION_MAPPINGS, mapping);
    snapshot_include(mapping.start, mapping.end);
}

void mappings_seal(void)
{
    mappings.is_sealed = true;
    mappings.first = mappings.reached;
    /* The kernel knows best what is left of them, and how it is protected. */
    if (mappings.first > 0) {
        region_visit_writable(keep_across_runs, NULL);
    }
}

void mappings_reset(void)
{
    if (mappings.reached != mappings.first) {
        SYSTEM_CALL(SYS_munmap, (long)(region_start(REGION_MAPPINGS) + mappings.first),
                    (long)(mappings.reached - mappings.first));
    }
    if (mappings.is_heap_protected) {
        SYSTEM_CALL(SYS_mprotect, (long)region_start(REGION_HEAP), (long)REGION_BYTES,
                    PROT_READ | PROT_WRITE);
    }
    mappings.next = mappings.reached = mappings.first;
    mappings.accessible_bytes = 0;
    mappings.has_wrapped = mappings.is_heap_protected = false;
}

/* What bt_allow maps is undone with the rest, and what a constructor maps joins the snapshot. */
INTERPOSER void *mmap(void *start, size_t size, int protection, int flags, int descriptor,
                      off_t offset)
{
    const long arguments[] = {(long)start, (long)size, protection, flags, descriptor, offset};
    const bool is_ours = run.phase != PHASE_OUTSIDE || (flags & MAP_ANONYMOUS) != 0;
    if (!gate_is_closed() && is_ours && (flags & FIXED_FLAGS) == 0) {
        return (void *)syscall_result(place(arguments));
    }
    return (void *)syscall_make(SITE_OF_CALLER, SYS_mmap, arguments);
}

INTERPOSER void *mmap64(void *start, size_t size, int protection, int flags, int descriptor,
                        off64_t offset)
{
    return mmap(start, size, protection, flags, descriptor, offset);
}
