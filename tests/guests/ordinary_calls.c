/* The lesser system calls, as an ordinary user finds them. */
#include "tests/guests/answers.h"
#include "tests/guests/ordinary_user.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timex.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <utime.h>

enum {
    NOBODY = 0x7ffffff0, /* above any process id */
    LARGE = 200000,
};

static void in_child(void (*function)(void))
{
    if (fork() == 0) {
        function();
        _exit(0);
    }
    int status = -1;
    wait(&status);
    SHOW(status);
}

static void show_inherited(void)
{
    cpu_set_t set;
    SHOW(sched_getaffinity(0, sizeof set, &set));
    SHOW(CPU_COUNT(&set) == 1 && CPU_ISSET((size_t)sched_getcpu(), &set));
    SHOW(getpriority(PRIO_PROCESS, 0));
    SHOW(sched_getscheduler(0));
    SHOW(syscall(SYS_ioprio_get, 1, 0));
}

static void scheduling(void)
{
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    size_t last = CPU_SETSIZE - 1;
    while (!CPU_ISSET(last, &set)) {
        last--;
    }
    CPU_ZERO(&set);
    SHOW(sched_setaffinity(0, sizeof set, &set));
    CPU_SET(last, &set);
    SHOW(sched_setaffinity(NOBODY, sizeof set, &set));
    SHOW(sched_setaffinity(getpid(), sizeof set, &set));
    SHOW(sched_getaffinity(0, 3, &set));
    for (int policy = -1; policy <= 6; policy++) {
        SHOW(sched_get_priority_min(policy));
        SHOW(sched_get_priority_max(policy));
    }
    struct sched_param priority = {1};
    SHOW(sched_setscheduler(0, SCHED_FIFO, &priority));
    SHOW(sched_setscheduler(0, SCHED_OTHER, &priority));
    SHOW(sched_setparam(0, &priority));
    SHOW(sched_getparam(0, &priority) + priority.sched_priority);
    SHOW(sched_setscheduler(0, SCHED_RR, &priority));
    SHOW(sched_setscheduler(0, SCHED_BATCH | SCHED_RESET_ON_FORK, &priority));
    SHOW(sched_setscheduler(0, SCHED_BATCH, &priority));
    SHOW(sched_getscheduler(0));
    SHOW(sched_getscheduler(-1));
    SHOW(sched_getscheduler(NOBODY));
    SHOW(sched_rr_get_interval(0, &(struct timespec){0}));
    SHOW(setpriority(PRIO_PROCESS, 0, 100));
    SHOW(setpriority(PRIO_PROCESS, 0, 18));
    SHOW(getpriority(PRIO_PROCESS, NOBODY));
    SHOW(getpriority(9, 0));
    SHOW(setpgid(0, 0));
    SHOW(getpriority(PRIO_PGRP, 0));
    int attributes[12];
    SHOW(syscall(SYS_sched_getattr, 0, attributes, sizeof attributes, 0));
    printf("size %d, policy %d, flags %d, nice %d\n", attributes[0], attributes[1], attributes[2],
           attributes[4]);
    SHOW(syscall(SYS_sched_setattr, 0, attributes, 0));
    SHOW(syscall(SYS_ioprio_set, 1, 0, 1 << 13));
    SHOW(syscall(SYS_ioprio_set, 1, 0, 2 << 13 | 7));
    in_child(show_inherited);
}

static void credentials(void)
{
    const uid_t user = getuid();
    gid_t groups[256];
    SHOW(setuid(0));
    SHOW(setuid(user));
    SHOW(setuid((uid_t)-1));
    SHOW(seteuid(0));
    SHOW(setreuid((uid_t)-1, user));
    SHOW(setresuid(user, user, 0));
    SHOW(setgid(0));
    SHOW(setresgid((gid_t)-1, getgid(), (gid_t)-1));
    SHOW(syscall(SYS_setfsuid, 0) == user);
    SHOW(getgroups(256, groups) == getgroups(0, NULL));
    SHOW(syscall(SYS_getgroups, -1, groups));
    SHOW(setgroups(0, groups));
    struct __user_cap_header_struct header = {0};
    struct __user_cap_data_struct sets[2] = {{1, 1, 1}, {1, 1, 1}};
    SHOW(syscall(SYS_capget, &header, sets));
    SHOW(header.version);
    SHOW(syscall(SYS_capset, &header, sets));
    SHOW(syscall(SYS_capget, &header, sets) + sets[0].effective + sets[1].permitted);
    SHOW(syscall(SYS_capset, &header, sets));
    SHOW(chroot("."));
    SHOW(unshare(CLONE_NEWNS));
    SHOW(adjtimex(&(struct timex){0}) >= 0);
}

