/* A trace reads quickly forwards only, so a backward scan takes blocks of ticks from last to first
 * and reads each of them forwards. */
#include "recorder/analysis/scan/scan.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"

enum {
    POLL_INTERVAL = 4096,
    /* Small at first, since most searches end nearby; then large enough to dwarf the seek. */
    BLOCK_TICKS_MIN = 1024,
    BLOCK_TICKS_MAX = 1 << 17,
};

bool tick_set_has(const struct tick_set *set, uint64_t tick)
{
    return set->words.count == 0 || (set->words.items[tick / 64] >> tick % 64 & 1) != 0;
}

uint64_t tick_set_step(const struct tick_set *set, uint64_t tick_count, uint64_t tick, bool forward)
{
    /* Stepping back from 0 wraps to a number above any count. */
    const uint64_t step = forward ? 1 : UINT64_MAX;
    for (tick += step; tick < tick_count; tick += step) {
        if (tick_set_has(set, tick)) {
            return tick;
        }
        if (set->words.items[tick / 64] == 0) {
            tick = forward ? tick | 63 : tick & ~UINT64_C(63);
        }
    }
    return NO_TICK;
}

void tick_set_free(struct tick_set *set)
{
    array_free(&set->words);
    set->count = 0;
}

void tick_set_start(struct tick_set *set, uint64_t tick_count)
{
    for (size_t at = 0; at <= tick_count / 64; at++) {
        array_push(&set->words, 0);
    }
}

void tick_set_put(struct tick_set *set, uint64_t tick, bool is_member)
{
    if (tick_set_has(set, tick) != is_member) {
        set->count += is_member ? 1 : UINT64_MAX;
        set->words.items[tick / 64] ^= UINT64_C(1) << tick % 64;
    }
}

bool scan_goes_on(struct scan *scan, uint64_t step)
{
    if (step % POLL_INTERVAL == POLL_INTERVAL - 1 && !scan->was_cancelled &&
        scan->is_cancelled != NULL) {
        scan->was_cancelled = scan->is_cancelled(scan->context, NO_TICK);
    }
    return !scan->was_cancelled;
}

const struct trace_tick *scan_read_tick(struct scan *scan, uint64_t number)
{
    if (number % POLL_INTERVAL == POLL_INTERVAL - 1 && scan->is_cancelled != NULL &&
        scan->is_cancelled(scan->context, number)) {
        error_set(&scan->error, "cancelled");
        return NULL;
    }
    return trace_read_tick(scan->trace, number, &scan->error);
}

static bool find_in_block(struct scan *scan, struct query *query, const struct tick_set *among,
                          uint64_t begin, uint64_t end, bool first, uint64_t *found)
{
    const bool may_skip = scan->survey != NULL && query_needs_departure(query);
    for (uint64_t number = begin; number < end && !(first && *found != NO_TICK); number++) {
        const uint64_t clear_end =
            may_skip ? survey_clear_until(scan->survey, scan->trace, number) : number;
        if (clear_end > number) {
            number = clear_end - 1;
            continue;
        }
        const struct trace_tick *tick = scan_read_tick(scan, number);
        if (tick == NULL) {
            return false;
        }
        if (tick_set_has(among, number) && query_matches(query, tick)) {
            *found = number;
        }
    }
    return true;
}

bool scan_find(struct scan *scan, struct query *query, const struct tick_set *among, uint64_t begin,
               uint64_t end, bool first, uint64_t *found)
{
    *found = NO_TICK;
    uint64_t size = BLOCK_TICKS_MIN;
    while (begin < end && *found == NO_TICK) {
        const uint64_t start = first || end - begin < size ? begin : end - size;
        if (!find_in_block(scan, query, among, start, end, first, found)) {
            return false;
        }
        end = start;
        size = size < BLOCK_TICKS_MAX ? size * 2 : size;
    }
    return true;
}

bool scan_find_time(struct scan *scan, int64_t time_ns, uint64_t *found)
{
    const uint64_t count = trace_summary(scan->trace)->tick_count;
    uint64_t low = 0;
    uint64_t high = count == 0 ? 0 : count - 1;
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        const struct trace_tick *tick = scan_read_tick(scan, middle);
        if (tick == NULL) {
            return false;
        }
        if (tick->time_ns < time_ns) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    *found = low;
    return true;
}

bool scan_select(struct scan *scan, struct query *query, struct tick_set *set)
{
    tick_set_start(set, trace_summary(scan->trace)->tick_count);
    const uint64_t count = trace_summary(scan->trace)->tick_count;
    for (uint64_t number = 0; number < count; number++) {
        const struct trace_tick *tick = scan_read_tick(scan, number);
        if (tick == NULL) {
            return false;
        }
        if (query_matches(query, tick)) {
            tick_set_put(set, number, true);
        }
    }
    return true;
}

/* A tick has one of these for each of its causes. */
struct edge {
    uint64_t tick, cause;
    uint64_t owner; /* the hash of its node's or task's name */
};
typedef ARRAY(struct edge) edge_array;

static bool read_edges(struct scan *scan, uint64_t begin, uint64_t end, edge_array *edges)
{
    edges->count = 0;
    for (uint64_t number = begin; number < end; number++) {
        const struct trace_tick *tick = scan_read_tick(scan, number);
        if (tick == NULL) {
            return false;
        }
        const bool on_test = strcmp(tick->actor.node, "test") == 0;
        const uint64_t owner = hash_string(on_test ? tick->actor.name : tick->actor.node, on_test);
        array_push(edges, (struct edge){number, tick->cause, owner});
        ARRAY_EACH (event, &tick->events) {
            if (event->cause < number) {
                array_push(edges, (struct edge){number, event->cause, owner});
            }
        }
    }
    return true;
}

bool scan_history(struct scan *scan, uint64_t last, struct tick_set *set)
{
    tick_set_start(set, trace_summary(scan->trace)->tick_count);
    tick_set_put(set, last, true);
    SCOPED(map_free) struct map owners = {0};
    SCOPED(array_release) edge_array edges = {0};
    bool read = true;
    for (uint64_t end = last + 1; read && end > 0;) {
        const uint64_t begin = end > BLOCK_TICKS_MAX ? end - BLOCK_TICKS_MAX : 0;
        read = read_edges(scan, begin, end, &edges);
        for (size_t at = edges.count; read && at > 0; at--) {
            const struct edge edge = edges.items[at - 1];
            if (tick_set_has(set, edge.tick) || map_get(&owners, edge.owner).number != 0) {
                tick_set_put(set, edge.tick, true);
                tick_set_put(set, edge.cause, true);
                map_put(&owners, edge.owner, MAP_NUMBER(1));
            }
        }
        end = begin;
    }
    return read;
}
