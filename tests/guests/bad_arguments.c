/* Gives system calls pointers and lengths that are no good.
 *
 * With no argument, it prints the error of each row of a table, for comparison with Linux. With
 * `sweep SEED [NUMBER]` it gives every call, or that one, many odd arguments, and only has to get
 * to its end. */
#include "tests/guests/answers.h"
#include "tests/guests/ordinary_user.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <sys/wait.h>

enum {
    PAGE = 4096,
    ARGUMENTS = 6,
    CALL_NUMBERS = 470,
    TRIES = 150,
    /* The descriptors that open_files leaves. */
    FILE_ = 10,
    FOLDER,
    PIPE_IN,
    PIPE_OUT,
    SOCKET,
    PEER,
    EPOLL,
    TIMER,
    /* In the table, these stand for addresses. */
    BAD = 1000, /* each of those that cannot be read */
    UNWRITABLE, /* each of those, and one that can only be read */
    GOOD,       /* of zeroes */
    NAME,       /* "file" */
    PIECES,     /* of one iovec, whose bytes are BAD */
};

#define ROW(name, ...)                                                                             \
    {                                                                                              \
        SYS_##name, #name "(" #__VA_ARGS__ ")",                                                    \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static const struct row {
    long number;
    const char *text;
    long arguments[ARGUMENTS];
} rows[] = {
    ROW(read, FILE_, UNWRITABLE, 8),
    ROW(read, PIPE_IN, UNWRITABLE, 8),
    ROW(write, FILE_, BAD, 8),
    ROW(write, PIPE_OUT, BAD, 8),
    ROW(pread64, FILE_, UNWRITABLE, 8, 0),
    ROW(pread64, FILE_, GOOD, 8, -1),
    ROW(pwrite64, FILE_, BAD, 8, 0),
    ROW(readv, FILE_, BAD, 1),
    ROW(readv, FILE_, GOOD, -1),
    ROW(writev, FILE_, PIECES, 1),
    ROW(writev, FILE_, GOOD, 1025),
    ROW(preadv, FILE_, PIECES, 1, 0),
    ROW(pwritev, FILE_, BAD, 1, 0),
    ROW(preadv2, FILE_, BAD, 1, 0),
    ROW(pwritev2, FILE_, PIECES, 1, -1),
    ROW(sendfile, PIPE_OUT, FILE_, UNWRITABLE, 0),
    ROW(copy_file_range, FILE_, BAD, FILE_, 0, 1),
    ROW(splice, FILE_, BAD, PIPE_OUT, 0, 1),
    ROW(vmsplice, PIPE_OUT, BAD, 1),
    ROW(open, BAD),
    ROW(openat, FOLDER, BAD),
    ROW(creat, BAD),
    ROW(stat, BAD, GOOD),
    ROW(stat, NAME, UNWRITABLE),
    ROW(lstat, NAME, UNWRITABLE),
    ROW(fstat, FILE_, UNWRITABLE),
    ROW(newfstatat, FOLDER, BAD, GOOD),
    ROW(statx, FOLDER, BAD, 0, 0, GOOD),
    ROW(statx, FOLDER, NAME, 0, 0, UNWRITABLE),
    ROW(statfs, NAME, UNWRITABLE),
    ROW(fstatfs, FILE_, UNWRITABLE),
    ROW(access, BAD),
    ROW(faccessat, FOLDER, BAD),
    ROW(readlink, BAD, GOOD, 8),
    ROW(readlink, NAME, GOOD, -1),
    ROW(truncate, BAD),
    ROW(truncate, NAME, -1),
    ROW(ftruncate, FILE_, -1),
    ROW(fallocate, FILE_, 0, 0, -1),
    ROW(lseek, FILE_, -100, SEEK_SET),
    ROW(chmod, BAD),
    ROW(chown, BAD, -1, -1),
    ROW(chdir, BAD),
    ROW(getcwd, UNWRITABLE, PAGE),
    ROW(getcwd, GOOD, 1),
    ROW(mkdir, BAD),
    ROW(rmdir, BAD),
    ROW(unlink, BAD),
    ROW(link, NAME, BAD),
    ROW(symlink, BAD, NAME),
    ROW(rename, NAME, BAD),
    ROW(mknod, BAD, S_IFIFO),
    ROW(getdents64, FOLDER, UNWRITABLE, PAGE),
    ROW(getdents, FOLDER, GOOD, 1),
    ROW(utime, NAME, BAD),
    ROW(utimes, NAME, BAD),
    ROW(utimensat, FOLDER, NAME, BAD),
    ROW(getxattr, BAD, NAME),
    ROW(memfd_create, BAD),
    ROW(pipe2, UNWRITABLE),
    ROW(fcntl, FILE_, F_SETLK, BAD),
    ROW(fcntl, FILE_, F_GETOWN_EX, UNWRITABLE),
    ROW(ioctl, PIPE_IN, FIONREAD, UNWRITABLE),
    ROW(ioctl, PIPE_IN, FIONBIO, BAD),

    ROW(execve, BAD, GOOD, GOOD),
    ROW(clone3, BAD, 64),
    ROW(clone3, GOOD, 8),
    ROW(futex, BAD, FUTEX_WAIT),
    ROW(futex, GOOD, FUTEX_WAIT, 0, BAD),
    ROW(set_robust_list, GOOD, 1),
    ROW(get_robust_list, 0, UNWRITABLE, GOOD),
    ROW(rt_sigaction, SIGUSR1, BAD, 0, 8),
    ROW(rt_sigaction, SIGUSR1, 0, UNWRITABLE, 8),
    ROW(rt_sigaction, SIGUSR1, GOOD, 0, 7),
    ROW(rt_sigprocmask, SIG_BLOCK, BAD, 0, 8),
    ROW(rt_sigprocmask, SIG_BLOCK, 0, UNWRITABLE, 8),
    ROW(rt_sigpending, UNWRITABLE, 8),
    ROW(rt_sigsuspend, BAD, 8),
    ROW(rt_sigtimedwait, BAD, 0, 0, 8),
    ROW(rt_sigtimedwait, GOOD, 0, BAD, 8),
    ROW(sigaltstack, BAD),
    ROW(sigaltstack, 0, UNWRITABLE),

    ROW(nanosleep, BAD),
    ROW(clock_nanosleep, CLOCK_MONOTONIC, 0, BAD),
    ROW(clock_gettime, CLOCK_MONOTONIC, UNWRITABLE),
    ROW(clock_getres, CLOCK_MONOTONIC, UNWRITABLE),
    ROW(gettimeofday, UNWRITABLE),
    ROW(time, UNWRITABLE),
    ROW(times, UNWRITABLE),
    ROW(getrusage, RUSAGE_SELF, UNWRITABLE),
    ROW(adjtimex, BAD),
    ROW(getitimer, 0, UNWRITABLE),
    ROW(setitimer, 0, BAD),
    ROW(timer_create, CLOCK_MONOTONIC, BAD, GOOD),
    ROW(timer_create, CLOCK_MONOTONIC, 0, UNWRITABLE),
    ROW(timerfd_settime, TIMER, 0, BAD),
    ROW(timerfd_gettime, TIMER, UNWRITABLE),
    ROW(signalfd4, -1, GOOD, 7),
    ROW(poll, BAD, 1),
    ROW(poll, GOOD, INT_MAX),
    ROW(ppoll, GOOD, 0, BAD),
    ROW(select, 8, BAD),
    ROW(select, -1),
    ROW(pselect6, 0, 0, 0, 0, GOOD, BAD),
    ROW(epoll_ctl, EPOLL, EPOLL_CTL_ADD, PIPE_IN, BAD),
    ROW(epoll_wait, EPOLL, GOOD, -1),

    ROW(socketpair, AF_UNIX, SOCK_STREAM, 0, UNWRITABLE),
    ROW(bind, SOCKET, BAD, 16),
    ROW(bind, SOCKET, GOOD, -1),
    ROW(connect, SOCKET, BAD, 16),
    ROW(getsockname, SOCKET, GOOD, BAD),
    ROW(getpeername, SOCKET, GOOD, UNWRITABLE),
    ROW(sendto, SOCKET, BAD, 8),
    ROW(recvfrom, SOCKET, UNWRITABLE, 8),
    ROW(sendmsg, SOCKET, BAD),
    ROW(recvmsg, SOCKET, BAD),
    ROW(setsockopt, SOCKET, SOL_SOCKET, SO_KEEPALIVE, BAD, 4),
    ROW(setsockopt, SOCKET, SOL_SOCKET, SO_KEEPALIVE, GOOD, -1),
    ROW(getsockopt, SOCKET, SOL_SOCKET, SO_TYPE, GOOD, BAD),

    ROW(uname, UNWRITABLE),
    ROW(sysinfo, UNWRITABLE),
    ROW(getrandom, UNWRITABLE, 8),
    ROW(getresuid, GOOD, GOOD, UNWRITABLE),
    ROW(capget, BAD, GOOD),
    ROW(capset, BAD, GOOD),
    ROW(getrlimit, RLIMIT_NOFILE, UNWRITABLE),
    ROW(setrlimit, RLIMIT_NOFILE, BAD),
    ROW(prlimit64, 0, 99, 0, GOOD),
    ROW(prctl, PR_SET_NAME, BAD),
    ROW(prctl, PR_GET_NAME, UNWRITABLE),
    ROW(getcpu, UNWRITABLE),
    ROW(sched_getaffinity, 0, 1024, UNWRITABLE),
    ROW(sched_setaffinity, 0, 8, BAD),
    ROW(sched_getparam, 0, UNWRITABLE),
    ROW(sched_setparam, 0, BAD),
    ROW(sched_setattr, 0, BAD),
    ROW(sched_getattr, 0, GOOD, 1),
    ROW(sched_rr_get_interval, 0, UNWRITABLE),
    ROW(mincore, GOOD, PAGE, UNWRITABLE),
    ROW(munmap, GOOD, -1),
    ROW(mprotect, GOOD, -1),
    ROW(madvise, GOOD, -1),
    ROW(mremap, GOOD, PAGE, -1),
};

