/* The simulated system calls, by the file that answers them. */
#pragma once

/* Takes the call's arguments and returns its result, or a negative errno. It may be running in a
 * signal handler and inside libc's locks, so it may decide and may end the run, but it may block
 * only if its entry in the table says so. In PHASE_ASIDE it must leave the run as it was. */
typedef long answer(const long *arguments);

answer clocks_gettime, clocks_getres, clocks_gettimeofday, clocks_time, clocks_times,
    clocks_getrusage;

answer sleeps_nanosleep, sleeps_clock_nanosleep, sleeps_ppoll, sleeps_pselect, sleeps_yield;

answer entropy_getrandom;

answer descriptors_open, descriptors_openat, descriptors_close, descriptors_dup,
    descriptors_dup_onto, descriptors_read, descriptors_readv, descriptors_write,
    descriptors_writev, descriptors_fstat, descriptors_fstatat, descriptors_faccessat,
    descriptors_access, descriptors_fcntl, descriptors_ioctl, descriptors_lseek, descriptors_sync;

answer identity_process, identity_parent, identity_user, identity_users, identity_uname,
    identity_sysinfo, identity_affinity, identity_getcpu, identity_prlimit;

answer mappings_mmap, mappings_munmap, mappings_mremap, mappings_mprotect, mappings_madvise;

answer process_sigaction, process_sigprocmask, process_sigaltstack, process_kill, process_tgkill,
    process_exit, process_futex;
