#include "engine/kernel/server.h"

#include "engine/base/hash.h"
#include "engine/core/decide.h"
#include "engine/core/scratch.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/process.h"
#include "engine/models/network/host.h"

#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>

#define STAGGER_MAX BT_US(100)

enum {
    OUTPUT_BYTES_KEPT = 2048,
    OUTPUT_LINES_SHOWN = 12,
    LINE_BYTES_SHOWN = 300,
};

static struct list held;

/* Replicas that started in the same nanosecond would seed their generators alike from the clock,
 * and then draw the same election timeouts for ever. */
void server_stagger(const struct server *server)
{
    const uint64_t bits = hash_at(decide_stream_seed(run.node->key), server->boots);
    bt_sleep_at(server->site, 1 + (bt_time)hash_below(bits, STAGGER_MAX));
}

void server_wait_if_held(void)
{
    if (server_is_held(run.node->server) && run.phase == PHASE_TASK) {
        const bt_site site = run.site;
        task_wait(&(struct wait){"waits for ", "the boot", " to end", &held, BT_FOREVER, 0});
        server_stagger(run.node->server);
        run.site = site;
    }
}

void server_release_held(void)
{
    task_wake_all(&held);
}

void server_note_output(struct server *server, const char *bytes, size_t size)
{
    struct text *output = &server->output;
    const char *wanted = server->has_printed ? NULL : server->settings.ready_output;
    const size_t skipped = wanted != NULL ? 0 : size - MIN(size, OUTPUT_BYTES_KEPT);
    text_append_bytes(output, bytes + skipped, size - skipped);
    if (wanted != NULL) {
        server->has_printed = memmem(output->bytes, output->size, wanted, strlen(wanted)) != NULL;
    }
    if (output->size > 2 * OUTPUT_BYTES_KEPT) {
        memmove(output->bytes, output->bytes + output->size - OUTPUT_BYTES_KEPT, OUTPUT_BYTES_KEPT);
        text_truncate(output, OUTPUT_BYTES_KEPT);
    }
}

/* Where the last `count` lines begin. The text must not end in a newline. */
static const char *last_lines(const char *start, const char *end, int count)
{
    const char *line = end;
    for (; line > start && (line[-1] != '\n' || --count > 0); line--) {
    }
    return line;
}

void server_fail(const struct server *server, enum failure_kind failure, const char *deed)
{
    const char *start = text_string(&server->output);
    const char *end = start + server->output.size;
    while (end > start && (end[-1] == '\n' || end[-1] == '\r')) {
        end--;
    }
    const char *last = last_lines(start, end, 1);
    for (const char *line = last_lines(start, end, OUTPUT_LINES_SHOWN);
         line < end && last > start;) {
        const size_t size = MIN(strcspn(line, "\n"), (size_t)(end - line));
        emit_detail(SITE_NONE, "%s: %.*s", server->node->name, (int)MIN(size, LINE_BYTES_SHOWN),
                    line);
        line += size + 1;
    }
    const char *message =
        scratch_format("%s %s%s%.*s", server->node->name, deed, last < end ? ": " : "",
                       (int)MIN(end - last, LINE_BYTES_SHOWN), last);
    if (server->boots == 1 && !server->is_ready && !server->settings.is_client) {
        run_error_at(server->site, "%s", message);
    }
    run_fail(server->site, failure, "%s", message);
}

static bool has_other_process(const struct process *process)
{
    PROCESSES_EACH(other)
    {
        if (other != process && other->node == process->node && !other->has_ended &&
            !other->is_under_test) {
            return true;
        }
    }
    return false;
}

static const char *describe_status(const struct server *server, int status)
{
    /* A shell turns its child's crash into a status, and the crash says more. */
    const char *cause = process_latest_failure();
    const size_t size = strlen(server->node->name);
    const bool is_own =
        cause != NULL && strncmp(cause, server->node->name, size) == 0 && cause[size] == '/';
    const char *ending = WIFEXITED(status)
                             ? scratch_format("exited with status %d", WEXITSTATUS(status))
                         : sigabbrev_np(WTERMSIG(status)) == NULL
                             ? scratch_format("died of signal %d", WTERMSIG(status))
                             : scratch_format("died of SIG%s", sigabbrev_np(WTERMSIG(status)));
    return is_own ? scratch_format("%s (%s)", ending, cause) : ending;
}

static _Noreturn void fail_by_status(const struct server *server, const struct process *process,
                                     int status)
{
    if (emit_is_on() && WIFSIGNALED(status) && process == process_current()) {
        struct backtrace backtrace;
        run_unwind(&backtrace, RUN_FRAMES_MAX);
        emit_frames(process->space, &backtrace);
    }
    server_fail(server,
                WIFEXITED(status) && server->settings.is_client ? FAILURE_CHECK : FAILURE_CRASH,
                describe_status(server, status));
}

void server_note_exit(struct server *server, struct process *process, int status)
{
    if (process == server->first) {
        server->first_status = status;
        if (status != 0 && server->settings.is_client) {
            fail_by_status(server, process, status);
        }
    }
    if (has_other_process(process)) {
        return;
    }
    if (!server->settings.is_client) {
        fail_by_status(server, process, server->first_status != 0 ? server->first_status : status);
    }
    server->has_ended = true;
    host_retire(server->node->host);
    task_wake_all(&server->waiters);
}
