#include "engine/search/swarm.h"

#include "engine/base/invariant.h"
#include "engine/core/run.h"

uint64_t swarm_bits(const char *stream, uint64_t key)
{
    return hash_at(hash_string(stream, run.search_seed), key);
}

double swarm_draw(const struct swarm_rate *swarm, uint64_t key)
{
    INVARIANT(0 < swarm->one_in_min && swarm->one_in_min <= swarm->one_in_max);
    const uint64_t bits = swarm_bits(swarm->stream, key);
    const uint64_t choices = 64 - (uint64_t)__builtin_clzl(swarm->one_in_max / swarm->one_in_min);
    uint64_t one_in = swarm->one_in_min << hash_below(bits, choices);
    if (hash_below(hash_mix(bits), 100) < swarm->quiet_percent) {
        one_in *= swarm->quiet_divisor;
    }
    return one_in == 0 ? 0 : 1 / (double)one_in;
}
