/* A first-in, first-out queue.
 *
 * The order of enqueues that overlap shows only when they are dequeued, so a search that guessed it
 * would keep every guess alive for as long as the queue is. Here only dequeues move, and each
 * chooses the enqueue that it takes from. That may be any that began before the end of all the
 * enqueues that are left, and the queue may be empty until the first of those ends. The state is
 * the set of enqueues that have been taken. */
#include "engine/history/machine.h"

#include "engine/base/hash.h"
#include "engine/base/list.h"

#include <sys/param.h>

struct item {
    uint32_t enqueues, certain_enqueues, dequeues;
    int32_t spare; /* enqueues that are left, less the dequeues that must still have one */
};

struct queue_machine {
    struct machine machine;
    uint32_t head;
    ring_array by_start, by_end; /* of the enqueues that are left and not optional */
    ring_array by_item;          /* of all that are left; see head_of */
    ARRAY(struct item) items;    /* one for each distinct value */
    ARRAY(uint32_t) item_of;     /* each entry */
    ARRAY(uint32_t) times;       /* the earliest at which each move so far can have been made */
    move_array offered;
};

static struct queue_machine *queue_of(struct machine *machine)
{
    return CONTAINER_OF(machine, struct queue_machine, machine);
}

static const struct entry *entry_at(const struct queue_machine *self, uint32_t entry)
{
    return &self->machine.puzzle->entries.items[entry];
}

static struct item *item_at(const struct queue_machine *self, uint32_t entry)
{
    return &self->items.items[self->item_of.items[entry]];
}

static uint32_t head_of(const struct queue_machine *self, uint32_t entry, bool is_optional)
{
    return self->head + 2 * self->item_of.items[entry] + is_optional;
}

static bool finds_nothing(const struct entry *entry)
{
    return entry->op->observed == TEXT_NULL;
}

static bool is_certain_enqueue(const struct entry *entry)
{
    return entry->op->function == FUNCTION_ENQUEUE && !entry->is_optional;
}

static bool can_spare(const struct queue_machine *self, uint32_t enqueue)
{
    const struct item *item = item_at(self, enqueue);
    return item->spare > 0 ||
           (self->machine.puzzle->is_lenient && item->certain_enqueues < item->enqueues);
}

/* To a dequeue whose result is unknown: each enqueue that is in the way and began before `limit`.
 */
static void offer_any(struct queue_machine *self, uint32_t dequeue, uint32_t limit)
{
    RING_EACH (enqueue, &self->by_start, self->head) {
        if (entry_at(self, enqueue)->began > limit) {
            break;
        }
        self->machine.puzzle->steps++;
        if (can_spare(self, enqueue)) {
            array_push(&self->offered, (struct move){dequeue, enqueue});
        }
    }
}

/* Of the enqueues of its value, the one that ends first is the most in the way of others. One that
 * is optional is in nobody's. */
static void offer_best(struct queue_machine *self, uint32_t dequeue, uint32_t limit)
{
    const bool is_optional = entry_at(self, dequeue)->is_optional;
    const uint32_t first_optional = self->by_item.items[head_of(self, dequeue, true)].next;
    uint32_t best = self->head;
    RING_EACH (enqueue, &self->by_item, head_of(self, dequeue, false)) {
        if (entry_at(self, enqueue)->began > limit) {
            break;
        }
        self->machine.puzzle->steps++;
        if (best == self->head || entry_at(self, enqueue)->ended < entry_at(self, best)->ended) {
            best = enqueue;
        }
    }
    if (best == self->head && !is_optional && first_optional < self->head &&
        entry_at(self, first_optional)->began < limit) {
        best = first_optional;
    }
    if (best != self->head && (!is_optional || can_spare(self, best))) {
        array_push(&self->offered, (struct move){dequeue, best});
    }
}

static uint32_t time_of(const struct queue_machine *self, struct move move)
{
    const uint32_t time = MAX(array_last(&self->times), entry_at(self, move.entry)->began);
    return MAX(time, entry_at(self, move.choice)->began);
}

