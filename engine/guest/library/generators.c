/* rand, random and drand48. These are libc's own generators, with a state for each node as if it
 * were a process. One that the program does not seed is seeded from the node's entropy. */
#include "engine/guest/interpose.h"
#include "engine/protocol/gate.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* That of libc's own table, which decides the sequence. */
    TABLE_WORDS = 32
};

struct generators {
    bool has_inherited;
    bool has_random, has_rand48;
    struct random_data random;
    int32_t table[TABLE_WORDS];
    struct drand48_data rand48;
};

/* What a constructor seeded here, every node starts with. */
static struct generators outside;
static bool is_random_inherited, is_rand48_inherited;
static struct generators of_test, of_observer, of_real;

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
    void *of_node = NULL;
    const enum generators_owner owner = gate_generators(sizeof outside, &of_node);
    struct generators *const all[] = {[GENERATORS_OF_NODE] = of_node,
                                      [GENERATORS_OF_TEST] = &of_test,
                                      [GENERATORS_OF_BOOT] = &outside,
                                      [GENERATORS_OF_OBSERVER] = &of_observer,
                                      [GENERATORS_OF_REAL] = &of_real};
    if (owner <= GENERATORS_OF_TEST && !all[owner]->has_inherited) {
        all[owner]->has_inherited = true;
        inherit(all[owner]);
    }
    return all[owner];
}

static bool follows_seed(const struct generators *generators)
{
    return generators != &outside && generators != &of_real;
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
        if (follows_seed(generators)) {
            gate_entropy(&seed, sizeof seed);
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
    if (!generators->has_rand48 && follows_seed(generators)) {
        unsigned short seed[3];
        gate_entropy(seed, sizeof seed);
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
    srandom_r(gate_vary_seed(seed), random_to_seed());
}

INTERPOSER void srandom(unsigned seed)
{
    srandom_r(gate_vary_seed(seed), random_to_seed());
}

INTERPOSER char *initstate(unsigned seed, char *table, size_t size)
{
    struct random_data *data = random_to_seed();
    char *before = (char *)(data->state - 1);
    return initstate_r(gate_vary_seed(seed), table, size, data) == 0 ? before : NULL;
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
    srand48_r(gate_vary_seed(seed), rand48_to_seed());
}

INTERPOSER unsigned short *seed48(unsigned short seed[3])
{
    struct drand48_data *data = rand48_to_seed();
    gate_vary_seed(0);
    seed48_r(seed, data);
    return data->__old_x;
}

INTERPOSER void lcong48(unsigned short parameters[7])
{
    gate_vary_seed(0);
    lcong48_r(parameters, rand48_to_seed());
}
