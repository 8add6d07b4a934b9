#include "recorder/replay/rerun.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct rerun_reply {
    bool succeeded;
    struct edit_outcome outcome;
    struct error error;
};
_Static_assert(sizeof(struct rerun_reply) <= PIPE_BUF, "a reply arrives whole or not at all");

static _Noreturn void run_child(int descriptor, struct trace *trace, const struct edit *edit,
                                const char *path)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int standard = STDIN_FILENO; nothing >= 0 && standard <= STDERR_FILENO; standard++) {
        dup2(nothing, standard);
    }
    struct rerun_reply reply = {0};
    reply.succeeded = edit_run(trace, edit, path, &reply.outcome, &reply.error);
    _exit(write(descriptor, &reply, sizeof reply) != sizeof reply);
}

bool rerun_start(struct rerun *rerun, struct trace *trace, const struct edit *edit,
                 const char *path, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return error_set(error, "cannot make a pipe: %s", strerror(errno));
    }
    const pid_t child = fork();
    if (child == 0) {
        run_child(ends[1], trace, edit, path);
    }
    if (child < 0) {
        error_set(error, "cannot start a process: %s", strerror(errno));
        close(ends[0]);
    } else {
        /* Both sides set the group, so that it exists whichever of them runs first. */
        setpgid(child, child);
        *rerun = (struct rerun){child, ends[0]};
    }
    close(ends[1]);
    return child > 0;
}

bool rerun_has_ended(const struct rerun *rerun)
{
    return poll(&(struct pollfd){rerun->descriptor, POLLIN, 0}, 1, 0) > 0;
}

bool rerun_finish(struct rerun *rerun, struct edit_outcome *outcome, struct error *error)
{
    struct rerun_reply reply;
    const ssize_t size = TEMP_FAILURE_RETRY(read(rerun->descriptor, &reply, sizeof reply));
    rerun_cancel(rerun);
    if (size != sizeof reply) {
        return error_set(error, "the re-run was killed");
    }
    *outcome = reply.outcome;
    return reply.succeeded || error_set(error, "%s", reply.error.message);
}

void rerun_cancel(struct rerun *rerun)
{
    if (rerun->child != 0) {
        kill(-rerun->child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(rerun->child, NULL, 0));
        close(rerun->descriptor);
        *rerun = (struct rerun){0};
    }
}
