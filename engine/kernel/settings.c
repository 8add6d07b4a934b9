#include "engine/kernel/settings.h"

#include "engine/base/list.h"
#include "engine/core/happens_before.h"
#include "engine/core/node.h"
#include "engine/kernel/call.h"
#include "engine/kernel/identity.h"
#include "engine/kernel/process.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/platform/arena.h"
#include "engine/platform/frame.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <asm/prctl.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/types.h>

enum {
    USUAL_TIMER_SLACK_NS = 50000,
    LAST_CAPABILITY = 40,
};

unsigned settings_processors(const struct settings *settings)
{
    return ((1U << IDENTITY_PROCESSOR_COUNT) - 1) & ~settings->barred_processors;
}

unsigned settings_processor(const struct settings *settings)
{
    return (unsigned)__builtin_ctz(settings_processors(settings));
}

struct settings settings_for_child(struct settings settings)
{
    settings.resets_on_fork = false;
    return settings;
}

struct thread *settings_first_thread(const struct process *process)
{
    struct list_link *link = process->threads.first;
    return link == NULL ? NULL : CONTAINER_OF(link, struct thread, link);
}

struct thread *settings_need_thread(long id)
{
    struct thread *thread = (pid_t)id == 0 ? thread_current() : process_find_thread((pid_t)id);
    if (thread == NULL) {
        call_fail(-ESRCH);
    }
    return thread;
}

void settings_set_title(struct thread *thread, const char *title, size_t size)
{
    memset(thread->title, 0, sizeof thread->title);
    memcpy(thread->title, title, strnlen(title, MIN(size, sizeof thread->title - 1)));
}

/* A child's wish for a signal at its parent's end, which the parent keeps. */
struct death_notice {
    struct process_resource resource;
    struct process *child;
    pid_t parent;
    int number;
};

static void send_notice(struct process_resource *resource)
{
    const struct death_notice *notice = CONTAINER_OF(resource, struct death_notice, resource);
    if (notice->number != 0 && !notice->child->has_ended) {
        siginfo_t info = {.si_signo = notice->number, .si_code = SI_USER};
        info.si_pid = notice->parent;
        info.si_uid = NODE_USER_ID;
        signal_send(notice->child, NULL, &info);
    }
}

static struct death_notice *own_notice(void)
{
    static struct death_notice never_sent;
    struct process *self = process_current();
    if (self->parent == NULL) {
        never_sent = never_sent.child == self ? never_sent : (struct death_notice){.child = self};
        return &never_sent;
    }
    LIST_EACH (link, &self->parent->resources) {
        struct process_resource *resource = CONTAINER_OF(link, struct process_resource, link);
        if (resource->release == send_notice &&
            CONTAINER_OF(resource, struct death_notice, resource)->child == self) {
            return CONTAINER_OF(resource, struct death_notice, resource);
        }
    }
    struct death_notice *notice = ARENA_NEW(struct death_notice);
    *notice = (struct death_notice){
        {.survives_exec = true, .release = send_notice}, self, .parent = self->parent->id};
    process_add_resource(self->parent, &notice->resource);
    return notice;
}

static long set_flag(bool *flag, bool value, bool is_valid)
{
    *flag = is_valid ? value : *flag;
    return is_valid ? 0 : -EINVAL;
}

