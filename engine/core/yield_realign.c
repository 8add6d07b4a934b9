#include "engine/core/yield_realign.h"

#include "engine/base/map.h"
#include "engine/core/job.h"
#include "engine/core/scheduler.h"
#include "engine/core/spin.h"
#include "engine/platform/region.h"

enum {
    /* Every set of up to this many sites is tried. Of more, as many sets are drawn. */
    SITES_ENUMERATED = 8
};

static PERSISTENT struct {
    uint64_t index;
    uint64_t site_count; /* the most that any run has met */
} search;

static struct {
    struct map numbers; /* of sites, from 1, in the order met */
    const struct actor *actor;
    uint64_t ticks; /* run.ticks when it yielded */
    bool is_renamed;
} last_yield;

static void load_state(void)
{
    search.site_count = 0;
    struct record record;
    for (size_t at = 0; job_read(&at, RECORD_DFS_FRAME, &record);) {
        search.site_count = record.frame.option_count;
    }
}

static void save_state(void)
{
    job_write(&(struct record){RECORD_DFS_FRAME, .frame = {.option_count = search.site_count}});
}

static void begin_run(uint64_t index)
{
    search.index = index;
}

static bool end_run(const struct run_end *result)
{
    (void)result;
    const uint64_t count = search.site_count;
    return search.index + 1 < (count <= SITES_ENUMERATED ? (UINT64_C(1) << count) - 1
                                                         : 1 + count + (1 << SITES_ENUMERATED));
}

const struct strategy_ops realign_strategy = {
    .load_state = load_state, .save_state = save_state, .begin_run = begin_run, .end_run = end_run};

/* Run 0 joins the ticks at every site, which also counts the sites. */
static bool is_joined(uint64_t site)
{
    if (search.index == 0) {
        return true;
    }
    if (search.site_count <= SITES_ENUMERATED) {
        return (search.index >> site & 1) != 0;
    }
    return search.index <= search.site_count
               ? search.index == site + 1
               : hash_below(hash_at(search.index, site), search.site_count) < 2;
}

void realign_note_yield(struct actor *actor, bool is_renamed)
{
    uint64_t number = map_get(&last_yield.numbers, (uintptr_t)run.site).number;
    if (number == 0) {
        number = last_yield.numbers.count + 1;
        map_put(&last_yield.numbers, (uintptr_t)run.site, MAP_NUMBER(number));
        search.site_count = number > search.site_count ? number : search.site_count;
    }
    /* A spinner must let others run, or what it waits for would never come. */
    if (is_joined(number - 1) && !spin_is_suspected(actor)) {
        last_yield.actor = actor;
        last_yield.ticks = run.ticks;
        last_yield.is_renamed = is_renamed;
        actor->name->joined_ticks += !is_renamed;
    }
}

const struct actor *realign_next(void)
{
    const bool is_due = last_yield.actor != NULL && last_yield.ticks == run.ticks;
    return is_due && last_yield.actor->state == ACTOR_READY ? last_yield.actor : NULL;
}

bool realign_is_midway(void)
{
    return realign_next() != NULL && !last_yield.is_renamed;
}