static char *good;
/* The last can be read. */
static long bad_addresses[6];

static void open_files(void)
{
    int ends[4];
    const int file = open("file", O_RDWR | O_CREAT | O_TRUNC, 0600);
    pipe2(ends, O_NONBLOCK);
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends + 2);
    const int all[] = {file,
                       open(".", O_RDONLY),
                       ends[0],
                       ends[1],
                       ends[2],
                       ends[3],
                       epoll_create1(0),
                       timerfd_create(CLOCK_MONOTONIC, 0)};
    /* From the last, which may itself be at the first one's new number. */
    for (int at = TIMER - FILE_; at >= 0; at--) {
        dup2(all[at], FILE_ + at);
        close(all[at]);
    }
    pwrite(FILE_, "some bytes of it", 16, 0);
    write(PIPE_OUT, "some bytes", 10);
    write(PEER, "some bytes", 10);
}

static void map_pages(void)
{
    good = mmap(NULL, 5 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(good + PAGE, PAGE, PROT_NONE);
    mprotect(good + 3 * PAGE, PAGE, PROT_READ);
    const long past_the_end =
        (long)mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, memfd_create("empty", 0), 0);
    munmap(good + 2 * PAGE, PAGE);
    const long addresses[] = {
        8, -PAGE, (long)good + PAGE, (long)good + 2 * PAGE, past_the_end, (long)good + 3 * PAGE};
    memcpy(bad_addresses, addresses, sizeof addresses);
}

