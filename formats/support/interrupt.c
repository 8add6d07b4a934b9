#include "formats/support/interrupt.h"

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "engine/base/invariant.h"

enum {
    PARTIALS_MAX = 4,
    /* How long saving may go on after a signal. The process should end within a second. */
    SAVING_MS = 500,
};

static char partials[PARTIALS_MAX][PATH_MAX];
static atomic_int partial_count, child_group;
static atomic_bool is_deferred;
static _Atomic int64_t requested_ms; /* 0 until then */

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000 + 1;
}

static void on_signal(int number)
{
    if (is_deferred) {
        requested_ms = requested_ms == 0 ? now_ms() : requested_ms;
        return;
    }
    if (child_group != 0) {
        /* Not SIGKILL, since a compiler has temporary files of its own to remove. */
        kill(-child_group, SIGTERM);
        waitpid(child_group, NULL, 0);
    }
    for (int at = 0; at < partial_count; at++) {
        unlink(partials[at]);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void interrupt_install(void)
{
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

void interrupt_defer(void)
{
    is_deferred = true;
}

bool interrupt_is_requested(void)
{
    return requested_ms != 0;
}

bool interrupt_is_overdue(void)
{
    return requested_ms != 0 && now_ms() - requested_ms >= SAVING_MS;
}

void interrupt_push_partial(const char *path)
{
    INVARIANT(partial_count < PARTIALS_MAX);
    snprintf(partials[partial_count], sizeof partials[0], "%s", path);
    partial_count++;
}

void interrupt_pop_partial(void)
{
    INVARIANT(partial_count > 0);
    partial_count--;
}

void interrupt_set_child(pid_t child)
{
    child_group = child;
}