static long change_setting(struct settings *settings, int option, unsigned long value)
{
    switch (option) {
    case PR_SET_DUMPABLE:
        return set_flag(&settings->is_undumpable, value == 0, value <= 1);
    case PR_GET_DUMPABLE:
        return !settings->is_undumpable;
    case PR_SET_KEEPCAPS:
        return set_flag(&settings->keeps_capabilities, value == 1, value <= 1);
    case PR_GET_KEEPCAPS:
        return settings->keeps_capabilities;
    case PR_SET_NO_NEW_PRIVS:
        return set_flag(&settings->gains_no_privileges, true, value == 1);
    case PR_GET_NO_NEW_PRIVS:
        return settings->gains_no_privileges;
    case PR_SET_THP_DISABLE:
        return set_flag(&settings->shuns_huge_pages, value != 0, true);
    case PR_GET_THP_DISABLE:
        return settings->shuns_huge_pages;
    case PR_SET_TIMERSLACK:
        settings->timer_slack_ns = value <= LONG_MAX ? value : 0;
        return 0;
    case PR_GET_TIMERSLACK:
        return settings->timer_slack_ns != 0 ? (long)settings->timer_slack_ns
                                             : USUAL_TIMER_SLACK_NS;
    case PR_CAPBSET_READ:
        return value <= LAST_CAPABILITY ? 1 : -EINVAL;
    case PR_CAPBSET_DROP:
    case PR_SET_SECUREBITS:
    case PR_SET_MM:
        return -EPERM;
    case PR_GET_SECUREBITS:
    case PR_GET_SECCOMP:
    case PR_SET_PTRACER:
        return 0;
    default:
        /* As from a kernel that was built without it. */
        return -EINVAL;
    }
}

SYSCALL(prctl, "", CALL_PRIVATE | CALL_STAYS)
{
    struct thread *thread = thread_current();
    switch ((int)arguments[0]) {
    case PR_SET_NAME:
        settings_set_title(thread, USER_IN(char, arguments[1]),
                           user_measure(arguments[1], sizeof thread->title, PROT_READ));
        return 0;
    case PR_GET_NAME:
        memcpy(user_writable(arguments[1], sizeof thread->title), thread->title,
               sizeof thread->title);
        return 0;
    case PR_SET_PDEATHSIG:
        if ((unsigned long)arguments[1] >= NSIG) {
            return -EINVAL;
        }
        own_notice()->number = (int)arguments[1];
        return 0;
    case PR_GET_PDEATHSIG:
        *USER_OUT(int, arguments[1]) = own_notice()->number;
        return 0;
    case PR_GET_TID_ADDRESS:
        *USER_OUT(long, arguments[1]) = thread->clear_id;
        return 0;
    default:
        return change_setting(&thread->settings, (int)arguments[0], (unsigned long)arguments[1]);
    }
}

SYSCALL(arch_prctl, "", CALL_PRIVATE | CALL_STAYS)
{
    if (arguments[0] == ARCH_SET_FS) {
        if ((uintptr_t)arguments[1] >= ADDRESS_SPACE_BYTES) {
            return -EPERM;
        }
        machine_set_thread_pointer(seat_current->thread_pointer = (void *)arguments[1]);
    } else if (arguments[0] == ARCH_GET_FS) {
        *USER_OUT(void *, arguments[1]) = seat_current->thread_pointer;
    } else {
        return -EINVAL;
    }
    return 0;
}

SYSCALL(personality, "", CALL_PRIVATE | CALL_STAYS)
{
    struct settings *settings = &thread_current()->settings;
    const unsigned before = settings->personality;
    settings->personality = (unsigned)arguments[0] == UINT_MAX ? before : (unsigned)arguments[0];
    return before;
}

SYSCALL(get_robust_list, "", CALL_QUERY | CALL_STAYS)
{
    const struct thread *thread = settings_need_thread(arguments[0]);
    *USER_OUT(size_t, arguments[2]) = sizeof(struct robust_list_head);
    *USER_OUT(long, arguments[1]) = thread->robust_list;
    return 0;
}

SYSCALL(membarrier, "x", CALL_ON_PATH | CALL_BOOTS)
{
    enum {
        KNOWN = MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_GLOBAL_EXPEDITED |
                MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED | MEMBARRIER_CMD_PRIVATE_EXPEDITED |
                MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED |
                MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE |
                MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE
    };
    const unsigned command = (unsigned)arguments[0];
    if ((unsigned)arguments[1] != 0 || (command & ~(unsigned)KNOWN) != 0 ||
        (command & (command - 1)) != 0) {
        return -EINVAL;
    }
    if ((command &
         (MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_GLOBAL_EXPEDITED |
          MEMBARRIER_CMD_PRIVATE_EXPEDITED | MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE)) != 0) {
        happens_before_fence_everyone();
    }
    return command == MEMBARRIER_CMD_QUERY ? KNOWN : 0;
}
