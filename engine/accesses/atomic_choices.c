#include "engine/accesses/atomic_choices.h"

#include "engine/accesses/atomic_history.h"
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/core/decide.h"
#include "engine/core/job.h"
#include "engine/core/name.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/step.h"
#include "engine/core/tally.h"
#include "engine/core/trace_emit.h"
#include "engine/memory/symbols.h"
#include "engine/models/faults/binary_fault.h"
#include "engine/search/swarm.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    /* Enough to break code that looks a second time. */
    STALE_LOADS_IN_A_ROW = 2,
    FAILURES_IN_A_ROW = 1,
};

static struct map streaks; /* of departures, by thread, site and atomic */

struct offer {
    const struct history *history;
    size_t ages[HISTORY_STORES_MAX];
    size_t count;
};

static uint64_t streak_key(const struct history *history)
{
    return hash_at(hash_at(run.actor->key, (uintptr_t)run.site), history->key + history->offset);
}

static uint64_t streak_of(const struct history *history)
{
    return streaks.count == 0 ? 0 : map_get(&streaks, streak_key(history)).number;
}

static void end_streak(const struct history *history)
{
    if (streaks.count > 0) {
        map_remove(&streaks, streak_key(history));
    }
}

static void extend_streak(const struct history *history)
{
    map_put(&streaks, streak_key(history), MAP_NUMBER(streak_of(history) + 1));
}

/* Only a global has a name that outlasts a rebuild. */
static struct name *name_point(struct history *history, const char *verb)
{
    if (history->label == NULL) {
        struct text *text = scratch_text();
        history->label =
            name_get(symbols_describe_global(history->address, text) ? text->bytes : "an atomic");
    }
    return name_join(hash_at(hash_at(run.actor->key, history->label->key), (uintptr_t)verb),
                     run.actor->text, verb, history->label->text);
}

static void note_bound(enum rate rate, const char *label)
{
    if (!rates_are_off(&job.rates, rate)) {
        TALLY_BY_KEY(TALLY_FIXED, (uintptr_t)label, "%s", label);
    }
}

/* Of the stores with one value the oldest stands for all, since it leaves later loads the most
 * freedom. One that has only been repeated since is no option. */
static void list_options(struct offer *offer, size_t readable)
{
    const struct history *history = offer->history;
    bool has_changed = false;
    offer->count = 1;
    for (size_t age = 1; age < readable; age++) {
        const atomic_value value = history_store(history, age)->value;
        has_changed |= value != history_store(history, 0)->value;
        bool is_oldest = true;
        for (size_t older = age + 1; older < readable; older++) {
            is_oldest &= history_store(history, older)->value != value;
        }
        if (has_changed && is_oldest) {
            offer->ages[offer->count++] = age;
        }
    }
}

/* A large number is likely to be an address, which a rebuild would change. */
static enum option_verb describe(const struct point *point, uint64_t option, struct text *operand)
{
    const struct offer *offer = point->context;
    const size_t spare_bits = 8 * (sizeof(atomic_value) - offer->history->size);
    const atomic_value value = history_store(offer->history, offer->ages[option])->value;
    const __int128_t number = (__int128_t)(value << spare_bits) >> spare_bits;
    enum {
        ADDRESS_LEAST = 1 << 22
    };
    if (option == 0) {
        text_append(operand, "newest");
    } else if (offer->history->size < sizeof(void *) ||
               (number > -ADDRESS_LEAST && number < ADDRESS_LEAST)) {
        text_format(operand, "stale %" PRId64, (int64_t)number);
    } else {
        text_format(operand, "stale value %" PRIu64, option);
    }
    return OPTION_READ;
}

static uint64_t sample(const struct point *point, uint64_t bits)
{
    static const struct swarm_rate swarm = {"stale load", .one_in_min = 2, .one_in_max = 32,
                                            .quiet_percent = 20};
    const double chance =
        job.rates.is_set[RATE_STALE_LOAD] ? job.rates.of[RATE_STALE_LOAD] : swarm_draw(&swarm, 0);
    return swarm_fires(chance, bits) ? 1 + hash_below(hash_mix(bits), point->option_count - 1) : 0;
}

static enum rate rate_of(const struct point *point, uint64_t option)
{
    (void)point, (void)option;
    return RATE_STALE_LOAD;
}

/* If the store that overwrote an option could have come after this load, the reduced search finds
 * that option as the newest, by running the load earlier. */
static uint64_t count_covered(const struct offer *offer)
{
    size_t option = 1;
    while (option < offer->count &&
           !step_precedes(history_store(offer->history, offer->ages[option] - 1)->tick)) {
        option++;
    }
    return option - 1;
}

size_t atomic_choose_store(struct history *history, int order)
{
    const size_t readable = history_count_readable(history, order);
    struct offer offer = {.history = history};
    list_options(&offer, MIN(readable, HISTORY_STORES_MAX));
    if (readable > HISTORY_STORES_MAX) {
        note_bound(RATE_STALE_LOAD, "a load reads one of the last 8 stores");
    }
    size_t age = 0;
    if (offer.count > 1 && streak_of(history) == STALE_LOADS_IN_A_ROW) {
        note_bound(RATE_STALE_LOAD, "at most 2 stale loads in a row at a site");
    } else if (offer.count > 1) {
        struct name *name = name_point(history, " loads ");
        age = offer.ages[decide(&(struct point){.kind = DECISION_FAULT,
                                                .option_count = offer.count,
                                                .name = name,
                                                .site = run.site,
                                                .occurrence = ++name->decisions,
                                                .covered_count = count_covered(&offer),
                                                .describe = describe,
                                                .sample = sample,
                                                .rate_of = rate_of,
                                                .context = &offer})];
    }
    (age == 0 ? end_streak : extend_streak)(history);
    return age;
}

bool atomic_choose_failure(struct history *history)
{
    static const struct binary_fault failure = {
        OPTION_SUCCEED,
        {OPTION_FAIL, ""},
        RATE_WEAK_EXCHANGE,
        .swarm = {"weak exchange", .one_in_min = 2, .one_in_max = 32, .quiet_percent = 30}};
    bool fails = false;
    if (streak_of(history) == FAILURES_IN_A_ROW) {
        note_bound(RATE_WEAK_EXCHANGE, "no weak exchange fails twice in a row");
    } else {
        struct name *name = name_point(history, " exchanges ");
        fails = binary_fault_strikes(&failure, name, ++name->decisions, run.site);
    }
    (fails ? extend_streak : end_streak)(history);
    return fails;
}
