#include "engine/core/spin.h"

#include "engine/base/hash.h"
#include "engine/core/site.h"

#include <time.h>

enum {
    LIKE_ROUNDS = 2,
    /* The anchor moves on after this many accesses, since it may lie before the loop. */
    ROUND_STEPS_MAX = 32,
    CLOCK_READS = 1000,
};

void spin_confirm(struct actor *actor)
{
    actor->spin.site = actor->site;
    actor->spin.yields = 0;
}

bool spin_was_ever_suspected(const struct actor *actor)
{
    return actor->spin.site != SITE_NONE || spin_is_suspected(actor);
}

bool spin_shows_signs(const struct actor *actor)
{
    return actor->site != SITE_NONE &&
           (actor->spin.yields > SPIN_YIELDS_AGAIN || actor->site == actor->spin.site);
}

void spin_note_access(struct actor *actor, struct spin_loop *loop, const void *address,
                      bool is_read, uint64_t value, bool sees_all)
{
    const uint64_t access = hash_at((uintptr_t)address, (uintptr_t)run.site);
    if (access == loop->anchor) {
        const bool is_alike = loop->has_read && loop->round == loop->last_round;
        *loop = (struct spin_loop){access, .last_round = loop->round,
                                   .like_rounds = is_alike ? loop->like_rounds + 1 : 0};
        if (!is_alike || !sees_all) {
            actor->spin.like_rounds = 0;
        } else if (actor->spin.like_rounds < LIKE_ROUNDS) {
            actor->spin.like_rounds++;
        }
    } else if (++loop->steps > ROUND_STEPS_MAX || (loop->anchor == 0 && is_read)) {
        *loop = (struct spin_loop){.anchor = access};
        actor->spin.like_rounds = 0;
    }
    loop->round = (loop->round ^ access) * HASH_GOLDEN + value;
    loop->has_read |= is_read;
}

bool spin_must_give_way(struct actor *actor, struct spin_loop *loop)
{
    /* A round that differed from the last shows that the spin has ended. */
    if (loop->like_rounds == 0 && loop->anchor != 0) {
        actor->spin.site = SITE_NONE;
    }
    if (loop->like_rounds < LIKE_ROUNDS || loop->has_given_way) {
        return false;
    }
    loop->has_given_way = true;
    actor->spin.site = run.site;
    /* So that spin_note_yield reports the yield that follows. */
    actor->spin.yields |= SPIN_YIELDS_AGAIN - 1;
    return true;
}

bool spin_has_like_rounds(const struct actor *actor)
{
    return actor->spin.like_rounds >= LIKE_ROUNDS;
}

bool spin_has_a_like_round(const struct actor *actor)
{
    return actor->spin.like_rounds > 0;
}

void spin_demand_another_round(struct actor *actor)
{
    actor->spin.like_rounds = actor->spin.like_rounds > 0;
}

bool spin_note_clock_read(struct spin_clock_reads *reads)
{
    /* The little that a call costs does not count as a change. */
    const bt_time instant = run.now - run.time_passed;
    reads->count = reads->instant == instant ? reads->count + 1 : 1;
    reads->instant = instant;
    const bool polls = reads->count >= (reads->has_polled ? SPIN_YIELDS_AGAIN : CLOCK_READS);
    reads->has_polled |= polls;
    return polls;
}
