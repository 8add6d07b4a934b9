/* A model, as the search for an order sees it: a state that moves change, and that can be put back.
 *
 * Times are the numbers of events. */
#pragma once

#include "engine/history/history.h"
#include "engine/history/ring.h"

#define TIME_ALWAYS 0 /* before the first */
#define TIME_NEVER UINT32_MAX

/* An operation, and what is demanded of it. */
struct entry {
    const struct history_op *op;
    uint32_t began, ended; /* it takes effect between these */
    bool is_optional;      /* or not at all. True of all that end at TIME_NEVER. */
    bool is_left_out; /* of the search, by a machine that has no use for it or places it itself */
};

/* Whether these operations, all on one key, have an order. */
struct puzzle {
    const struct history *history;
    ARRAY(struct entry) entries; /* in the order in which they began */
    bool is_lenient;             /* an endless entry may take effect any number of times */
    /* Work and memory are counted and not measured, so that a verdict repeats. */
    uint64_t steps, steps_max;
    size_t bytes, bytes_max;
};

/* An entry takes effect. */
struct move {
    uint32_t entry;
    uint32_t choice; /* the machine's own, if it can do so in several ways */
};

typedef ARRAY(struct move) move_array;

/* Where the search stands. */
struct juncture {
    uint32_t due;         /* the entry that ends first, of those that have yet to move */
    bool follows_endless; /* the last move was of an entry that ends at TIME_NEVER */
};

struct machine {
    const struct machine_ops *ops;
    struct puzzle *puzzle;
    uint64_t state; /* or a hash of it. The search itself puts this back. */
    /* An endless entry can always wait until one that observes the state may move. */
    bool defers_endless;
};

struct machine_ops {
    /* Is given a move for each entry that may come next: the due one first, and the endless ones
     * last. Drops those that need not be tried, and puts the likeliest first. Returns true if the
     * omission of the due entry need not be tried either. It may also replace the state by one that
     * has the same future. */
    bool (*narrow)(struct machine *machine, struct juncture juncture, move_array *moves);
    /* Returns false, with nothing changed, if the model does not allow the move. */
    bool (*apply)(struct machine *machine, struct move move);
    void (*undo)(struct machine *machine, struct move move, uint64_t state_before);
    void (*free)(struct machine *machine);
};

/* Each may leave entries out. To a queue, every optional enqueue is endless. A set takes no notice
 * of a member that some entry may change from TIME_ALWAYS on. */
struct machine *register_machine_new(struct puzzle *puzzle);
struct machine *set_machine_new(struct puzzle *puzzle);
struct machine *queue_machine_new(struct puzzle *puzzle);
struct machine *custom_machine_new(struct puzzle *puzzle);

static inline bool puzzle_is_too_hard(const struct puzzle *puzzle)
{
    return puzzle->steps > puzzle->steps_max || puzzle->bytes > puzzle->bytes_max;
}

/* For a narrow that has found a move as good as any. */
static inline bool moves_keep_only(move_array *moves, struct move move)
{
    moves->items[0] = move;
    moves->count = 1;
    return true;
}

/* Makes a ring of the entries that pass, in the order in which they end. Its head is the count of
 * entries. */
void puzzle_order_by_end(const struct puzzle *puzzle, bool (*passes)(const struct entry *entry),
                         ring_array *ring);
