#include "engine/kernel/identity.h"

#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/kernel/call.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/process.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/timex.h>
#include <sys/utsname.h>
#include <time.h>

static bool was_read;

bool identity_was_read(void)
{
    return was_read;
}

static long tell_id(pid_t id)
{
    was_read |= run.phase != PHASE_OBSERVER && !run.is_booting && !call_current()->is_hidden;
    return id;
}

pid_t identity_parent_of(const struct process *process)
{
    return process->is_under_test    ? NODE_PROCESS_ID - 1
           : process->parent == NULL ? 1
                                     : process->parent->id;
}

static struct process *need_process(long id)
{
    struct process *process = (pid_t)id == 0 ? process_current() : process_find((pid_t)id);
    if (process == NULL) {
        call_fail(-ESRCH);
    }
    return process;
}

SYSCALL_GIVES(getpid, "", CALL_QUERY, tell_id(process_current()->id));
SYSCALL_GIVES(gettid, "", CALL_QUERY, tell_id(thread_current()->id));
SYSCALL_GIVES(getppid, "", CALL_QUERY, tell_id(identity_parent_of(process_current())));
SYSCALL_GIVES(getpgrp, "", CALL_QUERY, tell_id(process_current()->group));
SYSCALL_GIVES(getpgid, "", CALL_QUERY, tell_id(need_process(arguments[0])->group));
SYSCALL_GIVES(getsid, "", CALL_QUERY, tell_id(need_process(arguments[0])->session));
unsigned identity_thread_count(void)
{
    size_t count = 0;
    PROCESSES_EACH(process)
    {
        count += process->node == run.node ? MAX(process->threads.count, 1) : 0;
    }
    return (unsigned)count;
}

bool identity_group_exists(pid_t group, pid_t session)
{
    PROCESSES_EACH(process)
    {
        if (process->group == group && process->node == run.node &&
            (session == 0 || process->session == session)) {
            return true;
        }
    }
    return false;
}

SYSCALL(setpgid, "dd", CALL_ON_PATH)
{
    const struct process *self = process_current();
    struct process *process = need_process(arguments[0]);
    const pid_t group = (pid_t)arguments[1] == 0 ? process->id : (pid_t)arguments[1];
    if (group < 0 || (process != self && process->parent != self)) {
        return group < 0 ? -EINVAL : -ESRCH;
    }
    if (process != self && process->has_executed) {
        return -EACCES;
    }
    if (process->session == process->id || process->session != self->session ||
        (group != process->id && !identity_group_exists(group, self->session))) {
        return -EPERM;
    }
    process->group = group;
    return 0;
}

SYSCALL(setsid, "", CALL_ON_PATH)
{
    struct process *process = process_current();
    return identity_group_exists(process->id, 0)
               ? -EPERM
               : (process->session = process->group = process->id);
}

SYSCALL(uname, "", CALL_QUERY)
{
    struct utsname *names = USER_OUT(struct utsname, arguments[0]);
    *names = (struct utsname){.sysname = "Linux",
                              .release = IDENTITY_RELEASE,
                              .version = IDENTITY_VERSION,
                              .domainname = "(none)",
                              .machine = MACHINE_NAME};
    snprintf(names->nodename, sizeof names->nodename, "%s", run.node->name);
    return 0;
}

SYSCALL(sysinfo, "", CALL_QUERY)
{
    *USER_OUT(struct sysinfo, arguments[0]) =
        (struct sysinfo){.uptime = clocks_uptime() / BT_SECONDS(1),
                         .totalram = IDENTITY_MEMORY_PAGES,
                         .freeram = IDENTITY_FREE_PAGES,
                         .procs = (unsigned short)identity_thread_count(),
                         .mem_unit = PAGE_BYTES};
    return 0;
}

/* The clock is right, and only root could change it. */
SYSCALL(clock_adjtime, "", CALL_QUERY)
{
    struct timex *state = USER_OUT(struct timex, arguments[1]);
    if ((clockid_t)arguments[0] != CLOCK_REALTIME) {
        return -EOPNOTSUPP;
    }
    if (state->modes != 0 && state->modes != ADJ_OFFSET_SS_READ) {
        return -EPERM;
    }
    bt_time date = 0;
    clocks_read(CLOCK_REALTIME, &date);
    *state = (struct timex){.modes = state->modes,
                            .precision = 1,
                            .tick = BT_MS(10) / BT_US(1),
                            .time = {date / BT_SECONDS(1), date % BT_SECONDS(1) / BT_US(1)}};
    return TIME_OK;
}

SYSCALL_AS(adjtimex, "", CALL_QUERY, sys_clock_adjtime, CLOCK_REALTIME, arguments[0]);

SYSCALL(prlimit64, "", CALL_QUERY)
{
    struct process *process = need_process(arguments[0]);
    const struct rlimit *wanted = USER_IN_OR_NULL(struct rlimit, arguments[2]);
    if ((unsigned)arguments[1] >= RLIMIT_NLIMITS ||
        (wanted != NULL && wanted->rlim_cur > wanted->rlim_max)) {
        return -EINVAL;
    }
    struct rlimit *limit = &process->limits[(unsigned)arguments[1]];
    const struct rlimit before = *limit;
    if (wanted != NULL && (wanted->rlim_max > before.rlim_max || run.phase == PHASE_OBSERVER)) {
        return -EPERM;
    }
    *limit = wanted != NULL ? *wanted : before;
    if (arguments[3] != 0) {
        *USER_OUT(struct rlimit, arguments[3]) = before;
    }
    return 0;
}

SYSCALL_AS(getrlimit, "", CALL_QUERY, sys_prlimit64, 0, arguments[0], 0, arguments[1]);
SYSCALL_AS(setrlimit, "", CALL_PRIVATE, sys_prlimit64, 0, arguments[0], arguments[1]);
