/* Tells a recorded run to the supervisor. Nothing here may change the run: it allocates no object,
 * makes no name and adds nothing to the hash. */
#pragma once

#include "engine/core/job.h"
#include "engine/core/name.h"
#include "engine/core/run.h"

static inline bool story_is_on(void)
{
    return __builtin_expect((job.flags & JOB_RECORDS) != 0, 0);
}

uint64_t story_name(struct name *name);
uint64_t story_node(bt_node *node);
/* For any other text that may come again. */
uint64_t story_label(const char *text);

/* An event at run.site. `peer` may be NULL; `cause` is a tick. The macros evaluate their arguments
 * only in a recording. */
PRINTF_LIKE(4, 0)
void story_event_list(enum event_kind kind, bt_node *peer, uint64_t cause, const char *format,
                      va_list arguments);
PRINTF_LIKE(4, 5)
void story_event(enum event_kind kind, bt_node *peer, uint64_t cause, const char *format, ...);
#define STORY_EVENT(...) (story_is_on() ? story_event(__VA_ARGS__) : (void)0)
#define STORY_NOTE(...) STORY_EVENT(EVENT_NOTE, NULL, run_tick(), __VA_ARGS__)
void story_output(enum event_kind kind, const char *bytes, size_t size);

/* Sets or removes an entry of the state. */
PRINTF_LIKE(4, 5)
void story_set(enum section section, uint64_t name, uint64_t number, const char *format, ...);
void story_unset(enum section section, uint64_t name, uint64_t number);
/* For an alarm: what changes as the clock moves belongs to the tick that follows. */
void story_unset_next_tick(enum section section, uint64_t name);
void story_begin_tick(void);
#define STORY_SET(...) (story_is_on() ? story_set(__VA_ARGS__) : (void)0)
#define STORY_UNSET(...) (story_is_on() ? story_unset(__VA_ARGS__) : (void)0)

/* A line of detail for the ending that is about to come. */
PRINTF_LIKE(2, 3) void story_detail(bt_site site, const char *format, ...);
/* Sent whether or not the run was recorded. */
void story_end(const struct ending *ending);

/* Space to put together a part of a message. It is used again after a few more calls. */
struct text *story_scratch(void);
/* "4.210 ms", in scratch space. */
const char *story_time(bt_time time);
