/* rand, random and drand48. These are libc's own generators, with a state for each node as if it
 * were a process. One that the program does not seed is seeded from the node's entropy. */
#include "engine/core/decide.h"
#include "engine/core/node.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/entropy.h"
#include "engine/kernel/identity.h"
#include "engine/platform/arena.h"
#include "engine/platform/gate.h"
#include "engine/platform/region.h"

#include <stdlib.h>

enum {
    /* That of libc's own table, which decides the sequence. */
    TABLE_WORDS = 32,
    /* Wide enough for the date plus, or exclusive-or, a process id or some days of virtual time. */
    DATE_SEED_SPREAD = 1 << 20,
};

struct generators {
    struct node_resource resource;
    bt_node *node;
    bool has_random, has_rand48;
    struct random_data random;
    int32_t table[TABLE_WORDS];
    struct drand48_data rand48;
};

/* For the real process. What a constructor seeded here, every node starts with. */
static RARELY_WRITTEN struct generators outside;
static bool is_random_inherited, is_rand48_inherited;

static void forget(struct node_resource *resource)
{
    struct generators *generators = CONTAINER_OF(resource, struct generators, resource);
    node_remove_resource(generators->node, resource);
    generators->node->generators = NULL;
    arena_release(generators, sizeof *generators);
}

static int32_t *move_along(struct generators *to, const int32_t *pointer)
{
    return to->table + (pointer - outside.table);
}

static void inherit(struct generators *generators)
{
    if (is_random_inherited) {
        generators->has_random = true;
        generators->random = outside.random;
        if (outside.random.state == outside.table + 1) {
            memcpy(generators->table, outside.table, sizeof outside.table);
            generators->random.state = move_along(generators, outside.random.state);
            generators->random.fptr = move_along(generators, outside.random.fptr);
            generators->random.rptr = move_along(generators, outside.random.rptr);
            generators->random.end_ptr = move_along(generators, outside.random.end_ptr);
        }
    }
    if (is_rand48_inherited) {
        generators->has_rand48 = true;
        generators->rand48 = outside.rand48;
    }
}

static struct generators *current(void)
{
    static RARELY_WRITTEN struct generators observer_call, allowed;
    if (run.phase == PHASE_OUTSIDE || run.phase == PHASE_OBSERVER) {
        return run.phase == PHASE_OBSERVER ? &observer_call : &outside;
    }
    if (!gate_is_closed()) {
        return &allowed;
    }
    run.inputs++;
    bt_node *node = run.node;
    if (node->generators == NULL) {
        node->generators = ARENA_NEW(struct generators);
        node->generators->node = node;
        node_add_resource(node, &node->generators->resource, forget);
        inherit(node->generators);
    }
    return node->generators;
}

/* The date and the process id are fixed here and vary in real life, so a seed made from them must
 * not let a search claim to have tried everything. One that looks like the date also varies with
 * the run's seed. Within a run, equal seeds always give equal sequences. */
static unsigned vary(long seed)
{
    if (!gate_is_closed() || run.phase == PHASE_OBSERVER) {
        return (unsigned)seed;
    }
    if (labs((long)(unsigned)seed - NODE_EPOCH_SECONDS) < DATE_SEED_SPREAD) {
        return (unsigned)decide_stream_seed((unsigned)seed);
    }
    if (clocks_were_read() || identity_was_read()) {
        decide_stream_seed(0);
    }
    return (unsigned)seed;
}

static void start_random(struct generators *generators, unsigned seed)
{
    initstate_r(seed, (char *)generators->table, sizeof generators->table, &generators->random);
    generators->has_random = true;
}

static struct random_data *random_to_draw(void)
{
    struct generators *generators = current();
    if (!generators->has_random) {
        unsigned seed = 1;
        if (gate_is_closed()) {
            entropy_fill(&seed, sizeof seed);
        }
        start_random(generators, seed);
    }
    return &generators->random;
}

static struct random_data *random_to_seed(void)
{
    struct generators *generators = current();
    if (!generators->has_random) {
        start_random(generators, 1);
    }
    is_random_inherited |= generators == &outside;
    return &generators->random;
}

static struct drand48_data *rand48_to_draw(void)
{
    struct generators *generators = current();
    if (!generators->has_rand48 && gate_is_closed()) {
        unsigned short seed[3];
        entropy_fill(seed, sizeof seed);
        seed48_r(seed, &generators->rand48);
    }
    generators->has_rand48 = true;
    return &generators->rand48;
}

static struct drand48_data *rand48_to_seed(void)
{
    struct generators *generators = current();
    generators->has_rand48 = true;
    is_rand48_inherited |= generators == &outside;
    return &generators->rand48;
}

static int32_t draw(void)
{
    int32_t value = 0;
    random_r(random_to_draw(), &value);
    return value;
}

INTERPOSER int rand(void)
{
    return draw();
}

INTERPOSER long random(void)
{
    return draw();
}

INTERPOSER void srand(unsigned seed)
{
    srandom_r(vary(seed), random_to_seed());
}

INTERPOSER void srandom(unsigned seed)
{
    srandom_r(vary(seed), random_to_seed());
}

INTERPOSER char *initstate(unsigned seed, char *table, size_t size)
{
    struct random_data *data = random_to_seed();
    char *before = (char *)(data->state - 1);
    return initstate_r(vary(seed), table, size, data) == 0 ? before : NULL;
}

INTERPOSER char *setstate(char *table)
{
    struct random_data *data = random_to_seed();
    char *before = (char *)(data->state - 1);
    return setstate_r(table, data) == 0 ? before : NULL;
}

INTERPOSER double drand48(void)
{
    double value = 0;
    drand48_r(rand48_to_draw(), &value);
    return value;
}

INTERPOSER long lrand48(void)
{
    long value = 0;
    lrand48_r(rand48_to_draw(), &value);
    return value;
}

INTERPOSER long mrand48(void)
{
    long value = 0;
    mrand48_r(rand48_to_draw(), &value);
    return value;
}

/* These three keep their state with the caller, and take only lcong48's constants from ours. */
INTERPOSER double erand48(unsigned short state[3])
{
    double value = 0;
    erand48_r(state, &current()->rand48, &value);
    return value;
}

INTERPOSER long nrand48(unsigned short state[3])
{
    long value = 0;
    nrand48_r(state, &current()->rand48, &value);
    return value;
}

INTERPOSER long jrand48(unsigned short state[3])
{
    long value = 0;
    jrand48_r(state, &current()->rand48, &value);
    return value;
}

INTERPOSER void srand48(long seed)
{
    srand48_r(vary(seed), rand48_to_seed());
}

INTERPOSER unsigned short *seed48(unsigned short seed[3])
{
    struct drand48_data *data = rand48_to_seed();
    vary(0);
    seed48_r(seed, data);
    return data->__old_x;
}

INTERPOSER void lcong48(unsigned short parameters[7])
{
    vary(0);
    lcong48_r(parameters, rand48_to_seed());
}