static bool narrow(struct machine *machine, struct juncture juncture, move_array *moves)
{
    struct queue_machine *self = queue_of(machine);
    const uint32_t oldest = self->by_end.items[self->head].next;
    const uint32_t filled = oldest == self->head ? TIME_NEVER : entry_at(self, oldest)->ended;
    const uint32_t limit = MIN(filled, entry_at(self, juncture.due)->ended);
    bool awaits_emptiness = false;
    self->offered.count = 0;
    ARRAY_EACH (move, moves) {
        const struct entry *entry = entry_at(self, move->entry);
        if (finds_nothing(entry)) {
            const struct move alone = {move->entry, move->entry};
            if (time_of(self, alone) < filled) {
                return moves_keep_only(moves, alone);
            }
            awaits_emptiness = true;
        } else if (entry->op->observed == TEXT_ABSENT) {
            offer_any(self, move->entry, limit);
        } else {
            offer_best(self, move->entry, limit);
        }
    }
    /* A pair with no rival only clears the way, unless it takes until the queue cannot be empty. */
    ARRAY_EACH (move, &self->offered) {
        const struct entry *entry = entry_at(self, move->entry);
        const struct item *item = item_at(self, move->choice);
        if (entry->op->observed != TEXT_ABSENT && item->enqueues == 1 &&
            (!entry->is_optional || item->dequeues == 1) &&
            (!awaits_emptiness || time_of(self, *move) < filled)) {
            return moves_keep_only(moves, *move);
        }
    }
    moves->count = 0;
    array_append(moves, &self->offered);
    return false;
}

static void relink(struct queue_machine *self, struct move move,
                   void (*change)(ring_array *ring, uint32_t node), int32_t spared)
{
    if (finds_nothing(entry_at(self, move.entry)) ||
        (self->machine.puzzle->is_lenient && entry_at(self, move.choice)->is_optional)) {
        return;
    }
    change(&self->by_item, move.choice);
    if (!entry_at(self, move.choice)->is_optional) {
        change(&self->by_start, move.choice);
        change(&self->by_end, move.choice);
    }
    item_at(self, move.choice)->spare += entry_at(self, move.entry)->is_optional ? spared : 0;
    self->machine.state ^= hash_at(1, move.choice);
}

static bool apply(struct machine *machine, struct move move)
{
    struct queue_machine *self = queue_of(machine);
    const uint32_t time = time_of(self, move);
    array_push(&self->times, time);
    relink(self, move, ring_remove, -1);
    return true;
}

static void undo(struct machine *machine, struct move move, uint64_t state_before)
{
    (void)state_before;
    queue_of(machine)->times.count--;
    relink(queue_of(machine), move, ring_restore, 1);
}

static void free_machine(struct machine *machine)
{
    struct queue_machine *self = queue_of(machine);
    array_free(&self->by_start);
    array_free(&self->by_end);
    array_free(&self->by_item);
    array_free(&self->items);
    array_free(&self->item_of);
    array_free(&self->times);
    array_free(&self->offered);
    memory_resize(self, sizeof *self, 0);
}

static void count_items(struct queue_machine *self)
{
    SCOPED(map_free) struct map numbers = {0};
    ARRAY_EACH (entry, &self->machine.puzzle->entries) {
        const bool enqueues = entry->op->function == FUNCTION_ENQUEUE;
        const history_text text = enqueues ? entry->op->value : entry->op->observed;
        if (map_get(&numbers, text).number == 0) {
            array_push(&self->items, (struct item){0});
            map_put(&numbers, text, MAP_NUMBER(self->items.count));
        }
        array_push(&self->item_of, (uint32_t)map_get(&numbers, text).number - 1);
        struct item *item = &self->items.items[array_last(&self->item_of)];
        item->enqueues += enqueues;
        item->certain_enqueues += is_certain_enqueue(entry);
        item->dequeues += !enqueues;
        item->spare += enqueues ? 1 : entry->is_optional ? 0 : -1;
    }
}

struct machine *queue_machine_new(struct puzzle *puzzle)
{
    static const struct machine_ops ops = {narrow, apply, undo, free_machine};
    struct queue_machine *self =
        MEMORY_NEW(struct queue_machine, .machine = {&ops, .puzzle = puzzle},
                   .head = (uint32_t)puzzle->entries.count);
    count_items(self);
    puzzle_order_by_end(puzzle, is_certain_enqueue, &self->by_end);
    ring_begin(&self->by_start, self->head + 1);
    ring_begin(&self->by_item, self->head + 2 * self->items.count);
    for (uint32_t at = 0; at < self->head; at++) {
        struct entry *entry = &puzzle->entries.items[at];
        if (entry->op->function == FUNCTION_DEQUEUE) {
            /* One that need not happen is only good for taking what has to be there. */
            entry->is_left_out = entry->is_optional && entry->op->observed != TEXT_ABSENT &&
                                 item_at(self, at)->certain_enqueues == 0;
            continue;
        }
        entry->is_left_out = true;
        ring_append(&self->by_item, head_of(self, at, entry->is_optional), at);
        if (!entry->is_optional) {
            ring_append(&self->by_start, self->head, at);
        }
    }
    array_push(&self->times, 0);
    return &self->machine;
}
