#include "engine/base/hash.h"
#include "engine/core/queue.h"

#include <criterion/criterion.h>

Test(queue, has_the_least_first_under_random_adds_and_removes)
{
    enum {
        MEMBER_COUNT = 100
    };
    struct queue queue = {0};
    struct queue_link links[MEMBER_COUNT] = {0};
    uint64_t keys[MEMBER_COUNT] = {0}; /* 0 while a member is out */
    for (uint64_t step = 0; step < 20000; step++) {
        const size_t member = hash_below(hash_at(1, step), MEMBER_COUNT);
        queue_remove(&queue, &links[member]);
        keys[member] = hash_below(hash_at(2, step), 20);
        if (keys[member] != 0) {
            queue_add(&queue, (struct queue_entry){keys[member], member, &links[member]});
        }
        size_t least = member;
        for (size_t other = MEMBER_COUNT; other-- > 0;) {
            least = keys[other] != 0 && (keys[least] == 0 || keys[other] < keys[least] ||
                                         (keys[other] == keys[least] && other < least))
                        ? other
                        : least;
        }
        cr_assert(queue.count == 0 ? keys[least] == 0 : queue.items[0].link == &links[least]);
    }
}
