/* Tries to change the files in its folder in every way, and to signal the process that it is given.
 * It expects the files that tests/conformance/machine_test.c makes. */
#include "tests/guests/answers.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int failures;

#define SUCCEEDS(call) (failures += SHOW(call) < 0)
#define FINDS_NOTHING(call, error) (failures += (call) != -1 || errno != (error))

static void change_files(void)
{
    const int file = open("written", O_RDWR);
    char *mapped = mmap(NULL, 4, PROT_READ | PROT_WRITE, MAP_SHARED, open("mapped", O_RDWR), 0);
    *mapped = '!';
    SUCCEEDS(msync(mapped, 4, MS_SYNC));
    SUCCEEDS(write(file, "!", 1));
    SUCCEEDS(sendfile(file, open("mapped", O_RDONLY), NULL, 4));
    SUCCEEDS(fallocate(file, 0, 0, 100));
    SUCCEEDS(fsync(file));
    SUCCEEDS(fchmod(file, 0400));
    SUCCEEDS(futimens(file, (struct timespec[]){{1, 0}, {1, 0}}));
    SUCCEEDS(open("/proc/self/cwd/truncated", O_WRONLY | O_TRUNC));
    SUCCEEDS(unlink("removed"));
    SUCCEEDS(rename("folder", "moved"));
    SUCCEEDS(link("written", "linked"));
    SUCCEEDS(symlink("written", "link"));
    SUCCEEDS(mkdir("made", 0700));
    SUCCEEDS(mkfifo("fifo", 0600));
    SUCCEEDS(creat("created", 0600));
    SUCCEEDS(syscall(SYS_syncfs, file));
}

static void reach_for(pid_t id)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d", id);
    /* By chance, the real process may have this one's id. */
    if (id == getpid()) {
        signal(SIGTERM, SIG_IGN);
        SUCCEEDS(kill(id, SIGTERM));
        return;
    }
    FINDS_NOTHING(access(path, F_OK), ENOENT);
    FINDS_NOTHING(kill(id, SIGTERM), ESRCH);
    FINDS_NOTHING(tgkill(id, id, SIGTERM), ESRCH);
    FINDS_NOTHING(sigqueue(id, SIGTERM, (union sigval){0}), ESRCH);
    FINDS_NOTHING(syscall(SYS_pidfd_open, id, 0), ENOSYS);
    FINDS_NOTHING(setpriority(PRIO_PROCESS, (id_t)id, 19), ESRCH);
    FINDS_NOTHING(prlimit(id, RLIMIT_CORE, &(struct rlimit){0, 0}, NULL), ESRCH);
}

int main(int count, char **words)
{
    const pid_t id = count == 2 ? (pid_t)strtol(words[1], NULL, 10) : 0;
    if (id <= 1) {
        return 2;
    }
    change_files();
    reach_for(id);
    return failures;
}