static long make_call(long number, const long *arguments)
{
    return syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                   arguments[5]);
}

static void try_row(const struct row *row, size_t kind)
{
    const struct iovec piece = {(void *)bad_addresses[kind], 8};
    long arguments[ARGUMENTS];
    bool is_of_use = kind == 0;
    for (size_t at = 0; at < ARGUMENTS; at++) {
        const long given = row->arguments[at];
        arguments[at] = given == BAD || given == UNWRITABLE ? bad_addresses[kind]
                        : given == GOOD                     ? (long)memset(good, 0, PAGE)
                        : given == NAME                     ? (long)"file"
                        : given == PIECES                   ? (long)&piece
                                                            : given;
        is_of_use |= given == UNWRITABLE || ((given == BAD || given == PIECES) && kind < 5);
    }
    if (is_of_use) {
        printf("%zu ", kind);
        show_answer(row->text, make_call(row->number, arguments));
    }
}

/* They end the process or make another, send signals, or are refused with an `error`. */
static bool is_left_out(long number)
{
    static const long numbers[] = {SYS_exit,
                                   SYS_exit_group,
                                   SYS_rt_sigreturn,
                                   SYS_clone,
                                   SYS_clone3,
                                   SYS_fork,
                                   SYS_vfork,
                                   SYS_kill,
                                   SYS_tkill,
                                   SYS_tgkill,
                                   SYS_rt_sigqueueinfo,
                                   SYS_rt_tgsigqueueinfo,
                                   SYS_ptrace,
                                   SYS_semget,
                                   SYS_semop,
                                   SYS_semtimedop,
                                   SYS_semctl,
                                   SYS_msgget,
                                   SYS_msgsnd,
                                   SYS_msgrcv,
                                   SYS_msgctl,
                                   SYS_mq_open,
                                   SYS_mq_unlink,
                                   SYS_mq_timedsend,
                                   SYS_mq_timedreceive,
                                   SYS_mq_notify,
                                   SYS_mq_getsetattr,
                                   SYS_remap_file_pages,
                                   SYS_restart_syscall};
    for (size_t at = 0; at < sizeof numbers / sizeof *numbers; at++) {
        if (numbers[at] == number) {
            return true;
        }
    }
    return false;
}

