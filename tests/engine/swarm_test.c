#include "engine/core/run.h"
#include "engine/search/swarm.h"

#include <criterion/criterion.h>

struct run run;

enum {
    RUN_COUNT = 40000
};

Test(swarm, a_rate_is_off_or_each_halving_as_often_as_declared)
{
    const struct swarm_rate rate = {"a fault", .one_in_min = 2, .one_in_max = 16,
                                    .quiet_percent = 50};
    double runs[17] = {0};
    for (uint64_t seed = 0; seed < RUN_COUNT; seed++) {
        run.search_seed = hash_mix(seed);
        const double chance = swarm_draw(&rate, 0);
        cr_assert(chance == 0 || chance >= 1.0 / 16);
        runs[chance == 0 ? 0 : (size_t)(1 / chance)]++;
    }
    cr_assert_float_eq(runs[0] / RUN_COUNT, 0.5, 0.01);
    for (size_t one_in = 2; one_in <= 16; one_in *= 2) {
        cr_assert_float_eq(runs[one_in] / RUN_COUNT, 0.125, 0.01);
    }
}

Test(swarm, streams_and_keys_are_independent)
{
    double counts[8] = {0};
    for (uint64_t seed = 0; seed < RUN_COUNT; seed++) {
        run.search_seed = hash_mix(seed);
        counts[swarm_bits("one", 0) >> 63 | swarm_bits("one", 1) >> 63 << 1 |
               swarm_bits("two", 0) >> 63 << 2]++;
    }
    for (size_t at = 0; at < 8; at++) {
        cr_assert_float_eq(counts[at] / RUN_COUNT, 0.125, 0.01);
    }
}
