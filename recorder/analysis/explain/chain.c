#include "recorder/analysis/explain/chain.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "recorder/analysis/explain/deeds.h"
#include "recorder/support/amount.h"

enum {
    TICKS_READ = 1 << 20,
    LINKS_FOLLOWED = 256,
    LINKS_TOLD = 7,
};

typedef ARRAY(uint64_t) tick_array;

/* What a timer does depends less on who set it than on the state of its node. The test's own node
 * holds tasks that have nothing to do with each other. */
static uint64_t waker_of(const struct trace_tick *tick, struct map *writers)
{
    const uint64_t key = hash_string(tick->actor.node, 1);
    const uint64_t changed = map_get(writers, key).number;
    if (deeds_change_state(tick) && strcmp(tick->actor.node, "test") != 0) {
        map_put(writers, key, MAP_NUMBER(tick->number + 1));
    }
    return larger(tick->cause, left_of(changed, 1));
}

/* `writers` has, for each node, the tick that last changed it, counted from 1. */
static uint64_t source_of(const struct trace_tick *tick, struct map *writers)
{
    uint64_t waker = waker_of(tick, writers);
    uint64_t sender = tick->number;
    uint64_t writer = tick->number;
    ARRAY_EACH (event, &tick->events) {
        if (deeds_access_of(event).reads && event->cause < tick->number) {
            writer = event->cause;
        } else if (event->kind == EVENT_RECEIVE) {
            sender = event->cause;
        } else if (event->cause < tick->number) {
            waker = larger(waker, event->cause);
        }
    }
    return sender < tick->number ? sender : writer < tick->number ? writer : waker;
}

/* Of each tick from `first` to `last`. */
static bool read_sources(struct trace *trace, uint64_t first, uint64_t last, tick_array *sources)
{
    SCOPED(map_free) struct map writers = {0};
    for (uint64_t number = first; number <= last; number++) {
        const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
        if (tick == NULL) {
            return false;
        }
        array_push(sources, source_of(tick, &writers));
    }
    return true;
}

/* The two ends stay. Between them, what only passes a message on goes first, from the middle. */
static void leave_one_out(struct chain *chain)
{
    struct chain_link *links = chain->links.items;
    const size_t count = chain->links.count;
    size_t chosen = count / 2;
    for (size_t step = 0; step < count; step++) {
        const size_t at = step % 2 == 0 ? count / 2 + step / 2 : count / 2 - 1 - step / 2;
        if (at > 0 && at + 1 < count && !links[at].changes_state) {
            chosen = at;
            break;
        }
    }
    links[chosen + 1].passed_over += links[chosen].passed_over + 1;
    memmove(links + chosen, links + chosen + 1, (count - chosen - 1) * sizeof *links);
    chain->links.count--;
}

void chain_find(struct chain *chain, struct trace *trace, uint64_t first, struct pool *pool)
{
    const uint64_t last = trace_summary(trace)->verdict_tick;
    first = larger(first, left_of(last, TICKS_READ));
    SCOPED(array_release) tick_array sources = {0};
    if (first > last || !read_sources(trace, first, last, &sources)) {
        return;
    }
    SCOPED(array_release) ARRAY(struct chain_link) backwards = {0};
    SCOPED(text_free) struct text next_node = {0};
    for (uint64_t number = last; backwards.count < LINKS_FOLLOWED;) {
        const struct trace_tick *tick = trace_read_tick(trace, number, &error_ignored);
        if (tick == NULL) {
            break;
        }
        if (deeds_exist(tick)) {
            const bool crosses =
                next_node.size > 0 && strcmp(text_string(&next_node), tick->actor.node) != 0;
            struct text text = {0};
            text_format(&text, "%s ", tick->actor.name);
            deeds_tell(tick, crosses ? text_string(&next_node) : NULL, &text);
            array_push(&backwards, (struct chain_link){number, pool_take(pool, &text),
                                                       .changes_state = deeds_change_state(tick)});
        }
        text_truncate(&next_node, 0);
        text_append(&next_node, tick->actor.node);
        const uint64_t source = sources.items[number - first];
        if (source >= number || source < first) {
            break;
        }
        number = source;
    }
    while (backwards.count > 0) {
        array_push(&chain->links, backwards.items[--backwards.count]);
    }
    while (chain->links.count > LINKS_TOLD) {
        leave_one_out(chain);
    }
}
