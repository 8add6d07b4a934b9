#include "engine/kernel/syscall.h"

#include "engine/base/array.h"
#include "engine/core/run.h"
#include "engine/kernel/refusal.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/memory/sanitizer.h"
#include "engine/platform/gate.h"

#include <errno.h>

static const struct syscall_entry {
    syscall_handler *handler;
    /* Only an interposer may make it, since a trapped call cannot give up its task's turn. */
    bool blocks;
} table[] = {
    [SYS_clock_gettime] = {clocks_gettime, false},
    [SYS_clock_getres] = {clocks_getres, false},
    [SYS_gettimeofday] = {clocks_gettimeofday, false},
    [SYS_times] = {clocks_times, false},
    [SYS_getrusage] = {clocks_getrusage, false},

    [SYS_nanosleep] = {sleeps_nanosleep, true},
    [SYS_clock_nanosleep] = {sleeps_clock_nanosleep, true},
    [SYS_ppoll] = {sleeps_ppoll, true},
    [SYS_pselect6] = {sleeps_pselect, true},
    [SYS_sched_yield] = {sleeps_yield, true},

    [SYS_getrandom] = {entropy_getrandom, false},

    [SYS_close] = {descriptors_close, false},
    [SYS_dup] = {descriptors_dup, false},
    [SYS_dup3] = {descriptors_dup3, false},
    [SYS_fstat] = {descriptors_fstat, false},
    [SYS_fcntl] = {descriptors_fcntl, false},

    [SYS_read] = {files_read, false},
    [SYS_readv] = {files_readv, false},
    [SYS_pread64] = {files_pread, false},
    [SYS_preadv] = {files_preadv, false},
    [SYS_write] = {files_write, false},
    [SYS_writev] = {files_writev, false},
    [SYS_pwrite64] = {files_pwrite, false},
    [SYS_pwritev] = {files_pwritev, false},
    [SYS_lseek] = {files_lseek, false},
    [SYS_ioctl] = {files_ioctl, false},
    [SYS_fsync] = {files_fsync, false},
    [SYS_fdatasync] = {files_fdatasync, false},
    [SYS_sync] = {files_sync, false},
    [SYS_syncfs] = {files_syncfs, false},
    [SYS_sync_file_range] = {files_advise, false},
    [SYS_fadvise64] = {files_advise, false},
    [SYS_readahead] = {files_advise, false},
    [SYS_ftruncate] = {files_ftruncate, false},
    [SYS_fallocate] = {files_fallocate, false},
    [SYS_flock] = {files_flock, false},
    [SYS_getdents64] = {files_getdents, false},

    [SYS_openat] = {paths_openat, false},
    [SYS_newfstatat] = {paths_fstatat, false},
    [SYS_statx] = {paths_statx, false},
    [SYS_faccessat] = {paths_faccessat, false},
    [SYS_faccessat2] = {paths_faccessat2, false},
    [SYS_readlinkat] = {paths_readlinkat, false},
    [SYS_truncate] = {paths_truncate, false},
    [SYS_fchmod] = {paths_fchmod, false},
    [SYS_fchmodat] = {paths_fchmodat, false},
    [SYS_fchown] = {paths_fchown, false},
    [SYS_fchownat] = {paths_fchownat, false},
    [SYS_utimensat] = {paths_utimensat, false},
    [SYS_statfs] = {paths_statfs, false},
    [SYS_fstatfs] = {paths_fstatfs, false},
    [SYS_getcwd] = {paths_getcwd, false},
    [SYS_chdir] = {paths_chdir, false},
    [SYS_fchdir] = {paths_fchdir, false},
    [SYS_umask] = {paths_umask, false},

    [SYS_mkdirat] = {tree_mkdirat, false},
    [SYS_symlinkat] = {tree_symlinkat, false},
    [SYS_linkat] = {tree_linkat, false},
    [SYS_unlinkat] = {tree_unlinkat, false},
    [SYS_renameat] = {tree_renameat, false},
    [SYS_renameat2] = {tree_renameat2, false},

    [SYS_getpid] = {identity_process, false},
    [SYS_gettid] = {identity_thread, false},
    [SYS_getpgid] = {identity_process, false},
    [SYS_getsid] = {identity_process, false},
    [SYS_getppid] = {identity_parent, false},
    [SYS_getuid] = {identity_user, false},
    [SYS_geteuid] = {identity_user, false},
    [SYS_getgid] = {identity_user, false},
    [SYS_getegid] = {identity_user, false},
    [SYS_getresuid] = {identity_users, false},
    [SYS_getresgid] = {identity_users, false},
    [SYS_uname] = {identity_uname, false},
    [SYS_sysinfo] = {identity_sysinfo, false},
    [SYS_sched_getaffinity] = {identity_affinity, false},
    [SYS_getcpu] = {identity_getcpu, false},
    [SYS_prlimit64] = {identity_prlimit, false},

    [SYS_mmap] = {files_mmap, false},
    [SYS_munmap] = {mappings_munmap, false},
    [SYS_mremap] = {mappings_mremap, false},
    [SYS_mprotect] = {mappings_mprotect, false},
    [SYS_madvise] = {mappings_madvise, false},

    [SYS_rt_sigaction] = {process_sigaction, false},
    [SYS_rt_sigprocmask] = {process_sigprocmask, false},
    [SYS_sigaltstack] = {process_sigaltstack, false},
    [SYS_kill] = {process_kill, false},
    [SYS_tkill] = {process_tkill, false},
    [SYS_tgkill] = {process_tgkill, false},
    [SYS_exit] = {process_exit, false},
    [SYS_exit_group] = {process_exit, false},
    [SYS_futex] = {process_futex, false},

#ifdef SYS_open /* Newer processors lack these older forms. */
    [SYS_open] = {paths_open, false},
    [SYS_creat] = {paths_creat, false},
    [SYS_stat] = {paths_stat, false},
    [SYS_lstat] = {paths_lstat, false},
    [SYS_access] = {paths_access, false},
    [SYS_readlink] = {paths_readlink, false},
    [SYS_chmod] = {paths_chmod, false},
    [SYS_chown] = {paths_chown, false},
    [SYS_lchown] = {paths_lchown, false},
    [SYS_mkdir] = {tree_mkdir, false},
    [SYS_symlink] = {tree_symlink, false},
    [SYS_link] = {tree_link, false},
    [SYS_unlink] = {tree_unlink, false},
    [SYS_rmdir] = {tree_rmdir, false},
    [SYS_rename] = {tree_rename, false},
    [SYS_dup2] = {descriptors_dup2, false},
    [SYS_time] = {clocks_time, false},
    [SYS_getpgrp] = {identity_process, false},
#endif
};

