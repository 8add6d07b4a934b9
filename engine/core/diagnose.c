#include "engine/core/diagnose.h"

#include "engine/base/array.h"
#include "engine/base/memory.h"
#include "engine/core/name.h"
#include "engine/core/scheduler.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/core/spin.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/platform/frame.h"

#include <inttypes.h>
#include <string.h>

enum {
    TASKS_IN_MESSAGE = 3,
    TASKS_IN_DETAIL = 100,
};

const char *diagnose_wait(const bt_task *task)
{
    const struct wait *wait = &task->wait;
    struct text *text = scratch_text();
    text_format(text, "%s%s%s", wait->before, wait->subject, wait->after);
    if (task->blocked_on != NULL) {
        /* What it waits for is named from its own process's symbols. */
        struct seat *seat = seat_current;
        seat_current = task->actor.seat;
        task->blocked_on->describe(task->blocked_on, text);
        seat_current = seat;
    }
    if (wait->deadline != BT_FOREVER && wait->deadline > task->waiting_since) {
        text_append(text, " until ");
        text_append_time(text, wait->deadline);
    }
    return text->bytes;
}

void diagnose_absence(const char *name, uint64_t occurrence, struct text *out)
{
    TASKS_EACH (task) {
        if (task->is_waiting && strcmp(task->actor.name->text, name) == 0) {
            text_format(out, "%s %s", name, diagnose_wait(task));
            return;
        }
    }
    text_format(out, "%s#%" PRIu64 " was not ready", name, occurrence);
}

static bool is_spinning(const bt_task *task)
{
    return !task->is_waiting && spin_shows_signs(&task->actor);
}

static void describe(const bt_task *task, bool with_site, struct text *out)
{
    const char *unless_waiting =
        is_spinning(task) ? "spins, yielding without ever blocking" : "is ready";
    text_format(out, "%s %s", task->actor.name->text,
                task->is_waiting ? diagnose_wait(task) : unless_waiting);
    if (with_site && task->actor.site != SITE_NONE && !site_is_address(task->actor.site)) {
        text_format(out, " at %s", site_text(task->actor.site));
    }
    if (task->is_waiting) {
        text_format(out, ", since %s", scratch_time(task->waiting_since));
    }
}

/* The message names the first few tasks, and the details name more. `place` counts from 1. */
static void report(const bt_task *task, size_t place, struct text *message)
{
    if (place <= TASKS_IN_MESSAGE) {
        text_append(message, place == 1 ? "" : "; ");
        describe(task, true, message);
    }
    if (place <= TASKS_IN_DETAIL) {
        SCOPED(text_free) struct text detail = {0};
        describe(task, false, &detail);
        emit_detail(scheduler_site_of(&task->actor), "%s", detail.bytes);
    }
}

struct diagnosis diagnose_these(bt_task *const *tasks, size_t count)
{
    bt_site site = SITE_NONE;
    struct text message = {0};
    for (size_t at = 0; at < count; at++) {
        report(tasks[at], at + 1, &message);
        site = site == SITE_NONE ? scheduler_site_of(&tasks[at]->actor) : site;
    }
    if (count > TASKS_IN_MESSAGE) {
        text_format(&message, "; and %zu more", count - TASKS_IN_MESSAGE);
    }
    return (struct diagnosis){text_string(&message), site};
}

/* Those that spin or wait for a lock are nearer the cause than those that wait for them. */
struct diagnosis diagnose_tasks(void)
{
    task_array tasks = {0};
    for (int suspects = 1; suspects >= 0; suspects--) {
        TASKS_EACH (task) {
            if ((is_spinning(task) || task->blocked_on != NULL) == suspects) {
                array_push(&tasks, task);
            }
        }
    }
    return diagnose_these(tasks.items, tasks.count);
}
