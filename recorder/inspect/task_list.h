/* The tasks of one moment. A stack takes milliseconds to read, so each is read when it is wanted.
 */
#pragma once

#include "recorder/inspect/query.h"

struct listed_task {
    struct task_facts facts;
    bool is_read;
    /* The user's frames and what they call; or all of them, if none is the user's. */
    stack_frame_array frames;
};

/* A zeroed one is empty. */
struct task_list {
    ARRAY(struct listed_task) tasks; /* by process, and then by age */
    struct pool pool;
};

/* Replaces the list. */
bool task_list_fill(struct task_list *list, struct query_session *session, struct error *error);
/* Does nothing if the stack has been read. One that cannot be read has no frames. */
void task_list_read(struct task_list *list, struct query_session *session, size_t index);
/* The index of a task, or 0 if it is not there. */
size_t task_list_find(const struct task_list *list, uint64_t task);
void task_list_free(struct task_list *list);