static struct system_request serving;

void syscall_refuse(void)
{
    refusal_end_run(&serving, NULL);
}

void syscall_refuse_with(const char *advice)
{
    refusal_end_run(&serving, advice);
}

void syscall_need_interposer(void)
{
    if (serving.address != NULL) {
        syscall_refuse_with(
            "a raw system call cannot wait in virtual time, so call libc's function");
    }
}

static long serve(bt_site site, struct system_request request)
{
    serving = request;
    const struct syscall_entry *entry =
        (size_t)request.number < ARRAY_LENGTH(table) ? &table[request.number] : NULL;
    if (entry == NULL || entry->handler == NULL) {
        syscall_refuse();
    }
    if (entry->blocks) {
        syscall_need_interposer();
    }
    const bt_site outer = run.site;
    run.site = site;
    const long result = entry->handler(request.arguments);
    run.site = outer;
    return result;
}

long syscall_handle(long number, const long *arguments, const void *address)
{
    return serve(SITE_NONE, (struct system_request){number, arguments, address});
}

long syscall_result(long result)
{
    if (result < 0) {
        errno = (int)-result;
        return -1;
    }
    return result;
}

long syscall_make(bt_site site, long number, const long *arguments)
{
    /* An interposer comes in front of ASan's own check of the buffer. */
    const bool fills = number == SYS_read || number == SYS_pread64;
    if (sanitizer_checks_addresses() && (fills || number == SYS_write || number == SYS_pwrite64)) {
        sanitizer_check((const void *)arguments[1], (size_t)arguments[2], fills);
    }
    return syscall_result(gate_is_closed()
                              ? serve(site, (struct system_request){number, arguments, NULL})
                              : system_call_with(number, arguments));
}
