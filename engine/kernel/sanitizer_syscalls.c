#include "engine/kernel/sanitizer_syscalls.h"

#include "engine/core/job.h"
#include "engine/kernel/syscall.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/memory/sanitizer.h"
#include "engine/memory/snapshot.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What ASan's allocator has mapped into its reserved space, in this run. */
static PERSISTENT struct {
    ARRAY(struct mapping) ranges;
    size_t bytes;
} grown;

void sanitizer_syscalls_reset(void)
{
    ARRAY_EACH (range, &grown.ranges) {
        SYSTEM_CALL(SYS_mmap, (long)range->start, range->end - range->start, PROT_NONE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1);
    }
    grown.ranges.count = grown.bytes = 0;
}

/* A page that is zero already is not written, and so stays out of the snapshot. */
static void wipe(uint64_t *start, size_t size)
{
    for (volatile uint64_t *word = start; word < start + size / sizeof *word; word++) {
        if (*word != 0) {
            *word = 0;
        }
    }
}

static long map(const long *arguments)
{
    char *start = (char *)arguments[0];
    const size_t size = (size_t)arguments[1];
    if ((arguments[3] & MAP_FIXED) == 0) {
        return mappings_mmap(arguments);
    }
    /* Mapping over the shadow is its quick way to clear some. */
    if (snapshot_covers(start)) {
        wipe((uint64_t *)arguments[0], size);
        return arguments[0];
    }
    grown.bytes += size;
    if (grown.bytes > limits.of[LIMIT_HEAP_BYTES]) {
        run_exceed(LIMIT_HEAP_BYTES);
    }
    array_push(&grown.ranges, (struct mapping){.start = start, .end = start + size});
    return system_call_with(SYS_mmap, arguments);
}

long sanitizer_syscalls_handle(long number, const long *arguments)
{
    const bool is_the_runs = region_holds(REGION_MAPPINGS, (const void *)arguments[0]);
    switch (number) {
    case SYS_mmap:
        return map(arguments);
    case SYS_munmap:
        return is_the_runs ? mappings_munmap(arguments) : 0;
    case SYS_madvise:
        return 0;
    /* It waits only for a lock that its own last report left held. */
    case SYS_sched_yield:
    case SYS_futex:
    case SYS_exit_group:
        run_crash("a sanitizer's runtime gave up");
    case SYS_write:
        if (arguments[0] == STDERR_FILENO) {
            /* ASan rules a line before it calls the hook. */
            return *(const char *)arguments[1] == '=' ? arguments[2]
                                                      : syscall_handle(number, arguments, NULL);
        }
        break;
    default:
        break;
    }
    /* The rest are how a runtime looks at its own process. The kernel may fill a buffer. */
    for (int at = 0; at < SYSTEM_ARGUMENT_COUNT; at++) {
        snapshot_admit((const char *)arguments[at]);
        snapshot_admit((const void *)((uintptr_t)arguments[at] + PAGE_BYTES));
    }
    return system_call_with(number, arguments);
}

/* To learn whether a C++ object can be read, UBSan writes it to a pipe. */
INTERPOSER int pipe(int descriptors[2])
{
    if (sanitizer_owns(__builtin_return_address(0))) {
        return (int)syscall_result(SYSTEM_CALL(SYS_pipe2, (long)descriptors));
    }
    return (int)CALL(SYS_pipe2, (long)descriptors);
}
