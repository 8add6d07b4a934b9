/* An operation is never simply dropped, since a read that has lost its write is impossible too, and
 * shows nothing. It is *doubted*: it may have taken effect, or not. That only adds orders, so if
 * there is still none, those that are held contradict one another whatever the rest did.
 *
 * 1. Doubt all that end after the earliest moment at which there is no order.
 * 2. Doubt as many more as can be, the oldest first.
 * 3. Show where each value that is observed came from, as the write behind a stale read. Where no
 *    one operation is the source of a value, *free* the doubted, which may then take effect at any
 *    time. One that cannot be freed would have explained things had it come at another.
 *
 * To show more is always sound, since each is then held to what really happened. */
#include "engine/history/cut.h"

#include "engine/history/search.h"

#include <sys/param.h>

enum {
    /* A trial may be this much harder than the check was, and than its operations are to list. */
    TRIAL_STEPS_PER_CHECK_STEP = 4,
    TRIAL_STEPS_PER_OP = 64,
    TRIAL_STEPS_MIN = 20000,
    /* Where values repeat, every write of one is untimely, and the nearest says enough. */
    UNTIMELY_MAX = 4,
    SOURCED_MAX = 64, /* a cut that is larger is no clearer for its sources */
};

enum standing {
    STANDING_HELD,
    STANDING_DOUBTED,
    STANDING_FREE
};

typedef ARRAY(uint32_t) index_array;

struct cutter {
    struct puzzle *puzzle;
    const history_op_array *ops;
    ARRAY(enum standing) standings, before; /* the second as they were before a stage */
    uint64_t trial_steps, steps_max;
    index_array candidates, needed;
};

static const struct history_op *op_at(const struct cutter *cutter, size_t index)
{
    return cutter->ops->items[index];
}

static bool is_spent(const struct cutter *cutter)
{
    return cutter->puzzle->steps > cutter->steps_max;
}

static uint32_t last_end(const struct cutter *cutter)
{
    uint32_t end = 0;
    for (size_t at = 0; at < cutter->ops->count; at++) {
        end =
            cutter->standings.items[at] == STANDING_HELD ? MAX(end, op_at(cutter, at)->ended) : end;
    }
    return end;
}

static enum verdict try_standings(struct cutter *cutter)
{
    struct puzzle *puzzle = cutter->puzzle;
    const uint32_t end = last_end(cutter);
    puzzle->entries.count = 0;
    for (size_t at = 0; at < cutter->ops->count; at++) {
        if (cutter->standings.items[at] == STANDING_FREE) {
            array_push(&puzzle->entries, (struct entry){op_at(cutter, at), TIME_ALWAYS, TIME_NEVER,
                                                        .is_optional = true});
        }
    }
    for (size_t at = 0; at < cutter->ops->count && op_at(cutter, at)->began < end; at++) {
        const struct history_op *op = op_at(cutter, at);
        const enum standing standing = cutter->standings.items[at];
        if (standing != STANDING_FREE && op->outcome != HISTORY_FAIL) {
            const bool ends = op->outcome == HISTORY_OK && op->ended <= end;
            array_push(&puzzle->entries,
                       (struct entry){op, op->began, ends ? op->ended : TIME_NEVER,
                                      .is_optional = standing != STANDING_HELD});
        }
    }
    puzzle->steps += cutter->ops->count / 4;
    puzzle->steps_max = puzzle->steps + cutter->trial_steps;
    return search_order(puzzle);
}

static void hold_until(struct cutter *cutter, uint32_t end)
{
    for (size_t at = 0; at < cutter->ops->count; at++) {
        const struct history_op *op = op_at(cutter, at);
        cutter->standings.items[at] =
            op->outcome == HISTORY_OK && op->ended <= end ? STANDING_HELD : STANDING_DOUBTED;
    }
}

static void doubt_the_late(struct cutter *cutter)
{
    uint32_t passing = 0;
    uint32_t failing = cutter->puzzle->history->event_count;
    while (passing + 1 < failing && !is_spent(cutter)) {
        const uint32_t middle = passing + (failing - passing) / 2;
        hold_until(cutter, middle);
        *(try_standings(cutter) == VERDICT_FAIL ? &failing : &passing) = middle;
    }
    hold_until(cutter, failing);
}

/* Lowers as many as it can of this range of the candidates to that standing. Those that it must
 * leave are `needed`, and it stops once it has more than `needed_max` of them. */
static void lower_range(struct cutter *cutter, size_t first, size_t end, enum standing standing,
                        size_t needed_max)
{
    const uint32_t *candidates = cutter->candidates.items;
    if (first == end || end > cutter->candidates.count || is_spent(cutter) ||
        cutter->needed.count > needed_max) {
        return;
    }
    for (size_t at = first; at < end; at++) {
        cutter->before.items[candidates[at]] = cutter->standings.items[candidates[at]];
        cutter->standings.items[candidates[at]] = standing;
    }
    const enum verdict verdict = try_standings(cutter);
    if (verdict == VERDICT_FAIL) {
        return;
    }
    for (size_t at = first; at < end; at++) {
        cutter->standings.items[candidates[at]] = cutter->before.items[candidates[at]];
    }
    if (end - first > 1) {
        lower_range(cutter, first, (first + end) / 2, standing, needed_max);
        lower_range(cutter, (first + end) / 2, end, standing, needed_max);
    } else if (verdict == VERDICT_PASS) {
        array_push(&cutter->needed, candidates[first]);
    } else if (standing == STANDING_FREE) {
        /* Each that is freed makes the next trial harder still. */
        cutter->candidates.count = 0;
    }
}

static void lower(struct cutter *cutter, enum standing standing, size_t needed_max)
{
    cutter->needed.count = 0;
    lower_range(cutter, 0, cutter->candidates.count, standing, needed_max);
}

