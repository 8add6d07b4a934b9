/* Making processes, replacing their programs and waiting for them. */
#include "tests/guests/parts.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static const char *self;
static int ends[2];
static volatile int shared_with_vfork;

static void exit_with_3(void)
{
    _exit(256 + 3);
}

static void wait_for_pipe(void)
{
    char byte = 0;
    close(ends[1]);
    MUST(read(ends[0], &byte, 1));
}

static void forking(void)
{
    static int variable = 1;
    int *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const int file = MUST(open("file", O_CREAT | O_RDWR, 0600));
    const pid_t parent = getpid();
    block(SIGUSR1);
    raise(SIGUSR1);
    pid_t child = MUST(fork());
    if (child == 0) {
        SHOW(getppid() == parent && getpid() != parent && gettid() == getpid());
        SHOW(is_blocked(SIGUSR1) * 10 + is_pending(SIGUSR1));
        *shared = variable = 2;
        SHOW(write(file, "abc", 3) + close(file) + chdir("/"));
        exit(5);
    }
    SHOW(status_of(child));
    SHOW(variable * 10 + *shared);
    SHOW(lseek(file, 0, SEEK_CUR) + access("file", F_OK));
    /* NOLINTBEGIN(clang-analyzer-*) */
    child = vfork();
    if (child == 0) {
        shared_with_vfork = 7;
        _exit(1);
    }
    /* NOLINTEND(clang-analyzer-*) */
    SHOW(shared_with_vfork);
    SHOW(status_of(child));
}

static void *fork_and_return(void *unused)
{
    (void)unused;
    const pid_t child = MUST(fork());
    return child == 0 ? NULL : (void *)(long)status_of(child);
}

static void *exit_later(void *main_thread)
{
    SHOW(join(*(pthread_t *)main_thread));
    SHOW(kill(getpid(), 0));
    return NULL;
}

static void end_main_first(void)
{
    static pthread_t main_thread;
    main_thread = pthread_self();
    start(exit_later, &main_thread);
    pthread_exit((void *)4);
}

static void *exit_with_6(void *unused)
{
    (void)unused;
    exit(6);
}

static void exit_from_thread(void)
{
    start(exit_with_6, NULL);
    pause();
}

static int return_9(void *argument)
{
    return *(int *)argument = 9;
}

static void threads_and_clones(void)
{
    SHOW(join(start(fork_and_return, NULL)));
    SHOW(status_of(in_child(end_main_first)));
    SHOW(status_of(in_child(exit_from_thread)));
    static char stack[1 << 16];
    int variable = 0;
    SHOW(status_of(clone(return_9, stack + sizeof stack, SIGCHLD, &variable)) + variable);
    const pid_t child = clone(return_9, stack + sizeof stack, CLONE_VM, &variable);
    SHOW(waitpid(child, NULL, 0));
    SHOW(waitpid(child, NULL, (int)__WCLONE) == child ? variable : 0);
    SHOW(clone(return_9, stack + sizeof stack, CLONE_THREAD, NULL));
    SHOW(clone(return_9, stack + sizeof stack, CLONE_SIGHAND, NULL));
    SHOW(syscall(SYS_clone3, bad_address, 64));
    SHOW(syscall(SYS_clone3, stack, 8));
}

static void waiting(void)
{
    siginfo_t info = {0};
    int status = 0;
    SHOW(wait(NULL));
    SHOW(waitpid(-1, NULL, WNOHANG));
    SHOW(waitpid(-1, NULL, WNOWAIT));
    SHOW(waitpid(INT_MIN, NULL, 0));
    SHOW(waitid(P_ALL, 0, &info, 0));
    SHOW(waitid(P_ALL, 0, &info, WEXITED | 0x100));
    SHOW(waitid(P_PID, 0, &info, WEXITED));
    MUST(pipe(ends));
    const pid_t slow = in_child(wait_for_pipe);
    const pid_t quick = in_child(exit_with_3);
    SHOW(waitpid(slow, &status, WNOHANG));
    info.si_pid = 1;
    SHOW(waitid(P_PID, (id_t)slow, &info, WEXITED | WNOHANG) + info.si_pid);
    SHOW(waitid(P_ALL, 0, &info, WEXITED | WNOWAIT));
    SHOW(info.si_pid == quick && info.si_code == CLD_EXITED ? info.si_status : 0);
    SHOW(waitid(P_PID, (id_t)quick, &info, WSTOPPED | WNOHANG));
    SHOW(kill(quick, SIGKILL));
    struct rusage usage;
    SHOW(wait4(0, &status, 0, &usage) == quick ? status : 0);
    SHOW(kill(quick, 0));
    SHOW(waitpid(quick, NULL, 0));
    close(ends[1]);
    SHOW(waitpid(slow, bad_address, 0));
    SHOW(wait(NULL));
}

