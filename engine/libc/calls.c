#include "engine/libc/calls.h"

#include "engine/base/hash.h"
#include "engine/core/run.h"
#include "engine/core/story.h"
#include "engine/sandbox/heap.h"
#include "engine/sandbox/layout.h"
#include "engine/sandbox/machine.h"
#include "engine/sandbox/signals.h"

#include <assert.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PROCESS_ID = 4242
};

static _Noreturn void refuse(long number)
{
    run_error("%s made system call %ld, which would leave the simulation", run_actor_name(),
              number);
}

static long write_output(long descriptor, const char *bytes, size_t size)
{
    if (descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO) {
        return -EBADF;
    }
    if (run.phase != PHASE_ASIDE) {
        run_note(hash_bytes(bytes, size, 0));
        story_output(descriptor == STDOUT_FILENO ? EVENT_STDOUT : EVENT_STDERR, bytes, size);
    }
    return (long)size;
}

static long write_pieces(long descriptor, const struct iovec *pieces, long count)
{
    long total = 0;
    for (long at = 0; at < count && total >= 0; at++) {
        total += write_output(descriptor, pieces[at].iov_base, pieces[at].iov_len);
    }
    return total;
}

long calls_answer(long number, const long *arguments)
{
    switch (number) {
    case SYS_write:
        return write_output(arguments[0], (const char *)arguments[1], (size_t)arguments[2]);
    case SYS_writev:
        return write_pieces(arguments[0], (const struct iovec *)arguments[1], arguments[2]);
    case SYS_getpid:
    case SYS_gettid:
        return PROCESS_ID;
    case SYS_rt_sigprocmask:
    case SYS_munmap:
        return 0;
    case SYS_mmap:
        if ((arguments[3] & MAP_ANONYMOUS) == 0) {
            refuse(number);
        }
        return (long)heap_map((size_t)arguments[1]);
    case SYS_tgkill:
        signals_crash((int)arguments[2]);
    case SYS_exit:
    case SYS_exit_group:
        run_crash("the program exited with status %d before the test ended", (int)arguments[0]);
    default:
        refuse(number);
    }
}

STAND_IN void __assert_fail(const char *condition, const char *file, unsigned line,
                            const char *function)
{
    (void)function;
    run.site = site_of_line(file, line);
    run_fail(FAILURE_CHECK, "assert(%s) failed", condition);
}
