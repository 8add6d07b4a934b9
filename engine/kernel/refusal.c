/* What becomes of a system call that is not simulated. */
#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/kernel/call.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static const char *const names[] = {
#include "call_names.inc"
};

/* Linux may be built without these, or is known to lack them on older releases, so programs that
 * use them have another way. The pattern is fnmatch's, extended. */
static const char optional_calls[] =
    "@(rseq|statx|openat2|io_uring_*|io_setup|pidfd_*|membarrier|futex_*|fchmodat2|copy_file_range|"
    "userfaultfd|perf_event_open|bpf|seccomp|landlock_*|mbind|?et_mempolicy*|m*_pages|pkey_*|"
    "process_*|inotify_init*|fanotify_init|name_to_handle_at|memfd_secret|kcmp|cachestat|"
    "map_shadow_stack|mseal|statmount|listmount|keyctl|add_key|request_key)";

static const char *name_of(long number)
{
    return (size_t)number < ARRAY_LENGTH(names) ? names[number] : NULL;
}

void call_refuse(const char *advice)
{
    call_end_boot();
    const struct call *call = call_current();
    const char *name = name_of(call->number);
    const bool is_at = fnmatch("@(*at|*at2)", name, FNM_EXTMATCH) == 0 &&
                       fnmatch("@(creat|*stat|shmat)", name, FNM_EXTMATCH) != 0;
    const long path = is_at                      ? call->arguments[1]
                      : call->number == SYS_open ? call->arguments[0]
                                                 : 0;
    const char *remedy =
        channel->is_exec != 0
            ? ""
            : "; if the run cannot depend on its result, wrap the statement in bt_allow";
    run_error_at(SITE_NONE, "%s called %s, which would leave the simulation%s%s%s",
                 run_actor_name(),
                 user_measure(path, 1, PROT_READ) == 0
                     ? name
                     : scratch_format("%s on \"%s\"", name, (const char *)path),
                 advice == NULL ? "" : ": ", advice == NULL ? "" : advice, remedy);
}

long call_answer_unknown(void)
{
    const char *name = name_of(call_current()->number);
    if (name == NULL || fnmatch(optional_calls, name, FNM_EXTMATCH) == 0) {
        return -ENOSYS;
    }
    call_refuse(NULL);
}

/* Every thread makes this one, so it should not take a search. */
SYSCALL_GIVES(rseq, "", CALL_QUERY | CALL_STAYS, -ENOSYS);
