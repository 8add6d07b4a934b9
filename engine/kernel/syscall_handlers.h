/* The simulated system calls, by the file that handles them. */
#pragma once

/* Takes the call's arguments and returns its result, or a negative errno. It may be running in a
 * signal handler and inside libc's locks, so it may decide and may end the run, but it may block
 * only if its entry in the table says so. In PHASE_OBSERVER it must leave the run as it was. */
typedef long syscall_handler(const long *arguments);

syscall_handler clocks_gettime, clocks_getres, clocks_gettimeofday, clocks_time, clocks_times,
    clocks_getrusage;

syscall_handler sleeps_nanosleep, sleeps_clock_nanosleep, sleeps_ppoll, sleeps_pselect,
    sleeps_yield;

syscall_handler entropy_getrandom;

syscall_handler descriptors_close, descriptors_dup, descriptors_dup3, descriptors_fstat,
    descriptors_fcntl, descriptors_dup2;

syscall_handler files_read, files_readv, files_pread, files_preadv, files_write, files_writev,
    files_pwrite, files_pwritev, files_lseek, files_ioctl, files_fsync, files_fdatasync, files_sync,
    files_syncfs, files_advise, files_ftruncate, files_fallocate, files_flock, files_getdents,
    files_mmap;

syscall_handler paths_openat, paths_fstatat, paths_statx, paths_faccessat, paths_faccessat2,
    paths_readlinkat, paths_truncate, paths_fchmod, paths_fchmodat, paths_fchown, paths_fchownat,
    paths_utimensat, paths_statfs, paths_fstatfs, paths_getcwd, paths_chdir, paths_fchdir,
    paths_umask, paths_open, paths_creat, paths_stat, paths_lstat, paths_access, paths_readlink,
    paths_chmod, paths_chown, paths_lchown;

syscall_handler tree_mkdirat, tree_symlinkat, tree_linkat, tree_unlinkat, tree_renameat,
    tree_renameat2, tree_mkdir, tree_symlink, tree_link, tree_unlink, tree_rmdir, tree_rename;

syscall_handler identity_process, identity_thread, identity_parent, identity_user, identity_users,
    identity_uname, identity_sysinfo, identity_affinity, identity_getcpu, identity_prlimit;

syscall_handler mappings_mmap, mappings_munmap, mappings_mremap, mappings_mprotect,
    mappings_madvise;

syscall_handler process_sigaction, process_sigprocmask, process_sigaltstack, process_kill,
    process_tkill, process_tgkill, process_exit, process_futex;
