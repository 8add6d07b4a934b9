#include "formats/trace/ready_set.h"

enum {
    MEMBERS_PER_BLOCK = 64
};

void roster_clear(struct roster *roster)
{
    ready_clear(&roster->ready);
    roster->running = NULL;
    roster->spare.count = 0;
    pool_free(&roster->pool);
}

void roster_free(struct roster *roster)
{
    array_free(&roster->ready.slots);
    array_free(&roster->spare);
    pool_free(&roster->pool);
}

void roster_add(struct roster *roster, struct member member, bool front)
{
    if (roster->spare.count == 0) {
        struct member *block = pool_allocate(&roster->pool, MEMBERS_PER_BLOCK * sizeof *block);
        for (size_t at = 0; at < MEMBERS_PER_BLOCK; at++) {
            array_push(&roster->spare, &block[at]);
        }
    }
    struct member *added = roster->spare.items[--roster->spare.count];
    *added = member;
    ready_add(&roster->ready, &added->link, front);
}
