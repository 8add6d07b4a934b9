/* The simulated system calls. A handler's name begins with its file's name. */
#pragma once

/* Takes the call's arguments and returns its result, or a negative errno. It may decide and may end
 * the run, and in PHASE_OBSERVER it must leave the run as it was. A trapped call runs in a signal
 * handler, and cannot wait: a handler that only sometimes waits calls syscall_need_interposer
 * first. */
typedef long syscall_handler(const long *arguments);

/* X(the call, its handler, whether it always waits and so must come from an interposer) */
/* clang-format off */
#define SYSCALLS(X) \
    X(clock_gettime, clocks_gettime, false) \
    X(clock_getres, clocks_getres, false) \
    X(gettimeofday, clocks_gettimeofday, false) \
    X(times, clocks_times, false) \
    X(getrusage, clocks_getrusage, false) \
    X(nanosleep, sleeps_nanosleep, true) \
    X(clock_nanosleep, sleeps_clock_nanosleep, true) \
    X(ppoll, sleeps_ppoll, true) \
    X(pselect6, sleeps_pselect, true) \
    X(sched_yield, sleeps_yield, true) \
    X(getrandom, entropy_getrandom, false) \
    X(close, descriptors_close, false) \
    X(dup, descriptors_dup, false) \
    X(dup3, descriptors_dup3, false) \
    X(fstat, descriptors_fstat, false) \
    X(fcntl, descriptors_fcntl, false) \
    X(read, files_read, false) \
    X(readv, files_readv, false) \
    X(pread64, files_pread, false) \
    X(preadv, files_preadv, false) \
    X(write, files_write, false) \
    X(writev, files_writev, false) \
    X(pwrite64, files_pwrite, false) \
    X(pwritev, files_pwritev, false) \
    X(lseek, files_lseek, false) \
    X(ioctl, files_ioctl, false) \
    X(fsync, files_fsync, false) \
    X(fdatasync, files_fdatasync, false) \
    X(sync, files_sync, false) \
    X(syncfs, files_syncfs, false) \
    X(sync_file_range, files_advise, false) \
    X(fadvise64, files_advise, false) \
    X(readahead, files_advise, false) \
    X(ftruncate, files_ftruncate, false) \
    X(fallocate, files_fallocate, false) \
    X(flock, files_flock, false) \
    X(getdents64, files_getdents, false) \
    X(openat, paths_openat, false) \
    X(newfstatat, paths_fstatat, false) \
    X(statx, paths_statx, false) \
    X(faccessat, paths_faccessat, false) \
    X(faccessat2, paths_faccessat2, false) \
    X(readlinkat, paths_readlinkat, false) \
    X(truncate, paths_truncate, false) \
    X(fchmod, paths_fchmod, false) \
    X(fchmodat, paths_fchmodat, false) \
    X(fchown, paths_fchown, false) \
    X(fchownat, paths_fchownat, false) \
    X(utimensat, paths_utimensat, false) \
    X(statfs, paths_statfs, false) \
    X(fstatfs, paths_fstatfs, false) \
    X(getcwd, paths_getcwd, false) \
    X(chdir, paths_chdir, false) \
    X(fchdir, paths_fchdir, false) \
    X(umask, paths_umask, false) \
    X(mkdirat, tree_mkdirat, false) \
    X(symlinkat, tree_symlinkat, false) \
    X(linkat, tree_linkat, false) \
    X(unlinkat, tree_unlinkat, false) \
    X(renameat, tree_renameat, false) \
    X(renameat2, tree_renameat2, false) \
    X(getpid, identity_process, false) \
    X(gettid, identity_thread, false) \
    X(getpgid, identity_process, false) \
    X(getsid, identity_process, false) \
    X(getppid, identity_parent, false) \
    X(getuid, identity_user, false) \
    X(geteuid, identity_user, false) \
    X(getgid, identity_user, false) \
    X(getegid, identity_user, false) \
    X(getresuid, identity_users, false) \
    X(getresgid, identity_users, false) \
    X(uname, identity_uname, false) \
    X(sysinfo, identity_sysinfo, false) \
    X(sched_getaffinity, identity_affinity, false) \
    X(getcpu, identity_getcpu, false) \
    X(prlimit64, identity_prlimit, false) \
    X(mmap, files_mmap, false) \
    X(munmap, mappings_munmap, false) \
    X(mremap, mappings_mremap, false) \
    X(mprotect, mappings_mprotect, false) \
    X(madvise, mappings_madvise, false) \
    X(rt_sigaction, process_sigaction, false) \
    X(rt_sigprocmask, process_sigprocmask, false) \
    X(sigaltstack, process_sigaltstack, false) \
    X(kill, process_kill, false) \
    X(tkill, process_tkill, false) \
    X(tgkill, process_tgkill, false) \
    X(exit, process_exit, false) \
    X(exit_group, process_exit, false) \
    X(futex, process_futex, false) \
    X(open, paths_open, false) \
    X(creat, paths_creat, false) \
    X(stat, paths_stat, false) \
    X(lstat, paths_lstat, false) \
    X(access, paths_access, false) \
    X(readlink, paths_readlink, false) \
    X(chmod, paths_chmod, false) \
    X(chown, paths_chown, false) \
    X(lchown, paths_lchown, false) \
    X(mkdir, tree_mkdir, false) \
    X(symlink, tree_symlink, false) \
    X(link, tree_link, false) \
    X(unlink, tree_unlink, false) \
    X(rmdir, tree_rmdir, false) \
    X(rename, tree_rename, false) \
    X(dup2, descriptors_dup2, false) \
    X(time, clocks_time, false) \
    X(getpgrp, identity_process, false)
/* clang-format on */

#define SYSCALL_DECLARE(name, handler, blocks) syscall_handler handler;
SYSCALLS(SYSCALL_DECLARE)

/* For the anonymous mappings among those of files_mmap. */
syscall_handler mappings_mmap;
