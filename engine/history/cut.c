/* An operation is never simply dropped, since a read that has lost its write is impossible too, and
 * shows nothing. It is *doubted*: it may have taken effect, or not. That only adds orders, so if
 * there is still none, those that are held contradict one another whatever the rest did.
 *
 * 1. Doubt all that end after the earliest moment at which there is no order.
 * 2. Doubt as many more as can be, the oldest first.
 * 3. *Free* the doubted, which may then take effect at any time. One that cannot be freed would
 * have explained things had it come at another time, as the write behind a stale read would, and so
 * is shown too.
 * 4. Show where each value that is observed came from, if nothing else does.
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
    SOURCES_MAX = 4,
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
    ARRAY(enum standing) standings;
    uint64_t trial_steps, steps_max;
    index_array candidates, untimely;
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
            array_push(&puzzle->entries,
                       (struct entry){op_at(cutter, at), 0, TIME_NEVER, .is_optional = true});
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

static void set_standings(struct cutter *cutter, size_t first, size_t end, enum standing standing)
{
    for (size_t at = first; at < end; at++) {
        cutter->standings.items[cutter->candidates.items[at]] = standing;
    }
}

/* Lowers as many as it can of this range of the candidates to that standing. */
static void lower(struct cutter *cutter, size_t first, size_t end, enum standing standing)
{
    if (first == end || is_spent(cutter) || cutter->untimely.count > UNTIMELY_MAX) {
        return;
    }
    set_standings(cutter, first, end, standing);
    const enum verdict verdict = try_standings(cutter);
    if (verdict == VERDICT_FAIL) {
        return;
    }
    set_standings(cutter, first, end, standing - 1);
    if (end - first > 1) {
        lower(cutter, first, (first + end) / 2, standing);
        lower(cutter, (first + end) / 2, end, standing);
    } else if (standing == STANDING_FREE && verdict == VERDICT_PASS) {
        array_push(&cutter->untimely, cutter->candidates.items[first]);
    } else if (standing == STANDING_FREE) {
        /* Each that is freed makes the next trial harder still. */
        cutter->steps_max = 0;
    }
}

static void doubt_the_rest(struct cutter *cutter)
{
    for (uint32_t at = 0; at < cutter->ops->count; at++) {
        if (cutter->standings.items[at] == STANDING_HELD) {
            array_push(&cutter->candidates, at);
        }
    }
    lower(cutter, 0, cutter->candidates.count, STANDING_DOUBTED);
}

/* Lists those that are not held: backwards from the failure, and then onwards from it. */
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
        if (cutter->standings.items[at] != STANDING_HELD && op->function != FUNCTION_READ &&
            (op->function != FUNCTION_DEQUEUE || op->outcome == HISTORY_OK)) {
            array_push(&cutter->candidates, at);
        }
    }
}

static void show_the_untimely(struct cutter *cutter)
{
    lower(cutter, 0, cutter->candidates.count, STANDING_FREE);
    cutter->untimely.count = cutter->untimely.count > UNTIMELY_MAX ? 1 : cutter->untimely.count;
    ARRAY_EACH (index, &cutter->untimely) {
        cutter->standings.items[*index] = STANDING_HELD;
    }
}

static bool supplies(const struct history_op *op)
{
    return op->value != TEXT_ABSENT && op->function != FUNCTION_REMOVE;
}

static void show_sources(struct cutter *cutter)
{
    const struct history *history = cutter->puzzle->history;
    SCOPED(map_free) struct map wanted = {0};
    for (size_t at = 0; at < cutter->ops->count; at++) {
        const struct history_op *op = op_at(cutter, at);
        if (cutter->standings.items[at] == STANDING_HELD && op->observed > TEXT_NULL &&
            op->outcome == HISTORY_OK) {
            const bool is_set = history->model == MODEL_SET;
            for (uint32_t member = 0; member < (is_set ? op->member_count : 1); member++) {
                map_put(&wanted,
                        is_set ? history->members.items[op->first_member + member] : op->observed,
                        MAP_NUMBER(1));
            }
        }
    }
    for (size_t at = 0; at < cutter->ops->count; at++) {
        if (cutter->standings.items[at] == STANDING_HELD && supplies(op_at(cutter, at))) {
            map_remove(&wanted, op_at(cutter, at)->value);
        }
    }
    if (wanted.count > SOURCES_MAX || history->model == MODEL_CUSTOM) {
        return;
    }
    ARRAY_EACH (index, &cutter->candidates) {
        const struct history_op *op = op_at(cutter, *index);
        if (supplies(op) && op->outcome != HISTORY_FAIL &&
            map_get(&wanted, op->value).number != 0) {
            map_remove(&wanted, op->value);
            cutter->standings.items[*index] = STANDING_HELD;
        }
    }
}

history_op_array history_cut(struct puzzle *puzzle, const history_op_array *ops, uint64_t steps_max)
{
    struct cutter cutter = {puzzle, ops,
                            .trial_steps = TRIAL_STEPS_MIN + TRIAL_STEPS_PER_OP * ops->count +
                                           TRIAL_STEPS_PER_CHECK_STEP * puzzle->steps,
                            .steps_max = puzzle->steps + steps_max};
    cutter.trial_steps = MIN(cutter.trial_steps, steps_max / 4);
    array_reserve(&cutter.standings, ops->count);
    doubt_the_late(&cutter);
    doubt_the_rest(&cutter);
    list_by_nearness(&cutter);
    show_the_untimely(&cutter);
    show_sources(&cutter);
    history_op_array cut = {0};
    for (size_t at = 0; at < ops->count; at++) {
        if (cutter.standings.items[at] == STANDING_HELD) {
            array_push(&cut, ops->items[at]);
        }
    }
    array_free(&cutter.standings);
    array_free(&cutter.candidates);
    array_free(&cutter.untimely);
    return cut;
}
