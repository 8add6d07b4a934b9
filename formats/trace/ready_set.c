#include "formats/trace/ready_set.h"

enum {
    MEMBERS_PER_BLOCK = 64
};

void ready_set_clear(struct ready_set *ready_set)
{
    ready_clear(&ready_set->ready);
    ready_set->coming.name = 0;
    ready_set->running = NULL;
    ready_set->spare.count = 0;
    pool_free(&ready_set->pool);
}

void ready_set_free(struct ready_set *ready_set)
{
    array_free(&ready_set->ready.slots);
    array_free(&ready_set->spare);
    pool_free(&ready_set->pool);
}

void ready_set_add(struct ready_set *ready_set, struct member member, bool front)
{
    if (ready_set->spare.count == 0) {
        struct member *block = pool_allocate(&ready_set->pool, MEMBERS_PER_BLOCK * sizeof *block);
        for (size_t at = 0; at < MEMBERS_PER_BLOCK; at++) {
            array_push(&ready_set->spare, &block[at]);
        }
    }
    struct member *added = ready_set->spare.items[--ready_set->spare.count];
    *added = member;
    ready_add(&ready_set->ready, &added->link, front);
}
