/* Frames that another task may know of: their addresses have been stored outside the stack, given
 * to a new thread, or used by another.
 *
 * The return of such a frame is a scheduling point, which gives a search a moment at which it is
 * dead and not yet covered. No other return enters the engine. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/operation.h"

struct thread;

struct watched_frame {
    uintptr_t start, end, code;
};

/* For a program with instrumented code: the arguments of bt_spawn count as those of threads do. */
void frames_watch_start(void);

/* The running task, or NULL where frames are not followed. */
bt_task *frames_watch_task(void);

/* Of every access: a write may give away the address of a variable. */
void frames_watch_note_access(struct operation operation);
/* Before and after the running task creates a thread with this argument. */
void frames_watch_note_creating(const void *argument);
void frames_watch_note_created(bt_task *child);

void frames_watch_add(bt_task *task, struct watched_frame frame);
bool frames_watch_has(const bt_task *task, uintptr_t address);

/* The running step uses another's memory, and so cannot change places with the end of its life.
 * `owner` may be NULL. */
void frames_watch_touch(const bt_task *owner, uintptr_t address);

/* Code in the last watched function to have had the address in its frame, or 0. */
uintptr_t frames_watch_last_owner(const bt_task *task, uintptr_t address);
/* Whether the task is stopped at the return of a frame that held it. */
bool frames_watch_is_returning(const bt_task *task, uintptr_t address);
/* For each access by the running task to another's stack. If it is the first, and is to what the
 * task was given at its creation in a frame that has since returned, gives code in that function.
 * Otherwise 0. */
uintptr_t frames_watch_note_foreign(uintptr_t address);

/* The latest thread to have ended by itself with the address in its stack or its thread-local
 * variables, or NULL. */
const struct thread *frames_watch_ended_at(uintptr_t address);
