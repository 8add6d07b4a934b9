#include "engine/kernel/process.h"

#include "engine/base/invariant.h"
#include "engine/base/text.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/task.h"
#include "engine/kernel/server.h"
#include "engine/kernel/thread.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"
#include "engine/protocol/limits.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

enum {
    DESCRIPTORS_USUAL = 1024,
    DESCRIPTORS_MAX = 1 << 20
};

struct list processes;
static pid_t ids_used;
static PERSISTENT void (*judge_exit)(int status);
static const char *latest_failure;

struct process *process_current(void)
{
    const struct thread *thread = thread_current();
    /* A stream's callback runs on the node that added it, in whichever task has pushed. */
    const bool is_visiting = run.phase == PHASE_ATOMIC && thread->process->node != run.node &&
                             thread->task != NULL && &thread->task->actor == scheduler_current();
    return is_visiting ? process_of(run.node) : thread->process;
}

struct process *process_find(pid_t id)
{
    const bt_node *node = process_current()->node;
    PROCESSES_EACH(process)
    {
        if (process->id == id && process->node == node) {
            return process;
        }
    }
    return NULL;
}

struct thread *process_thread_of(const struct process *process, pid_t id)
{
    LIST_EACH (link, &process->threads) {
        if (CONTAINER_OF(link, struct thread, link)->id == id) {
            return CONTAINER_OF(link, struct thread, link);
        }
    }
    return NULL;
}

struct thread *process_find_thread(pid_t id)
{
    struct thread *self = thread_current();
    if (id == self->id) {
        return self;
    }
    PROCESSES_EACH(process)
    {
        struct thread *thread =
            process->node == self->process->node ? process_thread_of(process, id) : NULL;
        if (thread != NULL) {
            return thread;
        }
    }
    return NULL;
}

pid_t process_next_id(void)
{
    return NODE_PROCESS_ID + ++ids_used;
}

void process_judge_with(void (*judge)(int status))
{
    judge_exit = judge;
}

void process_add_resource(struct process *process, struct process_resource *resource)
{
    list_append(&process->resources, &resource->link);
}

void process_release_resources(struct process *process, bool is_exec)
{
    for (struct list_link *link = process->resources.first, *next = NULL; link != NULL;
         link = next) {
        struct process_resource *resource = CONTAINER_OF(link, struct process_resource, link);
        next = link->next;
        if (!is_exec || !resource->survives_exec) {
            list_remove(&process->resources, link);
            resource->release(resource);
        }
    }
}

void process_reap(struct process *process)
{
    INVARIANT(process->has_ended);
    process->parent = NULL;
    list_remove(&processes, &process->link);
}

void process_report(struct process *process, int status)
{
    struct process *parent = process->parent;
    process->status = status;
    process->has_news = true;
    const bool is_wanted = parent != NULL && signal_tell_parent(process);
    if (parent != NULL) {
        task_wake_all(&parent->child_waiters);
    }
    if (process->has_ended && !is_wanted) {
        process_reap(process);
    }
}

/* All but its threads. */
static void dismantle(struct process *process, int status)
{
    process->has_ended = true;
    node_remove_resource(process->node, &process->resource);
    process_release_resources(process, false);
    descriptors_close_all(process);
    array_free(&process->pending);
    for (struct process *child = process_at(processes.first), *next = NULL; child != NULL;
         child = next) {
        next = process_at(child->link.next);
        if (child->parent == process) {
            child->parent = NULL;
            if (child->has_ended) {
                process_reap(child);
            }
        }
    }
    task_wake_all(&process->vfork_waiters);
    process_report(process, status);
}

static void end_threads(struct process *process)
{
    while (process->threads.first != NULL) {
        thread_end(CONTAINER_OF(process->threads.first, struct thread, link));
    }
}

static void evict(struct node_resource *resource)
{
    struct process *process = CONTAINER_OF(resource, struct process, resource);
    if (process->is_under_test) {
        process->node->process = NULL;
    } else {
        end_threads(process);
        space_release(process->space);
    }
    dismantle(process, SIGKILL);
}

void process_end(struct process *process, int status)
{
    if (process->is_under_test) {
        judge_exit(status);
    }
    if (process->node->server != NULL) {
        server_note_exit(process->node->server, process, status);
    }
    const bool is_own = process == process_current();
    end_threads(process);
    space_release(process->space);
    dismantle(process, status);
    if (is_own) {
        thread_leave();
    }
}

static struct process *add(bt_node *node, pid_t id)
{
    struct process *process = ARENA_NEW(struct process);
    process->node = node;
    process->id = process->group = process->session = id;
    process->creation_mask = S_IWGRP | S_IWOTH;
    list_append(&processes, &process->link);
    node_add_resource(node, &process->resource, evict);
    return process;
}

static void set_standard_limits(struct process *process)
{
    for (size_t at = 0; at < ARRAY_LENGTH(process->limits); at++) {
        process->limits[at] = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};
    }
    process->limits[RLIMIT_NICE] = process->limits[RLIMIT_RTPRIO] = (struct rlimit){0};
    process->limits[RLIMIT_NOFILE] = (struct rlimit){DESCRIPTORS_USUAL, DESCRIPTORS_MAX};
    process->limits[RLIMIT_SIGPENDING] = (struct rlimit){SIGNAL_QUEUED_MAX, SIGNAL_QUEUED_MAX};
    process->limits[RLIMIT_STACK].rlim_cur = limits.of[LIMIT_STACK_BYTES];
}

struct process *process_new_first(void)
{
    struct process *process = node_of_test->process = add(node_of_test, NODE_PROCESS_ID);
    process->is_under_test = true;
    set_standard_limits(process);
    process->descriptors.pool = channel->is_exec != 0 ? NULL : ARENA_NEW(struct descriptor_pool);
    return process;
}

struct process *process_new_on(bt_node *node)
{
    struct process *process = add(node, process_next_id());
    set_standard_limits(process);
    process->forked_at = run.now;
    return process;
}

static void inherit(const struct process *parent, struct process *child)
{
    memcpy(child->limits, parent->limits, sizeof child->limits);
    child->actions = parent->actions == NULL
                         ? NULL
                         : arena_copy(parent->actions, NSIG * sizeof *parent->actions);
    child->executable = parent->executable;
    child->forked_at = run.now;
    child->words = parent->words;
    child->environment = parent->environment;
    child->end = parent->end;
}

struct process *process_of(bt_node *node)
{
    if (node->process == NULL) {
        struct process *first = node_of_test->process;
        struct process *process = node->process = add(node, NODE_PROCESS_ID);
        inherit(first, process);
        process->is_under_test = process->lives_on = true;
        process->space = first->space;
        process->descriptors.pool = first->descriptors.pool;
        if (process->descriptors.pool == NULL) {
            descriptors_copy(first, process);
        }
    }
    return node->process;
}

struct process *process_fork(struct process *parent, struct space *space)
{
    struct process *child = add(parent->node, process_next_id());
    inherit(parent, child);
    child->parent = parent;
    child->space = space;
    child->group = parent->group;
    child->session = parent->session;
    child->working = parent->working;
    child->creation_mask = parent->creation_mask;
    descriptors_copy(parent, child);
    return child;
}

void process_note_failure(const char *message)
{
    struct text text = {0};
    text_format(&text, "%s %s", run_actor_name(), message);
    latest_failure = text.bytes;
}

const char *process_latest_failure(void)
{
    return latest_failure;
}
