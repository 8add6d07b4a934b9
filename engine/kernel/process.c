/* Signals and the ways to end. A run's handlers and mask are only remembered, so that the program
 * cannot take away the signals that the sandbox is built on. */
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/kernel/program.h"
#include "engine/kernel/syscall.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/platform/region.h"

#include <assert.h>
#include <errno.h>
#include <linux/futex.h>

/* As the kernel takes it. */
struct action {
    void (*handler)(int);
    unsigned long rest[3];
};

static RARELY_WRITTEN struct action actions[NSIG];
static uint64_t blocked;

static uint64_t bit_of(int number)
{
    return UINT64_C(1) << (number - 1);
}

long process_sigaction(const long *arguments)
{
    const int number = (int)arguments[0];
    const struct action *wanted = (const struct action *)arguments[1];
    if (number < 1 || number >= NSIG ||
        (wanted != NULL && (number == SIGKILL || number == SIGSTOP))) {
        return -EINVAL;
    }
    const struct action before = actions[number];
    if (wanted != NULL) {
        actions[number] = *wanted;
    }
    if (arguments[2] != 0) {
        *(struct action *)arguments[2] = before;
    }
    return 0;
}

long process_sigprocmask(const long *arguments)
{
    const int how = (int)arguments[0];
    const uint64_t before = blocked;
    if (arguments[1] != 0) {
        if (how != SIG_BLOCK && how != SIG_UNBLOCK && how != SIG_SETMASK) {
            return -EINVAL;
        }
        const uint64_t given = *(const uint64_t *)arguments[1];
        blocked = how == SIG_BLOCK ? before | given : how == SIG_UNBLOCK ? before & ~given : given;
        blocked &= ~(bit_of(SIGKILL) | bit_of(SIGSTOP));
    }
    if (arguments[2] != 0) {
        *(uint64_t *)arguments[2] = before;
    }
    return 0;
}

long process_sigaltstack(const long *arguments)
{
    if (arguments[1] != 0) {
        *(stack_t *)arguments[1] = (stack_t){.ss_flags = SS_DISABLE};
    }
    return 0;
}

long process_kill(const long *arguments)
{
    const int number = (int)arguments[1];
    if ((pid_t)arguments[0] != NODE_PROCESS_ID) {
        syscall_refuse();
    }
    if (number < 1 || number >= NSIG) {
        return number == 0 ? 0 : -EINVAL;
    }
    const uint64_t harmless = bit_of(SIGCHLD) | bit_of(SIGCONT) | bit_of(SIGURG) | bit_of(SIGWINCH);
    const uint64_t stops = bit_of(SIGSTOP) | bit_of(SIGTSTP) | bit_of(SIGTTIN) | bit_of(SIGTTOU);
    void (*const handler)(int) = actions[number].handler;
    /* abort() ends a process whatever its handler. */
    if (number != SIGABRT) {
        if (handler == SIG_IGN || (handler == SIG_DFL && (harmless & bit_of(number)) != 0)) {
            return 0;
        }
        if (handler != SIG_DFL || ((blocked | stops) & bit_of(number)) != 0) {
            syscall_refuse();
        }
    }
    run_crash_by_signal(number);
}

long process_tkill(const long *arguments)
{
    const bool is_own = (pid_t)arguments[0] == identity_thread(NULL);
    return process_kill((const long[]){is_own ? NODE_PROCESS_ID : arguments[0], arguments[1]});
}

long process_tgkill(const long *arguments)
{
    return process_tkill(arguments + 1);
}

long process_exit(const long *arguments)
{
    program_exit((int)arguments[0]);
}

/* libc wakes waiters after pthread_once and the like. There are none. */
long process_futex(const long *arguments)
{
    const int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    if (operation != FUTEX_WAKE && operation != FUTEX_WAKE_BITSET) {
        syscall_refuse();
    }
    return 0;
}

INTERPOSER void __assert_fail(const char *condition, const char *file, unsigned line,
                              const char *function)
{
    (void)function;
    run_fail(site_of_line(file, line), FAILURE_CHECK, "assert(%s) failed", condition);
}
