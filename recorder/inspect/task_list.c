#include "recorder/inspect/task_list.h"

#include <stdlib.h>
#include <string.h>

/* Compares indexes of the tasks. */
static int compare_tasks(const void *left, const void *right, void *tasks)
{
    const size_t first = *(const size_t *)left;
    const size_t second = *(const size_t *)right;
    const struct task_facts *all = tasks;
    return all[first].space != all[second].space ? (all[first].space > all[second].space ? 1 : -1)
                                                 : (first > second) - (first < second);
}

bool task_list_fill(struct task_list *list, struct query_session *session, struct error *error)
{
    task_list_free(list);
    const task_facts_array *tasks = inspector_tasks(query_inspector(session), error);
    if (tasks == NULL) {
        return false;
    }
    size_t *order = pool_allocate(&list->pool, tasks->count * sizeof *order);
    for (size_t at = 0; at < tasks->count; at++) {
        order[at] = at;
    }
    qsort_r(order, tasks->count, sizeof *order, compare_tasks, tasks->items);
    for (size_t at = 0; at < tasks->count; at++) {
        array_push(&list->tasks, (struct listed_task){.facts = tasks->items[order[at]]});
    }
    return true;
}

/* The frames of a stripped file all read the same, so one stands for a stretch of them. */
static void drop_repeated_unknowns(stack_frame_array *frames)
{
    size_t kept = 0;
    ARRAY_EACH (frame, frames) {
        if (kept == 0 || strcmp(frame->function, "??") != 0 ||
            strcmp(frames->items[kept - 1].function, "??") != 0) {
            frames->items[kept++] = *frame;
        }
    }
    frames->count = kept;
}

void task_list_read(struct task_list *list, struct query_session *session, size_t index)
{
    struct listed_task *task = &list->tasks.items[index];
    if (task->is_read) {
        return;
    }
    task->is_read = true;
    stack_frame_array *frames = &task->frames;
    query_stack(session, task->facts.task, frames, &list->pool, &error_ignored);
    if (query_users_frame(frames) == NULL) {
        /* That is where the engine has the stacks of its own tasks seem to end. */
        frames->count -= frames->count > 0 && strcmp(array_last(frames).function, "_start") == 0;
        drop_repeated_unknowns(frames);
        return;
    }
    size_t kept = 0;
    for (size_t at = 0; at < frames->count; at++) {
        if (frames->items[at].is_users ||
            (at + 1 < frames->count && frames->items[at + 1].is_users)) {
            frames->items[kept++] = frames->items[at];
        }
    }
    frames->count = kept;
}

size_t task_list_find(const struct task_list *list, uint64_t task)
{
    for (size_t at = 0; at < list->tasks.count; at++) {
        if (list->tasks.items[at].facts.task == task) {
            return at;
        }
    }
    return 0;
}

void task_list_free(struct task_list *list)
{
    ARRAY_EACH (task, &list->tasks) {
        array_free(&task->frames);
    }
    array_free(&list->tasks);
    pool_free(&list->pool);
}