static long draw_odd_value(void)
{
    const long values[] = {-1,
                           INT_MAX,
                           INT_MIN,
                           LONG_MAX,
                           LONG_MIN,
                           PAGE,
                           1L << 40,
                           AT_FDCWD,
                           (long)good,
                           (long)good,
                           (long)good + PAGE - 1,
                           (long)"file"};
    switch (lrand48() % 6) {
    case 0:
        return 0;
    case 1:
        return lrand48() % (TIMER + 1);
    case 2:
        return bad_addresses[lrand48() % 6];
    default:
        return values[(size_t)lrand48() % (sizeof values / sizeof *values)];
    }
}

static void do_nothing(int number)
{
    (void)number;
}

static void try_odd_arguments(long number)
{
    const int nowhere = open("/dev/null", O_RDWR);
    for (int standard = 0; standard <= STDERR_FILENO; standard++) {
        dup2(nowhere, standard);
    }
    close(nowhere);
    char folder[32];
    snprintf(folder, sizeof folder, "call%ld", number);
    if (mkdir(folder, 0700) < 0 || chdir(folder) < 0) {
        _exit(1);
    }
    open_files();
    /* Or a large mapping would end the run, as a limit of the simulator's. */
    setrlimit(RLIMIT_AS, &(struct rlimit){128 << 20, 128 << 20});
    for (int try = 0; try < TRIES; try++) {
        long arguments[ARGUMENTS];
        long contents[16];
        for (size_t at = 0; at < 16; at++) {
            contents[at] = draw_odd_value();
        }
        /* By a call, since an earlier try may have unmapped it. */
        write(PEER + 100, contents, sizeof contents);
        read(SOCKET + 100, good, sizeof contents);
        for (size_t at = 0; at < ARGUMENTS; at++) {
            arguments[at] = draw_odd_value();
        }
        arguments[0] = lrand48() % 3 == 0 ? FILE_ + lrand48() % (TIMER + 1 - FILE_) : arguments[0];
        /* Out-of-band data is refused with an `error`. */
        if (number == SYS_sendmsg || number == SYS_recvmsg) {
            arguments[2] &= ~MSG_OOB;
        } else if (number == SYS_sendto || number == SYS_recvfrom || number == SYS_sendmmsg ||
                   number == SYS_recvmmsg) {
            arguments[3] &= ~MSG_OOB;
        }
        make_call(number, arguments);
    }
}

/* Each call gets a process, which signals keep from waiting for ever. */
static bool survives(long number)
{
    const pid_t child = fork();
    if (child == 0) {
        int ends[2];
        pipe2(ends, O_NONBLOCK);
        dup2(ends[0], SOCKET + 100);
        dup2(ends[1], PEER + 100);
        close(ends[0]);
        close(ends[1]);
        try_odd_arguments(number);
        _exit(0);
    }
    int status = 0;
    for (int round = 0; usleep(1000) == 0 && waitpid(child, &status, WNOHANG) == 0; round++) {
        kill(child, round < 2 * TRIES ? SIGURG : SIGKILL);
    }
    const bool may_take_own_memory = number == SYS_mmap || number == SYS_munmap ||
                                     number == SYS_mprotect || number == SYS_mremap ||
                                     number == SYS_madvise;
    if (status == 0 || status == SIGKILL || (may_take_own_memory && status == SIGSEGV)) {
        return true;
    }
    printf("call %ld ended its process with status %d\n", number, status);
    return false;
}

static int sweep(long seed, long first, long last)
{
    struct utsname names;
    if (uname(&names) < 0 || strcmp(names.version, "backtick") != 0) {
        puts("a real kernel would do what some of these calls say");
        return 2;
    }
    sigaction(SIGURG, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGALRM, SIG_IGN);
    setvbuf(stdout, NULL, _IONBF, 0);
    int failures = 0;
    for (long number = first; number <= last; number++) {

        srand48(seed * CALL_NUMBERS + number);
        failures += !is_left_out(number) && !survives(number);
    }
    printf("%d failures\n", failures);
    return failures > 0;
}

int main(int count, char **words)
{
    become_ordinary_user();
    /* libc must not put its buffer in the hole that map_pages leaves. */
    puts("bad arguments");
    if (count >= 3) {
        const long only = count > 3 ? strtol(words[3], NULL, 10) : 0;
        map_pages();
        return sweep(strtol(words[2], NULL, 10), only, count > 3 ? only : CALL_NUMBERS - 1);
    }
    open_files();
    map_pages();
    for (size_t at = 0; at < sizeof rows / sizeof *rows; at++) {
        for (size_t kind = 0; kind < sizeof bad_addresses / sizeof *bad_addresses; kind++) {
            try_row(&rows[at], kind);
        }
    }
    return 0;
}