static void lead_session(void)
{
    SHOW(setsid() == getpid() && getsid(0) == getpid() && getpgrp() == getpid());
    SHOW(setsid());
    SHOW(setpgid(0, getpgid(getppid())));
}

static void leave_orphan(void)
{
    const pid_t parent = getpid();
    if (MUST(fork()) == 0) {
        while (getppid() == parent) {
            nap(1);
        }
        MUST(write(ends[1], "x", 1));
    }
}

static void groups(void)
{
    SHOW(status_of(in_child(lead_session)));
    MUST(pipe(ends));
    const pid_t children[] = {in_child(wait_for_pipe), in_child(wait_for_pipe),
                              in_child(wait_for_pipe)};
    SHOW(setpgid(children[1], children[0]));
    SHOW(setpgid(children[0], 0) + setpgid(children[1], children[0]));
    SHOW(getpgid(children[1]) == children[0] && getpgid(children[2]) == getpgrp());
    SHOW(killpg(children[0], SIGTERM));
    int status = 0;
    for (int round = 0; round < 3; round++) {
        SHOW(waitpid(-children[0], &status, 0) < 0 ? -1 : status);
    }
    SHOW(killpg(children[0], 0));
    close(ends[1]);
    SHOW(waitid(P_PGID, 0, NULL, WEXITED));
    MUST(pipe(ends));
    SHOW(status_of(in_child(leave_orphan)));
    close(ends[1]);
    SHOW(read(ends[0], &status, 1));
    SHOW(wait(NULL));
}

static void show_inheritance(char **words)
{
    stack_t stack;
    sigaltstack(NULL, &stack);
    SHOW(strcmp(words[0], "other name") == 0 && strcmp(getenv("NAME"), "value") == 0);
    SHOW(gettid() == getpid());
    SHOW(fcntl(3, F_GETFD));
    SHOW(fcntl(4, F_GETFD));
    SHOW((signal(SIGHUP, SIG_DFL) == SIG_IGN) * 10 + (signal(SIGUSR2, SIG_DFL) == SIG_DFL));
    SHOW(is_blocked(SIGUSR1) * 10 + is_pending(SIGUSR1));
    SHOW(stack.ss_flags);
    SHOW(alarm(0) > 90);
    SHOW(syscall(SYS_timer_delete, 0));
    SHOW(umask(0));
}

static void *replace_self(void *unused)
{
    execle(self, "other name", "show_inheritance", NULL, (char *[]){"NAME=value", NULL});
    return unused;
}

static void prepare_inheritance(void)
{
    static char stack[1 << 16];
    timer_t timer;
    MUST(pipe(ends));
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    signal(SIGHUP, SIG_IGN);
    handle(SIGUSR2, count_signal, 0);
    block(SIGUSR1);
    kill(getpid(), SIGUSR1);
    sigaltstack(&(stack_t){stack, 0, sizeof stack}, NULL);
    alarm(100);
    timer_create(CLOCK_MONOTONIC, NULL, &timer);
    umask(077);
}

static void exec_from_main(void)
{
    prepare_inheritance();
    replace_self(NULL);
}

static void exec_from_thread(void)
{
    prepare_inheritance();
    join(start(replace_self, NULL));
}

static void exec_in_children(void)
{
    SHOW(status_of(in_child(exec_from_main)));
    SHOW(status_of(in_child(exec_from_thread)));
}

static const char *write_file(const char *name, const char *text, mode_t mode)
{
    const int file = MUST(open(name, O_CREAT | O_WRONLY | O_TRUNC, mode));
    MUST(write(file, text, strlen(text)));
    close(file);
    return name;
}

