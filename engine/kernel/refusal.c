/* What becomes of a system call that is not simulated. */
#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char *const names[] = {
#include "call_names.inc"
};

#define LACKING(name) [SYS_##name] = ENOSYS
#define DENIED(name) [SYS_##name] = EPERM

/* Linux may be built without the calls that are lacking, or has dropped them, so programs that use
 * them have another way. The others it denies to an ordinary user. */
static const unsigned char errors[] = {
    LACKING(io_setup),
    LACKING(io_destroy),
    LACKING(io_submit),
    LACKING(io_cancel),
    LACKING(io_getevents),
    LACKING(io_pgetevents),
    LACKING(userfaultfd),
    LACKING(perf_event_open),
    LACKING(bpf),
    LACKING(seccomp),
    LACKING(mbind),
    LACKING(get_mempolicy),
    LACKING(set_mempolicy),
    LACKING(move_pages),
    LACKING(migrate_pages),
    LACKING(pkey_alloc),
    LACKING(pkey_free),
    LACKING(pkey_mprotect),
    LACKING(process_vm_readv),
    LACKING(process_vm_writev),
    LACKING(kcmp),
    LACKING(inotify_init),
    LACKING(inotify_init1),
    LACKING(inotify_add_watch),
    LACKING(inotify_rm_watch),
    LACKING(fanotify_init),
    LACKING(fanotify_mark),
    LACKING(name_to_handle_at),
    LACKING(open_by_handle_at),
    LACKING(keyctl),
    LACKING(add_key),
    LACKING(request_key),
    LACKING(quotactl),
    LACKING(modify_ldt),
    LACKING(set_thread_area),
    LACKING(get_thread_area),
    LACKING(uselib),
    LACKING(ustat),
    LACKING(sysfs),
    LACKING(_sysctl),
    LACKING(lookup_dcookie),
    LACKING(nfsservctl),
    LACKING(create_module),
    LACKING(query_module),
    LACKING(get_kernel_syms),
    LACKING(getpmsg),
    LACKING(putpmsg),
    LACKING(afs_syscall),
    LACKING(tuxcall),
    LACKING(security),
    LACKING(vserver),
    LACKING(epoll_ctl_old),
    LACKING(epoll_wait_old),
    LACKING(tee),

    DENIED(chroot),
    DENIED(pivot_root),
    DENIED(mount),
    DENIED(umount2),
    DENIED(swapon),
    DENIED(swapoff),
    DENIED(reboot),
    DENIED(acct),
    DENIED(sethostname),
    DENIED(setdomainname),
    DENIED(settimeofday),
    DENIED(clock_settime),
    DENIED(iopl),
    DENIED(ioperm),
    DENIED(vhangup),
    DENIED(syslog),
    DENIED(init_module),
    DENIED(finit_module),
    DENIED(delete_module),
    DENIED(kexec_load),
    DENIED(kexec_file_load),
    DENIED(setns),
    DENIED(unshare),
};

enum {
    /* Those since Linux 5.1 come after this. A program that uses one expects kernels that lack it.
     */
    FIRST_RECENT_CALL = SYS_rseq + 1
};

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
    const struct call *call = call_current();
    const char *name = name_of(call->number);
    const long error = name == NULL || call->number >= FIRST_RECENT_CALL ? ENOSYS
                       : (size_t)call->number < ARRAY_LENGTH(errors)     ? errors[call->number]
                                                                         : 0;
    if (error == 0) {
        call_refuse(NULL);
    }
    if (emit_is_on() && name != NULL && run.phase >= PHASE_ATOMIC && !call->is_hidden) {
        call_note(&(struct syscall){.name = name, .shown = ""}, call->arguments, -error);
        /* libc itself tries the recent ones, and always has another way. */
        run.lacked_call =
            error == ENOSYS && call->number < FIRST_RECENT_CALL ? name : run.lacked_call;
    }
    return -error;
}

/* Every thread makes this one, so it should not take a search. */
SYSCALL_GIVES(rseq, "", CALL_QUERY | CALL_STAYS, -ENOSYS);
