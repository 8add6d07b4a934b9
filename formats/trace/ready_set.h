/* The ready set of a recorded run, followed record by record. Strings are the caller's ids. */
#pragma once

#include "engine/protocol/ready.h"
#include "engine/protocol/record.h"
#include "formats/support/pool.h"

struct member {
    struct ready_link link;
    uint64_t name, node, occurrence;
    uint64_t cause;
    uint64_t site; /* of its last yield in this frame; the codec's to keep */
};

/* It must not move once cleared. */
struct roster {
    struct ready ready;
    struct member *running; /* NULL before a tick, and once its actor has yielded */
    ARRAY(struct member *) spare;
    struct pool pool;
};

/* Empties a roster, or prepares a zeroed one. */
void roster_clear(struct roster *roster);
void roster_free(struct roster *roster);

void roster_add(struct roster *roster, struct member member, bool front);

static inline size_t roster_count(const struct roster *roster)
{
    return roster->ready.slots.count;
}

static inline struct member *roster_at(const struct roster *roster, size_t option)
{
    return (struct member *)ready_at(&roster->ready, option);
}

/* Follows a record of type READY, UNREADY, TICK or YIELD, which came during tick `tick`. Returns
 * false if it cannot be followed. */
static inline bool roster_follow(struct roster *roster, const struct record *record, uint64_t tick)
{
    if (record->type == RECORD_READY) {
        const struct member member = {.name = record->ready.name,
                                      .node = record->ready.node,
                                      .occurrence = record->ready.occurrence,
                                      .cause = tick - record->ready.ticks_back};
        roster_add(roster, member, record->ready.front != 0);
        return true;
    }
    if (record->type == RECORD_YIELD) {
        if (roster->running == NULL) {
            return false;
        }
        roster->running->occurrence++;
        roster->running->cause = tick;
        ready_add(&roster->ready, &roster->running->link, record->yield.front != 0);
        roster->running = NULL;
        return true;
    }
    const uint64_t option =
        record->type == RECORD_TICK ? record->tick.pick : record->unready.option;
    if (option >= roster_count(roster)) {
        return false;
    }
    struct member *leaver = roster_at(roster, option);
    ready_remove(&roster->ready, &leaver->link);
    struct member *unused = leaver;
    if (record->type == RECORD_TICK) {
        unused = roster->running;
        roster->running = leaver;
    }
    if (unused != NULL) {
        array_push(&roster->spare, unused);
    }
    return true;
}