/* Gives its wait status. */
static long spawn(const char *path)
{
    pid_t child = 0;
    errno = posix_spawn(&child, path, NULL, NULL, (char *[]){"zero", "one", NULL}, environ);
    return errno != 0 ? -1 : status_of(child);
}

static void exec_errors(void)
{
    static char long_word[200000];
    memset(long_word, 'x', sizeof long_word - 1);
    SHOW(spawn("missing"));
    SHOW(spawn(""));
    SHOW(spawn("."));
    SHOW(spawn(write_file("plain", "#!/bin/sh\n", 0600)));
    SHOW(spawn("plain/below"));
    SHOW(spawn(write_file("text", "echo text\n", 0700)));
    SHOW(spawn(write_file("empty", "", 0700)));
    SHOW(spawn(write_file("cut", "\177ELF\2\1\1", 0700)));
    SHOW(spawn(write_file("bare", "#!  \n", 0700)));
    SHOW(spawn(write_file("lost", "#!/missing\n", 0700)));
    SHOW(spawn(write_file("loop", "#!./loop\n", 0700)));
    SHOW(execl(self, long_word, NULL));
    SHOW(syscall(SYS_execve, bad_address, NULL, NULL));
    SHOW(syscall(SYS_execve, self, bad_address, NULL));
    SHOW(execv(self, (char *[]){bad_address, NULL}));
    SHOW(syscall(SYS_execveat, AT_FDCWD, self, NULL, NULL, 1));
    MUST(symlink(self, "link"));
    SHOW(syscall(SYS_execveat, AT_FDCWD, "link", NULL, NULL, AT_SYMLINK_NOFOLLOW));
}

static void exec_by_descriptor(void)
{
    fexecve(open("/bin/echo", O_RDONLY | O_CLOEXEC), (char *[]){"echo", "echo", NULL}, environ);
}

static void exec_text_by_path(void)
{
    execlp(write_file("./text", "echo text\n", 0700), "text", NULL);
}

static void kinds_of_program(void)
{
    SHOW(spawn(write_file("script", "#!/bin/sh\necho \"$0 $1\"; exit 2\n", 0700)));
    SHOW(spawn(write_file("words", "#! /bin/echo  a  b \nunread", 0700)));
    SHOW(spawn(write_file("nested", "#!./words c", 0700)));
    SHOW(status_of(in_child(exec_by_descriptor)));
    SHOW(status_of(in_child(exec_text_by_path)));
    const char *kinds[] = {"", "_fixed", "_static", "_static_pie", "_fixed"};
    for (size_t at = 0; at < sizeof kinds / sizeof *kinds; at++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/greeter%s", (int)(strrchr(self, '/') - self), self,
                 kinds[at]);
        SHOW(spawn(path));
    }
}

/* NOLINTBEGIN(cert-env33-c) */
static void shells(void)
{
    char line[32] = "";
    SHOW(system("exit 4"));
    SHOW(system("kill -TERM $$"));
    FILE *stream = popen("echo one two | tr a-z A-Z; exit 1", "r");
    printf("%s", fgets(line, sizeof line, stream));
    SHOW(pclose(stream));
    stream = popen("cat", "w");
    fputs("through cat\n", stream);
    SHOW(pclose(stream));
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, write_file("input", "read\n", 0600), O_RDONLY, 0);
    posix_spawn_file_actions_addchdir_np(&actions, "/");
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child = 0;
    MUST(-posix_spawnp(&child, "sh", &actions, &attributes,
                       (char *[]){"sh", "-c", "cat; pwd -P", NULL}, environ));
    const int leads = getpgid(child) == child;
    SHOW(status_of(child) + leads);
}
/* NOLINTEND(cert-env33-c) */

int main(int count, char **words)
{
    self = words[0];
    if (count > 1 && strcmp(words[1], "show_inheritance") == 0) {
        show_inheritance(words);
        return 0;
    }
    return RUN_PART(words, PART(forking), PART(threads_and_clones), PART(waiting), PART(groups),
                    PART(exec_from_main), PART(exec_from_thread), PART(exec_in_children),
                    PART(exec_errors), PART(kinds_of_program), PART(shells));
}
