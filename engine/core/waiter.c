#include "engine/core/waiter.h"

#include "engine/base/invariant.h"
#include "engine/core/decide.h"

enum {
    NEAR_WAITERS = 16
};

struct queues {
    const struct list *first, *second;
};

static bt_task *waiter_at(const struct queues *queues, uint64_t option)
{
    const size_t count = queues->first->count;
    return task_in_queue(option < count ? list_at(queues->first, option)
                                        : list_at(queues->second, option - count));
}

static enum option_verb describe(const struct point *point, uint64_t option, struct text *operand)
{
    text_append(operand, waiter_at(point->context, option)->actor.name->text);
    return OPTION_WAKE;
}

/* Finding a waiter takes time in proportion to its place. So in a crowd a fuzz mostly wakes one
 * near the front, and any other so seldom that the mean cost is constant. */
static uint64_t sample_crowd(const struct point *point, uint64_t bits)
{
    const bool is_far = hash_below(hash_mix(bits), point->option_count) < NEAR_WAITERS;
    return hash_below(bits, is_far ? point->option_count : NEAR_WAITERS);
}

bt_task *waiter_pick(const struct list *queue, const struct list *also, const struct name *owner,
                     const char *suffix, bt_site site)
{
    const struct queues queues = {queue, also};
    const size_t count = queue->count + (also == NULL ? 0 : also->count);
    INVARIANT(count > 0);
    if (count == 1) {
        return waiter_at(&queues, 0);
    }
    struct name *name = name_around("", owner, suffix);
    const struct point point = {.kind = DECISION_ORDER,
                                .option_count = count,
                                .name = name,
                                .site = site,
                                .occurrence = ++name->decisions,
                                .describe = describe,
                                .sample = count > NEAR_WAITERS ? sample_crowd : NULL,
                                .context = &queues};
    return waiter_at(&queues, decide(&point));
}
