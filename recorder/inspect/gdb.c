#include "recorder/inspect/gdb.h"

#include "recorder/inspect/inspector.h"
#include "recorder/inspect/stub.h"
#include "recorder/program/program.h"

#include <errno.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* Nothing from a trace can become part of a command. */
#define QUIETLY(command) "pipe " command " | cat >/dev/null\n"

/* clang-format off */
static const char commands[] =
    "set sysroot\n"
    "set print thread-events off\n"
    "set print inferior-events off\n"
    "set confirm off\n"
    QUIETLY("skip -rfunction ^bt_.*_at$")
    QUIETLY("skip -gfile engine/*/*.[ch]")
    QUIETLY("skip -gfile engine/*/*/*.[ch]")
    /* Just after a call, `next` passes the prologue. It is an error where there are no lines. */
    "define bt-show-arrival\n"
    "  pipe info line *$pc | grep -q '^Line .* starts at address [^ ]* <[^+]*> and'\n"
    "  if $_shell_exitcode == 0\n"
    "    " QUIETLY("next")
    "  end\n"
    "  frame\n"
    "end\n"
    "define tick\n"
    "  if $argc == 0\n"
    "    monitor tick\n"
    "  else\n"
    "    eval \"monitor start %lu\", $arg0\n"
    "    " QUIETLY("continue")
    "    " QUIETLY("sharedlibrary")
    "    bt-show-arrival\n"
    "  end\n"
    "end\n"
    "document tick\n"
    "Say which tick this is, or given N, go to the first of your code in tick N.\n"
    "end\n"
    "define hookpost-monitor\n"
    "  " QUIETLY("maintenance flush register-cache")
    "  " QUIETLY("maintenance flush dcache")
    "end\n";
/* clang-format on */

struct session {
    struct inspector *inspector;
    struct stub *stub;
};

static void session_close(struct session *session)
{
    stub_close(session->stub);
    inspector_close(session->inspector);
}

static bool arrive(struct session *session, struct trace *trace, const struct program *program,
                   uint64_t tick, struct error *error)
{
    session->inspector = inspector_open(trace, program, tick, error);
    if (session->inspector == NULL || !inspector_go_into(session->inspector, tick, error)) {
        return false;
    }
    SCOPED(text_free) struct text arrival = {0};
    inspector_describe_arrival(session->inspector, tick, &arrival);
    fputs(text_string(&arrival), stdout);
    return true;
}

/* Returns gdb's wait status. */
static int serve_child(struct session *session, pid_t child)
{
    enum {
        LOOK_PERIOD_MS = 100
    };
    int status = 0;
    for (;;) {
        struct pollfd input = {stub_descriptor(session->stub), POLLIN, 0};
        if (poll(&input, 1, LOOK_PERIOD_MS) <= 0) {
            if (waitpid(child, &status, WNOHANG) == child) {
                return status;
            }
        } else if (!stub_serve(session->stub)) {
            stub_close(session->stub);
            session->stub = NULL;
            TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
            return status;
        }
    }
}

/* Ctrl-C is for gdb, as it would be under system(). */
static bool spawn_and_serve(struct session *session, const char *const *words, struct error *error)
{
    struct sigaction before;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &before);
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGINT);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    pid_t child = 0;
    const int failure =
        posix_spawnp(&child, words[0], NULL, &attributes, (char *const *)words, environ);
    const int status = failure == 0 ? serve_child(session, child) : 0;
    posix_spawnattr_destroy(&attributes);
    sigaction(SIGINT, &before, NULL);
    if (failure != 0) {
        return error_set(error, "cannot start gdb: %s", strerror(failure));
    }
    return status == 0 || error_set(error, "gdb ended with an error");
}

static bool start(struct session *session, const struct program *program,
                  const struct gdb_visit *visit, int script, struct error *error)
{
    char script_path[32];
    snprintf(script_path, sizeof script_path, "/proc/self/fd/%d", script);
    const char *const ours[] = {"gdb", "-q", "-se", program->path, "-x", script_path};
    SCOPED(array_release) ARRAY(const char *) words = {0};
    for (size_t at = 0; at < ARRAY_LENGTH(ours) + visit->flag_count; at++) {
        array_push(&words,
                   at < ARRAY_LENGTH(ours) ? ours[at] : visit->flags[at - ARRAY_LENGTH(ours)]);
    }
    array_push(&words, NULL);
    fflush(NULL);
    return spawn_and_serve(session, words.items, error);
}

bool gdb_run(struct trace *trace, const struct program *program, struct gdb_visit *visit,
             struct error *error)
{
    SCOPED(session_close) struct session session = {0};
    if (!arrive(&session, trace, program, visit->tick, error)) {
        return false;
    }
    session.stub = stub_open(session.inspector, error);
    if (session.stub == NULL) {
        return false;
    }
    const int script = memfd_create("backtick-gdb", 0);
    const bool ran = dprintf(script, "%s" QUIETLY("target remote %s") "bt-show-arrival\n", commands,
                             stub_address(session.stub)) > 0
                         ? start(&session, program, visit, script, error)
                         : error_set(error, "cannot prepare gdb: %s", strerror(errno));
    close(script);
    visit->tick = inspector_tick(session.inspector);
    return ran;
}

bool gdb_serve(struct trace *trace, const struct program *program, uint64_t tick, uint16_t port,
               struct error *error)
{
    SCOPED(session_close) struct session session = {0};
    if (!arrive(&session, trace, program, tick, error)) {
        return false;
    }
    session.stub = stub_open_port(session.inspector, port, error);
    if (session.stub == NULL) {
        return false;
    }
    printf("Listening for gdb: target remote %s\n", stub_address(session.stub));
    fflush(stdout);
    while (stub_serve(session.stub)) {
    }
    return true;
}
