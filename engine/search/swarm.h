/* Swarm testing (Groce and others, 2012): each run of a fuzz draws its own rate for each kind of
 * fault. No one rate suits both a run of ten ticks and one of a million, and runs in which a fault
 * is rare or absent reach states that runs with all of them do not.
 *
 * Each draw comes from a stream with a name, so that no two settings of a run are correlated. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* 64 bits that depend only on the run's search seed, the stream's name and the key. */
uint64_t swarm_bits(const char *stream, uint64_t key);

struct swarm_rate {
    const char *stream;
    /* A run's rate is one in `one_in_min`, halved some number of times but never past one in
     * `one_in_max`. Each number of halvings is as likely. */
    uint64_t one_in_min, one_in_max;
    /* In this share of runs that is divided further, or with no divisor the fault is off. */
    unsigned quiet_percent;
    uint64_t quiet_divisor;
};

/* The run's chance, from 0 to 1. Faults with different keys have independent chances. */
double swarm_draw(const struct swarm_rate *swarm, uint64_t key);

/* True with that chance, for 64 random bits. */
static inline bool swarm_fires(double chance, uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53 < chance;
}

/* A chance as a share of 2^64, a little under it so that several can be added. */
static inline uint64_t swarm_threshold(double chance)
{
    return (uint64_t)(chance * 0x1.ffffffffffp63);
}
