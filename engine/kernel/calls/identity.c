#include "engine/kernel/calls/identity.h"

#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/kernel/call.h"
#include "engine/kernel/process.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/platform/frame.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <asm/prctl.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/types.h>
#include <sys/utsname.h>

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

static pid_t parent_id(const struct process *process)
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
SYSCALL_GIVES(getppid, "", CALL_QUERY, tell_id(parent_id(process_current())));
SYSCALL_GIVES(getpgrp, "", CALL_QUERY, tell_id(process_current()->group));
SYSCALL_GIVES(getpgid, "", CALL_QUERY, tell_id(need_process(arguments[0])->group));
SYSCALL_GIVES(getsid, "", CALL_QUERY, tell_id(need_process(arguments[0])->session));
SYSCALL_GIVES(getuid, "", CALL_QUERY, NODE_USER_ID);
SYSCALL_GIVES(geteuid, "", CALL_QUERY, NODE_USER_ID);
SYSCALL_GIVES(getgid, "", CALL_QUERY, NODE_USER_ID);
SYSCALL_GIVES(getegid, "", CALL_QUERY, NODE_USER_ID);

static bool group_exists(pid_t group, pid_t session)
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
        (group != process->id && !group_exists(group, self->session))) {
        return -EPERM;
    }
    process->group = group;
    return 0;
}

SYSCALL(setsid, "", CALL_ON_PATH)
{
    struct process *process = process_current();
    return group_exists(process->id, 0) ? -EPERM
                                        : (process->session = process->group = process->id);
}

static long tell_users(const long *arguments)
{
    for (int at = 0; at < 3; at++) {
        *USER_OUT(uid_t, arguments[at]) = NODE_USER_ID;
    }
    return 0;
}

SYSCALL_ROW(SYS_getresuid, getresuid, "", CALL_QUERY, tell_users);
SYSCALL_ROW(SYS_getresgid, getresgid, "", CALL_QUERY, tell_users);

SYSCALL(uname, "", CALL_QUERY)
{
    struct utsname *names = USER_OUT(struct utsname, arguments[0]);
    *names = (struct utsname){
        .sysname = "Linux", .release = "6.1.0", .version = "backtick", .machine = MACHINE_NAME};
    snprintf(names->nodename, sizeof names->nodename, "%s", run.node->name);
    return 0;
}

SYSCALL(sysinfo, "", CALL_QUERY)
{
    *USER_OUT(struct sysinfo, arguments[0]) = (struct sysinfo){.uptime = run.now / BT_SECONDS(1),
                                                               .totalram = IDENTITY_MEMORY_PAGES,
                                                               .freeram = IDENTITY_MEMORY_PAGES / 2,
                                                               .procs = 1,
                                                               .mem_unit = PAGE_BYTES};
    return 0;
}

SYSCALL(sched_getaffinity, "", CALL_QUERY)
{
    const unsigned long processors = (1UL << IDENTITY_PROCESSOR_COUNT) - 1;
    if ((size_t)arguments[1] < sizeof processors) {
        return -EINVAL;
    }
    memcpy(user_writable(arguments[2], sizeof processors), &processors, sizeof processors);
    return sizeof processors;
}

SYSCALL_GIVES(sched_setaffinity, "", CALL_PRIVATE, 0);

SYSCALL(getcpu, "", CALL_QUERY)
{
    for (int at = 0; at < 2; at++) {
        if (arguments[at] != 0) {
            *USER_OUT(unsigned, arguments[at]) = 0;
        }
    }
    return 0;
}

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

SYSCALL(arch_prctl, "", CALL_PRIVATE | CALL_STAYS)
{
    if (arguments[0] == ARCH_SET_FS) {
        machine_set_thread_pointer(seat_current->thread_pointer = (void *)arguments[1]);
    } else if (arguments[0] == ARCH_GET_FS) {
        *USER_OUT(void *, arguments[1]) = seat_current->thread_pointer;
    } else {
        return -EINVAL;
    }
    return 0;
}

SYSCALL(prctl, "", CALL_PRIVATE | CALL_STAYS)
{
    struct thread *thread = thread_current();
    if (arguments[0] == PR_SET_NAME) {
        const size_t size = user_measure(arguments[1], sizeof thread->title - 1, PROT_READ);
        snprintf(thread->title, sizeof thread->title, "%.*s", (int)size,
                 USER_IN(char, arguments[1]));
    } else if (arguments[0] == PR_GET_NAME) {
        memcpy(user_writable(arguments[1], sizeof thread->title), thread->title,
               sizeof thread->title);
    } else {
        return -EINVAL;
    }
    return 0;
}