static void outlive_parent(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    int ready[2];
    int number = 0;
    pipe(ready);
    if (fork() == 0) {
        SHOW(prctl(PR_SET_PDEATHSIG, SIGUSR1));
        SHOW(prctl(PR_GET_PDEATHSIG, &number) + number);
        write(ready[1], "", 1);
        sigwait(&set, &number);
        _exit(number != SIGUSR1 || write(100, "heard", 5) != 5);
    }
    read(ready[0], &number, 1);
}

static void settings(void)
{
    char name[16];
    SHOW(prctl(PR_SET_NAME, "a name that is far too long"));
    SHOW(prctl(PR_GET_NAME, name));
    puts(name);
    SHOW(prctl(PR_SET_DUMPABLE, 2));
    SHOW(prctl(PR_SET_DUMPABLE, 0) + prctl(PR_GET_DUMPABLE));
    SHOW(prctl(PR_SET_KEEPCAPS, 1) + prctl(PR_GET_KEEPCAPS));
    SHOW(prctl(PR_SET_NO_NEW_PRIVS, 0, 0, 0, 0));
    SHOW(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) + prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
    SHOW(prctl(PR_SET_TIMERSLACK, 7L) + prctl(PR_GET_TIMERSLACK));
    SHOW(prctl(PR_SET_PDEATHSIG, 1000L));
    SHOW(prctl(PR_CAPBSET_DROP, 0L));
    SHOW(prctl(12345));
    SHOW(personality(ADDR_NO_RANDOMIZE) >= 0);
    SHOW(personality(0xffffffff));
    void *head = NULL;
    size_t size = 0;
    SHOW(syscall(SYS_get_robust_list, 0, &head, &size) + (head != NULL) + (long)size);
    SHOW(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0) & MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    SHOW(syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0));
    SHOW(syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0));
    SHOW(syscall(SYS_membarrier, 3, 0));
    int news[2];
    pipe(news);
    dup2(news[1], 100);
    in_child(outlive_parent);
    SHOW(read(news[0], name, sizeof name));
}

static long modified(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, 0, STATX_BASIC_STATS, &status) < 0
               ? -1
               : status.stx_mtime.tv_sec * 1000000000 + status.stx_mtime.tv_nsec;
}

static void attributes(void)
{
    const int file = open("file", O_RDWR | O_CREAT, 0600);
    SHOW(write(file, "abc", 3) + symlink("missing", "link"));
    struct statx status;
    SHOW(syscall(SYS_statx, file, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &status));
    printf("%o %llu %u\n", status.stx_mode, status.stx_size, status.stx_nlink);
    SHOW(syscall(SYS_statx, AT_FDCWD, "link", 0, 0, &status));
    SHOW(syscall(SYS_statx, AT_FDCWD, "link", AT_SYMLINK_NOFOLLOW, 0, &status) + status.stx_mode);
    SHOW(syscall(SYS_statx, AT_FDCWD, "/dev/zero", 0, 0, &status) + status.stx_rdev_minor);
    SHOW(syscall(SYS_statx, AT_FDCWD, "file", 1, 0, &status));
    SHOW(syscall(SYS_utime, "file", &(struct utimbuf){1, 2}) + modified("file"));
    SHOW(syscall(SYS_utimes, "file", (struct timeval[]){{1, 2}, {3, 4}}) + modified("file"));
    SHOW(syscall(SYS_futimesat, file, NULL, (struct timeval[]){{1, 2}, {5, 6}}) + modified("file"));
    SHOW(syscall(SYS_utimes, "file", (struct timeval[]){{1, 2}, {3, 1000000}}));
    SHOW(syscall(SYS_utime, "file", NULL) == 0 && modified("file") > 1000000000000);
    SHOW(getxattr("link", "user.a", NULL, 0));
    SHOW(lgetxattr("link", "unknown.a", NULL, 0));
    SHOW(fsetxattr(file, "unknown.a", "", 0, 0));
    SHOW(flistxattr(-1, NULL, 0));

    char records[512];
    const long size = syscall(SYS_getdents, open(".", O_RDONLY), records, sizeof records);
    for (long at = 0; at < size; at += records[at + 16]) {
        if (strcmp(records + at + 18, "link") == 0) {
            SHOW(records[at + records[at + 16] - 1] == DT_LNK);
        }
    }
    SHOW(fcntl(file, F_GETOWN));
    SHOW(fcntl(file, F_SETOWN, NOBODY));
    SHOW(fcntl(file, F_SETOWN, getpid()) == 0 && fcntl(file, F_GETOWN) == getpid());
    SHOW(fcntl(file, F_SETOWN, -getpgrp()) == 0 && fcntl(file, F_GETOWN) == -getpgrp());
    SHOW(fcntl(file, F_SETSIG, SIGUSR2) + fcntl(file, F_GETSIG));
    SHOW(fcntl(file, F_GETLEASE));
    SHOW(fcntl(file, 9999));
}

