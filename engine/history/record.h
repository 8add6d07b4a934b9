/* Adds events to a history, and refuses those that make no sense in its model. Values are JSON, and
 * jansson reads them.
 *
 * After a mistake these return false and append what is wrong to `problem`, with no place. */
#pragma once

#include "engine/history/history.h"

struct history_source {
    uint64_t at;         /* the line or tick */
    const char *process; /* for an event that names none */
    /* A process that invokes with a greater one has been restarted, and so has given up what it was
     * doing. */
    uint64_t life;
    bt_site site;
};

/* Sets `op` to the operation that the line began or ended, until the next event; or to NULL, for a
 * line of Jepsen's nemesis. */
bool history_record_line(struct history *history, const struct history_source *source,
                         const char *line, size_t size, const struct history_op **op,
                         struct text *problem);

/* For callers that keep track of their operations, so that a process may have several open. The new
 * one is the history's last. `key` is plain text, and it and `value` may be NULL. */
bool history_record_invoke(struct history *history, const struct history_source *source,
                           const char *name, const char *key, const char *value,
                           struct text *problem);
bool history_record_end(struct history *history, const struct history_source *source, size_t index,
                        enum history_type type, const char *value, struct text *problem);
