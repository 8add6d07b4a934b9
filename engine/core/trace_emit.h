/* Emits the records of a run that is being recorded, from which the supervisor makes a trace.
 * Nothing here may change the run: it allocates no object, makes no name and adds nothing to the
 * hash. */
#pragma once

#include "engine/base/text.h"
#include "engine/core/job.h"
#include "engine/core/name.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/words.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Only for the end of a run, which must have no further tick. */
extern bool emit_is_muted;

static inline bool emit_is_on(void)
{
    return __builtin_expect((job.flags & JOB_RECORDS) != 0, 0) && !emit_is_muted;
}

/* These return the id of a string, which is sent the first time. */
uint64_t emit_name(struct name *name);
uint64_t emit_node(bt_node *node);
/* For any other text that may come again. */
uint64_t emit_label(const char *text);

/* An event at run.site. `peer` may be NULL; `cause` is a tick. The macros evaluate their arguments
 * only in a recording. */
PRINTF_LIKE(4, 0)
void emit_event_list(enum event_kind kind, bt_node *peer, uint64_t cause, const char *format,
                     va_list arguments);
PRINTF_LIKE(4, 5)
void emit_event(enum event_kind kind, bt_node *peer, uint64_t cause, const char *format, ...);
#define EMIT_EVENT(...) (emit_is_on() ? emit_event(__VA_ARGS__) : (void)0)
#define EMIT_NOTE(...) EMIT_EVENT(EVENT_NOTE, NULL, run_tick(), __VA_ARGS__)
/* `finish` is called once, before the next event or the end of the run. It is for an event that
 * has happened, but cannot be told yet. */
void emit_postpone(void (*finish)(void));
/* Calls it now, if there is one. */
void emit_catch_up(void);
void emit_output(enum event_kind kind, const char *bytes, size_t size);

/* Sets or removes an entry of the state. */
PRINTF_LIKE(4, 5)
void emit_set(enum section section, uint64_t name, uint64_t number, const char *format, ...);
void emit_unset(enum section section, uint64_t name, uint64_t number);
/* A stall ends as the clock moves, between ticks. Its entry leaves the state in the tick that
 * follows. */
void emit_stall_end(struct name *name);
void emit_begin_tick(void);

/* Between ticks: shows the time that clock_pass has let go by. */
void emit_time_passed(void);
#define EMIT_SET(...) (emit_is_on() ? emit_set(__VA_ARGS__) : (void)0)
#define EMIT_UNSET(...) (emit_is_on() ? emit_unset(__VA_ARGS__) : (void)0)

/* A line of detail for the ending that is about to come. */
PRINTF_LIKE(2, 3) void emit_detail(bt_site site, const char *format, ...);
/* The frames of a stack, as further lines of that detail. */
struct backtrace;
struct space;
void emit_frames(const struct space *space, const struct backtrace *backtrace);

/* Sent whether or not the run was recorded. */
void emit_end(const struct run_end *ending);
