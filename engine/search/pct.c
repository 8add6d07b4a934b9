/* Always runs the ready actor of highest priority, and at a few random ticks demotes it below all
 * others (Burckhardt, Kothari, Musuvathi and Nagarakatte, "A Randomized Scheduler with
 * Probabilistic Guarantees of Finding Bugs", 2010).
 *
 * The paper places its demotions within the known length of a run. Here a run is a function of its
 * seed alone, so the seed guesses a length; when that has passed it places them again, which also
 * keeps a spinner from starving the task that it waits for. */
#include "engine/base/invariant.h"
#include "engine/base/list.h"
#include "engine/base/map.h"
#include "engine/search/tactic.h"

enum {
    DEMOTIONS_MAX = 4
};

static struct {
    bool by_class;
    uint64_t length, demotion_count;
    uint64_t picks_left, demotions_left; /* in this stretch */
    uint64_t demotions_made;
    struct map demoted;
    uint64_t sound_rank; /* a rank that is known to be current, which spares a look at `demoted` */
} tactic;

static uint64_t group_of(const struct actor *actor)
{
    return tactic.by_class ? tactic_class_of(actor) : actor->name->key;
}

/* Lower runs first. */
static uint64_t rank_of(const struct actor *actor)
{
    const uint64_t group = group_of(actor);
    const uint64_t demotion = map_get(&tactic.demoted, group).number;
    return demotion != 0 ? UINT64_C(1) << 63 | demotion : hash_mix(run.search_seed + group) >> 1;
}

/* A demotion also shuffles a class, or a spinner would starve another of its own class for ever. */
static void enter(struct actor *actor)
{
    const uint64_t rank = rank_of(actor);
    const uint64_t demotion = rank >> 63 != 0 ? rank : 0;
    const uint64_t tie =
        hash_at(run.search_seed ^ actor->name->key, actor->is_light ? actor->occurrence : demotion);
    queue_add(scheduler_ranking(), (struct queue_entry){rank, tie, &actor->rank});
}

/* Actors join the ready set only at its ends, so those not yet ranked are near them. */
static void enter_newcomers(uint64_t count)
{
    const struct queue *ranking = scheduler_ranking();
    struct actor *actor = scheduler_ready_at(0);
    for (; ranking->count < count && actor->rank.place == 0; actor = scheduler_ready_after(actor)) {
        enter(actor);
    }
    for (actor = NULL; ranking->count < count;) {
        actor = scheduler_ready_before(actor);
        if (actor->rank.place == 0) {
            enter(actor);
        }
    }
}

static struct actor *leader(void)
{
    struct queue *ranking = scheduler_ranking();
    INVARIANT(ranking->count == scheduler_ready_count());
    for (;;) {
        struct actor *actor = CONTAINER_OF(ranking->items[0].link, struct actor, rank);
        if (tactic.demotions_made == 0 || ranking->items[0].key == tactic.sound_rank ||
            ranking->items[0].key == rank_of(actor)) {
            tactic.sound_rank = ranking->items[0].key;
            return actor;
        }
        queue_remove(ranking, &actor->rank);
        enter(actor);
    }
}

static uint64_t pick(uint64_t count)
{
    if (tactic.picks_left == 0) {
        /* Demoting a class reorders all its members, so a crowd gets a longer stretch. */
        tactic.picks_left = tactic.length + count;
        tactic.demotions_left = tactic.demotion_count;
    }
    if (scheduler_ranking()->count < count) {
        enter_newcomers(count);
    }
    if (tactic.demotions_left > 0 &&
        hash_below(tactic_bits(), tactic.picks_left) < tactic.demotions_left) {
        tactic.demotions_left--;
        map_put(&tactic.demoted, group_of(leader()), MAP_NUMBER(++tactic.demotions_made));
        tactic.sound_rank = 0;
    }
    tactic.picks_left--;
    return scheduler_option_of(leader());
}

tactic_pick pct_begin(bool by_class)
{
    tactic.by_class = by_class;
    tactic.length = tactic_scale(2, 10);
    tactic.demotion_count = 1 + hash_below(tactic_bits(), DEMOTIONS_MAX);
    return pick;
}
