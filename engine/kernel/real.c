#include "engine/kernel/real.h"

#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/core/tally.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/spinner.h"
#include "engine/kernel/user.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/models/disk/fixture.h"
#include "engine/platform/frame.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"
#include "engine/protocol/record.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

enum {
    /* Lower numbers are left to simulated descriptors. */
    FIRST_REAL = 512,
    BUFFER_BYTES_MAX = 1 << 30,
};

static PERSISTENT struct {
    bool was_used; /* in this run */
    bool has_made_room, is_everything;
    long creation_mask;
} real;

bool real_was_used(void)
{
    return real.was_used;
}

static bool is_open(long number)
{
    return SYSTEM_CALL(SYS_fcntl, number, F_GETFD) >= 0;
}

bool real_has_descriptor(long number)
{
    return real.is_everything ||
           (real.was_used && (int)number >= FIRST_REAL && (int)number < IMAGE_FIRST_DESCRIPTOR &&
            descriptors_find(number) == NULL && is_open(number));
}

bool real_is_everything(void)
{
    return real.is_everything;
}

void real_begin(void)
{
    if (!real.has_made_room) {
        real.has_made_room = true;
        real.creation_mask = SYSTEM_CALL(SYS_umask, 0);
        SYSTEM_CALL(SYS_umask, real.creation_mask);
        for (long number = 0; number < FIRST_REAL; number++) {
            if (!is_open(number)) {
                SYSTEM_CALL(SYS_dup3, STDIN_FILENO, number, O_CLOEXEC);
            }
        }
    }
    real.was_used = run.is_allowed = true;
    machine_trap_cycle_counter(false);
    spinner_stop_timer();
}

void real_end(void)
{
    run.is_allowed = false;
    machine_trap_cycle_counter(true);
    if (run.has_threads) {
        spinner_start_timer();
    }
}

void real_end_run(void)
{
    if (real.was_used) {
        real.was_used = run.is_allowed = false;
        machine_trap_cycle_counter(true);
        SYSTEM_CALL(SYS_close_range, FIRST_REAL, IMAGE_FIRST_DESCRIPTOR - 1);
        SYSTEM_CALL(SYS_chdir, (long)fixture_real_folder());
        SYSTEM_CALL(SYS_umask, real.creation_mask);
    }
}

void real_call_function(void (*function)(void))
{
    real.is_everything = run.is_allowed = true;
    function();
    real.is_everything = run.is_allowed = false;
}

long real_fork(void)
{
    const long id = SYSTEM_CALL(SYS_clone, SIGCHLD);
    if (id == 0) {
        /* It shares the channel, and must leave that alone. */
        real.is_everything = run.is_copy = run.is_allowed = emit_is_muted = true;
        run.phase = PHASE_ATOMIC;
        machine_trap_cycle_counter(false);
        system_trap_calls();
    }
    return id;
}

bool real_takes(const struct syscall *row, const struct call *call)
{
    const bool exits = call->number == SYS_exit || call->number == SYS_exit_group;
    if (row != NULL && (row->flags & CALL_STAYS) != 0) {
        return exits && run.is_copy;
    }
    const bool names_descriptor =
        row != NULL && (row->shown[0] == 'f' || call->number == SYS_close ||
                        call->number == SYS_fstat || call->number == SYS_newfstatat);
    return real.is_everything ||
           !(call->is_hidden || (names_descriptor && descriptors_find(call->arguments[0]) != NULL));
}

/* The real kernel's writes to a protected page do not fault; they fail. */
static void admit(long start, size_t size)
{
    size = space_measure(seat_current->space, (uintptr_t)start, size, PROT_WRITE);
    for (uintptr_t page = page_of((uintptr_t)start); size > 0 && page < (uintptr_t)start + size;
         page += PAGE_BYTES) {
        space_admit(page);
    }
}

