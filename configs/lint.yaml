# The rules of `backtick lint`, built into the program. Copy this file and pass it to --rules to
# change them. docs/lint.md describes the keys.

# What no seed controls, or the engine does not simulate. These always fail.
escapes:
  - advice: use a pipe or a Unix socket
    calls: [mq_open, msgget]
  - advice: use sem_open, or sem_init in shared memory
    calls: [semget]
  - advice: use read, write and epoll
    calls: [io_setup, io_uring_setup, io_uring_queue_init, inotify_init, inotify_init1]
  - advice: look up the node's own name with getaddrinfo
    calls: [getifaddrs]
  - advice: no process of a run can trace another
    calls: [ptrace]
  - advice: set a node's wall clock with bt_node_skew
    calls: [settimeofday, clock_settime, adjtime, adjtimex]
  - advice: read the time with bt_now or clock_gettime
    calls: [__rdpmc]
    instructions: [rdpmc]
  - advice: draw with bt_random or getrandom
    calls: [_rdrand16_step, _rdrand32_step, _rdrand64_step, _rdseed16_step, _rdseed32_step,
            _rdseed64_step, __builtin_ia32_rdrand32_step, __builtin_ia32_rdrand64_step, __rndr]
    instructions: [rdrand, rdseed, rndr]
  - advice: the answer depends on the machine, so pass it in as a setting
    calls: [__cpuid, __cpuid_count, __get_cpuid, __get_cpuid_count, _rdpid_u32]
    instructions: [cpuid, rdpid]

# What the engine answers inside a run. These fail only with --strict.
rerouted:
  - advice: use bt_now
    calls: [time, clock, clock_gettime, gettimeofday, timespec_get, ftime, times, getrusage, __rdtsc,
            __rdtscp, _rdtsc, __builtin_ia32_rdtsc, __builtin_ia32_rdtscp, __builtin_readcyclecounter]
    instructions: [rdtsc, rdtscp, cntvct_el0]
  - advice: use bt_after or bt_every
    calls: [alarm, ualarm, setitimer, timer_create, timerfd_create]
  - advice: send messages between nodes with bt_send and bt_receive
    calls: [socket, socketpair, bind, listen, accept, accept4, connect, send, sendto, sendmsg,
            sendmmsg, recv, recvfrom, recvmsg, recvmmsg, getaddrinfo, getnameinfo, gethostbyname,
            gethostbyaddr]
  - advice: wait for a message with bt_receive, or for a stream with bt_await
    calls: [epoll_create, epoll_create1, epoll_wait, epoll_pwait, pipe, pipe2, eventfd, aio_read,
            aio_write]
  - advice: model another process as a node, with bt_node_start
    calls: [fork, vfork, _Fork, forkpty, clone, daemon, system, popen, posix_spawn, posix_spawnp,
            execl, execle, execlp, execv, execve, execvp, execvpe, fexecve, wait, waitpid, waitid,
            wait4, shmget, shm_open]
  - advice: call the handler, or use bt_cancel or bt_node_crash
    calls: [kill, killpg, tgkill, pthread_kill, sigqueue, sigwait, sigwaitinfo, sigtimedwait,
            sigsuspend, signalfd, pause]
  - advice: link the library
    calls: [dlopen, dlmopen]
  - advice: call the libc function
    calls: [syscall]
    instructions: [syscall, sysenter, svc]
  - advice: use bt_sleep
    calls: [sleep, usleep, nanosleep, clock_nanosleep, thrd_sleep, poll, ppoll, select, pselect]
  - advice: use bt_yield
    calls: [sched_yield, thrd_yield]
  - advice: use bt_random
    calls: [rand, srand, random, srandom, drand48, lrand48, mrand48, srand48, getrandom, getentropy,
            arc4random, arc4random_buf, arc4random_uniform]
    strings: [/dev/urandom, /dev/random]
  - advice: use bt_node_self or bt_node_name
    calls: [getpid, getppid, gettid, gethostname, uname]
  - advice: use bt_spawn and bt_join
    calls: [pthread_create, pthread_join, pthread_detach, thrd_create, thrd_join]
  - advice: pass the storage in, or rely on the node's simulated disk
    calls: [open, openat, creat, fopen, freopen, opendir, stat, lstat, access, mkdir, rmdir, rename,
            unlink, remove, truncate, ftruncate, fsync, fdatasync, mkstemp, tmpfile]
