#include "recorder/inspect/mi.h"

#include "engine/base/array.h"
#include "recorder/inspect/mi_syntax.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOOK_PERIOD_MS = 20
};

struct mi {
    struct stub *stub;
    const struct cancel *cancel;
    pid_t child;
    int socket;
    struct text received;
    size_t taken;     /* bytes of it */
    const char *loss; /* why it can no longer be used, or NULL */
};

/* All are in force before gdb reads the program. */
static const char *const settings[] = {
    /* The system's printers show C++ containers by their items, and give them size() and []. */
    "auto-load off",
    "auto-load safe-path $datadir/auto-load",
    "auto-load scripts-directory $datadir/auto-load",
    "auto-load python-scripts on",
    "may-call-functions off",
    "may-write-memory off",
    "may-write-registers off",
    "confirm off",
    "sysroot",
    /* The system's symbols for libc take seconds to read, and hide the user's names. */
    "debug-file-directory",
    /* Every read of data must reach the stub, where a query may note it or answer it. */
    "stack-cache off",
    "backtrace past-main on",
    "print elements 1000",
    "print null-stop on",
    "print frame-arguments none",
    "breakpoint pending off",
    /* The stub is served between our other work, and a move may take any time. */
    "remotetimeout 86400",
};

static const char ended[] = "gdb ended unexpectedly";

/* Serves the stub until gdb has printed a whole line, which lasts until the next call. NULL once
 * gdb is lost. */
static char *read_line(struct mi *mi)
{
    while (mi->loss == NULL) {
        if (mi->taken == mi->received.size) {
            text_truncate(&mi->received, mi->taken = 0);
        } else {
            char *start = mi->received.bytes + mi->taken;
            char *end = memchr(start, '\n', mi->received.size - mi->taken);
            if (end != NULL) {
                *end = '\0';
                mi->taken += (size_t)(end - start) + 1;
                return start;
            }
        }
        struct pollfd inputs[] = {{mi->socket, POLLIN, 0}, {stub_descriptor(mi->stub), POLLIN, 0}};
        poll(inputs, ARRAY_LENGTH(inputs), LOOK_PERIOD_MS);
        char bytes[1 << 14];
        const ssize_t size =
            inputs[0].revents == 0 ? -1 : TEMP_FAILURE_RETRY(read(mi->socket, bytes, sizeof bytes));
        if (size > 0) {
            text_append_bytes(&mi->received, bytes, (size_t)size);
        } else if (inputs[0].revents != 0 || (inputs[1].revents != 0 && !stub_serve(mi->stub))) {
            mi->loss = ended;
        }
        if (mi->cancel->is_requested != NULL && mi->cancel->is_requested(mi->cancel->context)) {
            mi->loss = "cancelled";
        }
    }
    return NULL;
}

static void send_line(struct mi *mi, const struct text *line)
{
    for (size_t sent = 0; sent < line->size && mi->loss == NULL;) {
        const ssize_t size = TEMP_FAILURE_RETRY(
            send(mi->socket, line->bytes + sent, line->size - sent, MSG_NOSIGNAL));
        mi->loss = size < 0 ? ended : NULL;
        sent += (size_t)size;
    }
}

static bool begins(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

json_t *mi_ask(struct mi *mi, const char *command, const char *operand, struct error *error)
{
    SCOPED(text_free) struct text request = {0};
    text_append(&request, command);
    if (operand != NULL) {
        text_append(&request, " ");
        mi_syntax_quote(&request, operand);
    }
    text_append(&request, "\n");
    send_line(mi, &request);
    bool is_running = false;
    for (const char *line = read_line(mi); line != NULL; line = read_line(mi)) {
        if (begins(line, "^running")) {
            is_running = true;
        } else if (begins(line, "^error")) {
            json_auto_t *results = mi_syntax_read(line);
            error_set(error, "%s", mi_string(results, "msg"));
            return NULL;
        } else if (line[0] == '^' || (is_running && begins(line, "*stopped"))) {
            return mi_syntax_read(line);
        }
    }
    error_set(error, "%s", mi->loss);
    return NULL;
}

bool mi_tell(struct mi *mi, const char *command, const char *operand, struct error *error)
{
    json_auto_t *results = mi_ask(mi, command, operand, error);
    return results != NULL;
}

/* In a group of its own, so that the terminal's signals do not reach it. It ends with its input. */
static int spawn(struct mi *mi, int socket)
{
    static const char *const words[] = {"gdb", "-nx", "-q", "--interpreter=mi3", NULL};
    SCOPED(array_release) ARRAY(char *) variables = {0};
    for (char **variable = environ; *variable != NULL; variable++) {
        if (!begins(*variable, "DEBUGINFOD_")) {
            array_push(&variables, *variable);
        }
    }
    array_push(&variables, NULL);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const int failure = posix_spawnp(&mi->child, words[0], &actions, &attributes,
                                     (char *const *)words, variables.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool start(struct mi *mi, const char *path, struct error *error)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        return error_set(error, "cannot prepare gdb: %s", strerror(errno));
    }
    mi->socket = sockets[0];
    const int failure = spawn(mi, sockets[1]);
    close(sockets[1]);
    if (failure != 0) {
        mi->child = 0;
        return failure == ENOENT
                   ? error_set(error, "values are read with gdb, which is not in PATH; install it")
                   : error_set(error, "cannot start gdb: %s", strerror(failure));
    }
    char command[256];
    for (size_t at = 0; at < ARRAY_LENGTH(settings); at++) {
        snprintf(command, sizeof command, "-gdb-set %s", settings[at]);
        if (!mi_tell(mi, command, NULL, error)) {
            return error_prefix(error, "cannot start gdb");
        }
    }
    /* A gdb that was built without it lacks the setting. */
    mi_tell(mi, "-gdb-set debuginfod enabled off", NULL, &error_ignored);
    snprintf(command, sizeof command, "-target-select remote %s", stub_address(mi->stub));
    return mi_tell(mi, "-file-exec-and-symbols", path, error) && mi_tell(mi, command, NULL, error);
}

struct mi *mi_open(struct stub *stub, const char *path, const struct cancel *cancel,
                   struct error *error)
{
    struct mi *mi = MEMORY_NEW(struct mi, stub, cancel, .socket = -1);
    if (!start(mi, path, error)) {
        mi_close(mi);
        return NULL;
    }
    return mi;
}

void mi_close(struct mi *mi)
{
    if (mi == NULL) {
        return;
    }
    if (mi->child != 0) {
        kill(mi->child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(mi->child, NULL, 0));
    }
    if (mi->socket >= 0) {
        close(mi->socket);
    }
    text_free(&mi->received);
    memory_resize(mi, sizeof *mi, 0);
}

bool mi_is_lost(const struct mi *mi)
{
    return mi->loss != NULL;
}

const char *mi_string(const json_t *tuple, const char *name)
{
    const char *string = json_string_value(json_object_get(tuple, name));
    return string == NULL ? "" : string;
}

uint64_t mi_number(const json_t *tuple, const char *name)
{
    return strtoull(mi_string(tuple, name), NULL, 0);
}