static void admit_pieces(const struct iovec *pieces, size_t count)
{
    for (size_t at = 0; at < MIN(count, IOV_MAX); at++) {
        admit((long)USER_IN(struct iovec, (long)&pieces[at])->iov_base, pieces[at].iov_len);
    }
}

/* Any argument may be a buffer, and the next its size. */
static void admit_buffers(const struct call *call)
{
    const long *arguments = call->arguments;
    for (int at = 0; at < SYSTEM_ARGUMENT_COUNT; at++) {
        const size_t size = at + 1 < SYSTEM_ARGUMENT_COUNT ? (size_t)arguments[at + 1] : 0;
        admit(arguments[at], size > PAGE_BYTES && size <= BUFFER_BYTES_MAX ? size : PAGE_BYTES);
    }
    if (call->number == SYS_readv || call->number == SYS_preadv || call->number == SYS_preadv2) {
        admit_pieces((const struct iovec *)arguments[1], (size_t)arguments[2]);
    } else if (call->number == SYS_recvmsg) {
        const struct msghdr *message = USER_IN(struct msghdr, arguments[1]);
        admit_pieces(message->msg_iov, message->msg_iovlen);
        admit((long)message->msg_name, message->msg_namelen);
        admit((long)message->msg_control, message->msg_controllen);
    }
}

/* Whatever was asked for, the child gets memory of its own, since the worker's is in it too. */
static long start_process(struct call *call)
{
    struct clone_args request = {0};
    if (call->number == SYS_clone3) {
        memcpy(&request, user_readable(call->arguments[0], CLONE_ARGS_SIZE_VER0),
               CLONE_ARGS_SIZE_VER0);
    } else if (call->number == SYS_clone) {
        request = (struct clone_args){.flags = (uint64_t)call->arguments[0],
                                      .stack = (uint64_t)call->arguments[1]};
    }
    if ((request.flags & CLONE_THREAD) != 0) {
        run_error_at(SITE_NONE,
                     "%s created a thread inside bt_allow, where no thread can be simulated",
                     run_actor_name());
    }
    const long id = real_fork();
    if (id == 0 && request.stack != 0) {
        call->frame->registers[REG_RSP] = (greg_t)(request.stack + request.stack_size);
    }
    return id;
}

long real_call(struct call *call)
{
    const long number = call->number;
    if (number == SYS_clone || number == SYS_clone3 || number == SYS_fork || number == SYS_vfork) {
        return start_process(call);
    }
    if ((number == SYS_execve || number == SYS_execveat) && !run.is_copy) {
        run_error_at(SITE_NONE, "%s called exec inside bt_allow, which would replace the simulator",
                     run_actor_name());
    }
    /* The real system would give the worker's file. */

    long *path = &call->arguments[number == SYS_openat];
    if ((number == SYS_open || number == SYS_openat) &&
        strcmp(user_string(*path, PATH_MAX, -ENAMETOOLONG), "/proc/self/exe") == 0) {
        *path = (long)space_real_executable(seat_current->space);
    }
    admit_buffers(call);
    return system_call_with(number, call->arguments);
}

/* The token is the phase to go back to, or PHASE_OUTSIDE if there is nothing to undo. */
int bt_allow_begin_at(bt_site site, const char *reason)
{
    if (run.is_allowed) {
        return PHASE_OUTSIDE;
    }
    if (!run.is_booting) {
        RUN_ENTER(site, PHASE_PROPERTY);
        RUN_NEED_NAME(reason);
        tally_add(TALLY_ALLOW, scratch_format("%s: %s", site_text(site), reason));
        tally_add(TALLY_CAVEAT, "bt_allow unobserved");
        EMIT_NOTE("reach the real system: %s", reason);
    }
    real_begin();
    return run.is_booting ? PHASE_PREDICATE : (int)run_narrow(PHASE_ATOMIC);
}

void bt_allow_end(const int *token)
{
    if (*token != PHASE_OUTSIDE) {
        run.phase = run.is_booting ? PHASE_OUTSIDE : (enum phase) * token;
        real_end();
    }
}
