/* What poll, select and epoll have in common, and the files that exist only to be polled. */
#pragma once

#include "engine/base/text.h"
#include "engine/include/backtick.h"

struct list;
struct open_file;
struct open_file_ops;

enum {
    /* How many descriptors a trace or a message names in one list. */
    READINESS_SHOWN = 6
};

/* The files that a call is about to wait for. A zeroed one is empty. */
struct awaited_files {
    const char *labels[READINESS_SHOWN];
    size_t count; /* of all, named or not */
};

void readiness_add(struct awaited_files *files, const struct open_file *file);

/* Returns 0 for the caller to look again, or -CALL_INTERRUPTED. `queue` may be NULL. */
long readiness_wait(const struct awaited_files *files, struct list *queue, bt_time deadline);

/* The deadline for a timeout in milliseconds. A negative one never ends. */
bt_time readiness_deadline(long milliseconds);

/* Appends the item at this place in a list for a trace: `3 <pipe 1> IN|HUP`. `file` may be NULL. */
void readiness_describe(size_t place, int number, const struct open_file *file, unsigned events,
                        struct text *out);

/* Ends a call that has polled, and shows it in the trace as `asked`, then its result and `ready`.
 * One that has found nothing without waiting gives way, since it may be in a loop that waits for
 * another task or for the clock. */
long readiness_finish(long result, bool has_waited, const char *asked, const char *ready);

/* Fails the call being served unless `flags` has only O_CLOEXEC, O_NONBLOCK and `others`, and there
 * is room for a descriptor. */
void readiness_check_new(int flags, int others);

/* Sets up a file with a label such as "eventfd 2", and returns a descriptor for it. */
long readiness_open(struct open_file *file, const struct open_file_ops *ops, const char *kind,
                    int flags);