static void show_contents(int file)
{
    char bytes[40] = "";
    pread(file, bytes, sizeof bytes - 1, 0);
    printf("\"%s\", at %ld\n", bytes, lseek(file, 0, SEEK_CUR));
}

static void copies(void)
{
    const int from = open("from", O_RDWR | O_CREAT, 0600);
    const int to = open("to", O_RDWR | O_CREAT, 0600);
    int ends[2];
    off_t offset = 2;
    SHOW(pipe(ends) + pwrite(from, "0123456789", 10, 0));
    SHOW(sendfile(to, from, &offset, 3) * 100 + offset);
    SHOW(sendfile(to, from, NULL, 2));
    SHOW(copy_file_range(from, NULL, to, NULL, 100, 0));
    SHOW(copy_file_range(from, NULL, to, NULL, 100, 0));
    SHOW(copy_file_range(from, &(off_t){0}, from, &(off_t){2}, 4, 0));
    SHOW(copy_file_range(from, &(off_t){0}, ends[1], NULL, 4, 0));
    SHOW(sendfile(open("to", O_RDONLY), from, NULL, 1));
    SHOW(sendfile(open("to", O_WRONLY | O_APPEND), from, &offset, 1));
    SHOW(sendfile(to, ends[0], &offset, 1));
    SHOW(splice(ends[0], NULL, to, NULL, 5, SPLICE_F_NONBLOCK));
    SHOW(splice(from, &offset, ends[1], NULL, 2, 0));
    SHOW(vmsplice(ends[1], &(struct iovec){"xy", 2}, 1, 0));
    SHOW(splice(ends[0], NULL, to, NULL, 100, 0));
    SHOW(splice(from, NULL, to, NULL, 1, 0));
    SHOW(pwritev2(to, &(struct iovec){"!", 1}, 1, 0, RWF_APPEND));
    SHOW(pwritev2(to, &(struct iovec){"<", 1}, 1, 0, RWF_DSYNC));
    SHOW(pwritev2(from, &(struct iovec){">", 1}, 1, -1, 0));
    SHOW(preadv2(to, &(struct iovec){&offset, 4}, 1, 1, 0));
    SHOW(preadv2(to, &(struct iovec){&offset, 4}, 1, 1, 1 << 20));
    show_contents(from);
    show_contents(to);

    SHOW(ftruncate(from, LARGE) + lseek(from, 0, SEEK_SET));
    SHOW(sendfile(ends[1], from, NULL, LARGE));
    SHOW(lseek(from, 0, SEEK_CUR));
    SHOW(splice(from, NULL, ends[1], NULL, 1, SPLICE_F_NONBLOCK));
    SHOW(sendfile(to, from, NULL, LARGE));
}

int main(void)
{
    become_ordinary_user();
    in_child(scheduling);
    in_child(credentials);
    in_child(settings);
    in_child(attributes);
    in_child(copies);
    return 0;
}
