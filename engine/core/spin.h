/* The spin detector: tells when a task looks like a spinner, a loop that waits by polling.
 *
 * All that it gives is a suspicion. That is enough to make a task give way to others. Moving the
 * clock past a spinner needs proof, which idle.c gets from laps.h. */
#pragma once

#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/step.h"

enum {
    /* A task that yields this often without blocking is a suspect. It is well above what a counted
     * loop in a test is likely to do. */
    SPIN_YIELDS = 10000,
    /* The same, at a line where it has spun before, or past the tick limit. */
    SPIN_YIELDS_AGAIN = 16,
};

/* Evidence from a task's yields. */

static inline bool spin_is_suspected(const struct actor *actor)
{
    const bool is_quick = actor->site == actor->spin.site || run.is_in_grace;
    return actor->spin.yields >= (is_quick ? SPIN_YIELDS_AGAIN : SPIN_YIELDS);
}

/* Returns true, now and then, while the task is a suspect. */
static inline bool spin_note_yield(struct actor *actor)
{
    return ++actor->spin.yields % SPIN_YIELDS_AGAIN == 0 && spin_is_suspected(actor);
}

/* The task has blocked or moved data, so it is not spinning. */
static inline void spin_note_progress(struct actor *actor)
{
    actor->spin.yields = 0;
    actor->spin.has_acted = true;
}

/* The task's step is ending. */
static inline void spin_note_step(struct actor *actor)
{
    actor->spin.has_acted |= running_step.has_acted;
}

/* Whether it has yielded so often that its yields count as work (idle.h). */
static inline bool spin_is_polling(const struct actor *actor)
{
    return actor->spin.yields >= SPIN_YIELDS;
}

/* Whether it has just yielded more than `most` times in a row, or `most_again` at a line where it
 * has spun. */
static inline bool spin_has_yielded_past(const struct actor *actor, uint32_t most,
                                         uint32_t most_again)
{
    const struct spin *spin = &actor->spin;
    return spin->yields > (actor->site == spin->site ? most_again : most);
}

/* The clock has moved for a suspect, which is quickly suspected again at the same line. */
void spin_confirm(struct actor *actor);
bool spin_was_ever_suspected(const struct actor *actor);
/* The weakest test, for the report of a run that has already gone wrong. */
bool spin_shows_signs(const struct actor *actor);

/* Evidence from a thread's accesses. A *round* runs from one access, the anchor, until the same
 * line touches the same address again. Rounds are *alike* if they make the same accesses and read
 * the same values. A zeroed one has seen nothing. */
struct spin_loop {
    uint64_t anchor;
    uint64_t round, last_round;  /* hashes */
    uint32_t steps, like_rounds; /* accesses since the anchor; rounds in a row that were alike */
    bool has_read, has_given_way;
};

/* An access at run.site. `sees_all` says that every access of this thread is reported. */
void spin_note_access(struct actor *actor, struct spin_loop *loop, const void *address,
                      bool is_read, uint64_t value, bool sees_all);
/* True once in each round of a loop whose rounds are alike. */
bool spin_must_give_way(struct actor *actor, struct spin_loop *loop);

/* Of a thread whose every access is seen: whether enough rounds were alike, or any was. */
bool spin_has_like_rounds(const struct actor *actor);
bool spin_has_a_like_round(const struct actor *actor);
/* Makes spin_has_like_rounds false until one more round has been like the last. */
void spin_demand_another_round(struct actor *actor);

/* Evidence from a thread's reads of the clock. A zeroed one has seen nothing. */
struct spin_clock_reads {
    bt_time instant;
    uint32_t count; /* at that instant */
    bool has_polled;
};

/* Returns whether the thread has found the same time so often that it may be waiting for a later
 * one. */
bool spin_note_clock_read(struct spin_clock_reads *reads);