/* A set takes no notice of a member with a free change, so that makes later trials small. */
static void free_other_members(struct cutter *cutter)
{
    SCOPED(map_free) struct map listed = {0};
    cutter->candidates.count = 0;
    for (uint32_t at = 0; at < cutter->ops->count; at++) {
        const struct history_op *op = op_at(cutter, at);
        if (op->function != FUNCTION_READ && map_get(&listed, op->value).number == 0) {
            map_put(&listed, op->value, MAP_NUMBER(1));
            array_push(&cutter->candidates, at);
        }
    }
    lower(cutter, STANDING_FREE, SIZE_MAX);
}

/* The reads, or else the others. */
static void list_held(struct cutter *cutter, bool reads)
{
    for (uint32_t at = 0; at < cutter->ops->count; at++) {
        if (cutter->standings.items[at] == STANDING_HELD &&
            (op_at(cutter, at)->function == FUNCTION_READ) == reads) {
            array_push(&cutter->candidates, at);
        }
    }
}

/* Reads go first, since a write says more plainly what the state was. */
static void doubt_the_rest(struct cutter *cutter)
{
    cutter->candidates.count = 0;
    list_held(cutter, true);
    lower(cutter, STANDING_DOUBTED, SIZE_MAX);
    cutter->candidates.count = 0;
    list_held(cutter, false);
    lower(cutter, STANDING_DOUBTED, SIZE_MAX);
}

/* Lists the doubted: backwards from the failure, and then onwards from it. */
static void list_by_nearness(struct cutter *cutter)
{
    const uint32_t end = last_end(cutter);
    uint32_t earlier = 0;
    while (earlier < cutter->ops->count && op_at(cutter, earlier)->began < end) {
        earlier++;
    }
    cutter->candidates.count = 0;
    for (uint32_t rank = 0; rank < cutter->ops->count; rank++) {
        const uint32_t at = rank < earlier ? earlier - 1 - rank : rank;
        const struct history_op *op = op_at(cutter, at);
        /* A dequeue with no result could excuse the loss of anything, and so tells nothing. */
        if (cutter->standings.items[at] == STANDING_DOUBTED && op->function != FUNCTION_READ &&
            (op->function != FUNCTION_DEQUEUE || op->outcome == HISTORY_OK)) {
            array_push(&cutter->candidates, at);
        }
    }
}

static void show_the_untimely(struct cutter *cutter)
{
    list_by_nearness(cutter);
    lower(cutter, STANDING_FREE, UNTIMELY_MAX);
    cutter->needed.count = cutter->needed.count > UNTIMELY_MAX ? 1 : cutter->needed.count;
    ARRAY_EACH (index, &cutter->needed) {
        cutter->standings.items[*index] = STANDING_HELD;
    }
}

/* Shows the likeliest source of what it observed: one that is shown already, or the latest that
 * began in time, or the first that came too late, or one that is said to have failed. */
static void show_source(struct cutter *cutter, const struct history_op *observer)
{
    size_t best = 0;
    int best_rank = 0;
    for (size_t at = 0; at < cutter->ops->count; at++) {
        const struct history_op *op = op_at(cutter, at);
        if (op == observer || op->value != observer->observed || op->observed == op->value) {
            continue;
        }
        const bool is_in_time = op->began < observer->ended;
        const int rank = op->outcome == HISTORY_FAIL ? 1
                         : !is_in_time               ? 2
                                       : 3 + (cutter->standings.items[at] == STANDING_HELD);
        if (rank > best_rank || (rank == best_rank && is_in_time)) {
            best = at;
            best_rank = rank;
        }
    }
    if (best_rank > 0) {
        cutter->standings.items[best] = STANDING_HELD;
    }
}

static void show_sources(struct cutter *cutter)
{
    cutter->candidates.count = 0;
    list_held(cutter, true);
    list_held(cutter, false);
    for (size_t at = 0; at < cutter->candidates.count && cutter->candidates.count <= SOURCED_MAX;
         at++) {
        const struct history_op *op = op_at(cutter, cutter->candidates.items[at]);
        if (op->observed > TEXT_NULL) {
            show_source(cutter, op);
        }
    }
}

history_op_array history_cut(struct puzzle *puzzle, const history_op_array *ops, uint64_t steps_max)
{
    const struct history *history = puzzle->history;
    struct cutter cutter = {puzzle, ops,
                            .trial_steps = TRIAL_STEPS_MIN + TRIAL_STEPS_PER_OP * ops->count +
                                           TRIAL_STEPS_PER_CHECK_STEP * puzzle->steps,
                            .steps_max = puzzle->steps + steps_max};
    cutter.trial_steps = MIN(cutter.trial_steps, steps_max / 4);
    array_reserve(&cutter.standings, ops->count);
    array_reserve(&cutter.before, ops->count);
    doubt_the_late(&cutter);
    if (history->model == MODEL_SET) {
        free_other_members(&cutter);
    }
    doubt_the_rest(&cutter);
    if (history->model == MODEL_SET || history->model == MODEL_CUSTOM ||
        (map_get(&history->shapes, ops->items[0]->key).number & SHAPE_APPENDED) != 0) {
        show_the_untimely(&cutter);
    } else {
        show_sources(&cutter);
    }
    history_op_array cut = {0};
    for (size_t at = 0; at < ops->count; at++) {
        if (cutter.standings.items[at] == STANDING_HELD) {
            array_push(&cut, ops->items[at]);
        }
    }
    array_free(&cutter.standings);
    array_free(&cutter.candidates);
    array_free(&cutter.needed);
    array_free(&cutter.before);
    return cut;
}
