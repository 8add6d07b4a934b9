/* A depth-first search, after Wing and Gong (1993), that remembers where it has been, after Lowe
 * (2017). An operation may come next if it began before the end of every other that is left.
 *
 * It departs from them over *endless* entries, whose outcome is unknown. Those never have to move,
 * and one that is unused is only an asset. So a place is given up if the search has been there
 * having used a subset of them, and of several that are alike only the earliest is tried.
 *
 * A set of entries is known by a hash of 128 bits. */
#include "engine/history/search.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"

#include <stdlib.h>
#include <sys/param.h>

#define NONE UINT32_MAX
/* As a move's choice: an optional entry reaches its end without taking effect. */
#define CHOICE_OMIT UINT32_MAX

/* A set of endless entries, as its latest and the set before that. The first is empty. */
struct usage {
    uint32_t entry, before;
    bool is_current; /* the search is at or below it */
};

struct visit {
    uint64_t check; /* the half of the hash that is not its key */
    uint32_t usage;
    uint32_t next; /* 1 more than the index of another with that key, or 0 */
};

struct level {
    struct move move;
    uint32_t position; /* of the move among its siblings */
    bool is_last;
    uint64_t state_before;
};

/* Of an endless entry. Those that are alike form a family, which its first stands for. */
struct kinship {
    uint32_t first, next;
    uint32_t unused; /* in the first: the earliest of the family that is, or NONE */
    bool is_used;
};

struct search {
    struct puzzle *puzzle;
    struct machine *machine;
    uint32_t head;                         /* of each ring */
    ring_array by_start, by_end, families; /* of what has yet to move */
    ARRAY(struct kinship) kinships;
    uint64_t moved[2]; /* the hash of the entries that have, apart from endless ones */
    uint32_t usage;
    ARRAY(struct usage) usages;
    struct map visited;
    ARRAY(struct visit) visits;
    ARRAY(struct level) path;
    move_array moves;
};

static int compare_numbers(const void *left, const void *right)
{
    const uint64_t one = *(const uint64_t *)left;
    const uint64_t other = *(const uint64_t *)right;
    return (one > other) - (one < other);
}

void puzzle_order_by_end(const struct puzzle *puzzle, bool (*passes)(const struct entry *entry),
                         ring_array *ring)
{
    ARRAY(uint64_t) ends = {0};
    for (size_t at = 0; at < puzzle->entries.count; at++) {
        if (passes(&puzzle->entries.items[at])) {
            array_push(&ends, (uint64_t)puzzle->entries.items[at].ended << 32 | at);
        }
    }
    if (ends.count > 1) {
        qsort(ends.items, ends.count, sizeof *ends.items, compare_numbers);
    }
    ring_begin(ring, puzzle->entries.count + 1);
    ARRAY_EACH (end, &ends) {
        ring_append(ring, (uint32_t)puzzle->entries.count, (uint32_t)*end);
    }
    array_free(&ends);
}

static bool has_end(const struct entry *entry)
{
    return !entry->is_left_out && entry->ended != TIME_NEVER;
}

static bool is_endless(const struct search *search, uint32_t entry)
{
    return search->puzzle->entries.items[entry].ended == TIME_NEVER;
}

static void join_family(struct search *search, struct map *latest, uint32_t entry)
{
    const struct entry *entries = search->puzzle->entries.items;
    const struct history_op *op = entries[entry].op;
    const uint64_t key = hash_at(hash_mix((uint64_t)op->value << 32 | op->observed), op->name);
    const uint32_t elder = (uint32_t)map_get(latest, key).number - 1;
    struct kinship *kinships = search->kinships.items;
    if (elder != NONE && entries[elder].op->name == op->name &&
        entries[elder].op->value == op->value && entries[elder].op->observed == op->observed) {
        kinships[elder].next = entry;
        kinships[entry] = (struct kinship){kinships[elder].first, NONE, NONE, false};
    } else {
        kinships[entry] = (struct kinship){entry, NONE, entry, false};
        ring_append(&search->families, search->head, entry);
    }
    map_put(latest, key, MAP_NUMBER(entry + 1));
}

static void prepare(struct search *search)
{
    const struct puzzle *puzzle = search->puzzle;
    SCOPED(map_free) struct map latest = {0};
    puzzle_order_by_end(puzzle, has_end, &search->by_end);
    ring_begin(&search->by_start, search->head + 1);
    ring_begin(&search->families, search->head + 1);
    array_reserve(&search->kinships, search->head);
    for (uint32_t entry = 0; entry < search->head; entry++) {
        if (has_end(&puzzle->entries.items[entry])) {
            ring_append(&search->by_start, search->head, entry);
        } else if (!puzzle->entries.items[entry].is_left_out) {
            join_family(search, &latest, entry);
        }
    }
    array_push(&search->usages, (struct usage){NONE, NONE, true});
}

static void list_endless_moves(struct search *search, uint32_t due)
{
    const struct entry *entries = search->puzzle->entries.items;
    move_array *moves = &search->moves;
    bool can_wait = search->machine->defers_endless;
    ARRAY_EACH (move, moves) {
        can_wait = can_wait && entries[move->entry].op->observed == TEXT_ABSENT;
    }
    if (can_wait) {
        return;
    }
    RING_EACH (first, &search->families, search->head) {
        const uint32_t entry = search->kinships.items[first].unused;
        if (entries[first].began > entries[due].ended) {
            break;
        }
        search->puzzle->steps++;
        if (entries[entry].began < entries[due].ended) {
            array_push(moves, (struct move){entry, 0});
        }
    }
}

static void list_moves(struct search *search)
{
    const struct entry *entries = search->puzzle->entries.items;
    const uint32_t due = search->by_end.items[search->head].next;
    move_array *moves = &search->moves;
    moves->count = 0;
    array_push(moves, (struct move){due, 0});
    RING_EACH (entry, &search->by_start, search->head) {
        if (entries[entry].began > entries[due].ended) {
            break;
        }
        if (entry != due) {
            array_push(moves, (struct move){entry, 0});
        }
    }
    list_endless_moves(search, due);
    search->puzzle->steps += moves->count;
    const struct juncture juncture = {
        due, search->path.count > 0 && is_endless(search, array_last(&search->path).move.entry)};
    if (!search->machine->ops->narrow(search->machine, juncture, moves) &&
        entries[due].is_optional) {
        /* Before the endless ones, so that a place is first reached with few of those used. */
        size_t at = moves->count;
        array_push(moves, (struct move){0});
        for (; at > 0 && is_endless(search, moves->items[at - 1].entry); at--) {
            moves->items[at] = moves->items[at - 1];
        }
        moves->items[at] = (struct move){due, CHOICE_OMIT};
    }
}

static void toggle_moved(struct search *search, uint32_t entry)
{
    search->moved[0] ^= hash_at(0, 2 * (uint64_t)entry + 1);
    search->moved[1] ^= hash_at(0, 2 * (uint64_t)entry + 2);
}

static void take(struct search *search, uint32_t entry)
{
    if (!is_endless(search, entry)) {
        ring_remove(&search->by_start, entry);
        ring_remove(&search->by_end, entry);
        toggle_moved(search, entry);
        return;
    }
    if (search->puzzle->is_lenient) {
        return;
    }
    struct kinship *kinship = &search->kinships.items[entry];
    kinship->is_used = true;
    search->kinships.items[kinship->first].unused = kinship->next;
    if (kinship->next == NONE) {
        ring_remove(&search->families, kinship->first);
    }
    array_push(&search->usages, (struct usage){entry, search->usage, true});
    search->usage = (uint32_t)search->usages.count - 1;
}

static void give_back(struct search *search, uint32_t entry)
{
    if (!is_endless(search, entry)) {
        ring_restore(&search->by_start, entry);
        ring_restore(&search->by_end, entry);
        toggle_moved(search, entry);
        return;
    }
    if (search->puzzle->is_lenient) {
        return;
    }
    struct kinship *kinship = &search->kinships.items[entry];
    kinship->is_used = false;
    search->kinships.items[kinship->first].unused = entry;
    if (kinship->next == NONE) {
        ring_restore(&search->families, kinship->first);
    }
    search->usages.items[search->usage].is_current = false;
    search->usage = search->usages.items[search->usage].before;
}

static bool is_all_used(struct search *search, uint32_t usage)
{
    for (const struct usage *at = &search->usages.items[usage]; !at->is_current;
         at = &search->usages.items[at->before]) {
        search->puzzle->steps++;
        if (!search->kinships.items[at->entry].is_used) {
            return false;
        }
    }
    return true;
}

/* Returns false if the search has been here, or somewhere better. */
static bool visit(struct search *search)
{
    const uint64_t key = search->moved[0] ^ hash_mix(search->machine->state);
    const uint32_t first = (uint32_t)map_get(&search->visited, key).number;
    for (uint32_t number = first; number != 0; number = search->visits.items[number - 1].next) {
        const struct visit *earlier = &search->visits.items[number - 1];
        if (earlier->check == search->moved[1] && is_all_used(search, earlier->usage)) {
            return false;
        }
    }
    array_push(&search->visits, (struct visit){search->moved[1], search->usage, first});
    map_put(&search->visited, key, MAP_NUMBER(search->visits.count));
    /* The map is at most half full, and everything here grows by doubling. */
    search->puzzle->bytes +=
        3 * sizeof(struct map_entry) + 2 * sizeof(struct visit) + sizeof(struct usage);
    return true;
}

static struct level retreat(struct search *search)
{
    const struct level level = search->path.items[--search->path.count];
    give_back(search, level.move.entry);
    if (level.move.choice != CHOICE_OMIT) {
        search->machine->ops->undo(search->machine, level.move, level.state_before);
    }
    search->machine->state = level.state_before;
    return level;
}

/* Makes the first move from this position on that leads somewhere new. */
static bool advance(struct search *search, uint32_t position)
{
    enum {
        MOVE_STEPS = 4 /* beside the listing of one, since it looks in a large table */
    };
    list_moves(search);
    for (; position < search->moves.count; position++) {
        const struct level level = {search->moves.items[position], position,
                                    position + 1 == search->moves.count, search->machine->state};
        search->puzzle->steps += MOVE_STEPS;
        if (level.move.choice == CHOICE_OMIT ||
            search->machine->ops->apply(search->machine, level.move)) {
            const size_t usage_count = search->usages.count;
            take(search, level.move.entry);
            array_push(&search->path, level);
            if (visit(search)) {
                return true;
            }
            retreat(search);
            search->usages.count = usage_count;
        }
    }
    return false;
}

static enum verdict explore(struct search *search)
{
    /* Moves are listed again on the way back, since a long path could not keep all its lists. */
    for (uint32_t position = 0; search->by_end.items[search->head].next != search->head;) {
        if (puzzle_is_too_hard(search->puzzle)) {
            return VERDICT_INCONCLUSIVE;
        }
        if (search->puzzle->history->heartbeat != NULL) {
            ++*search->puzzle->history->heartbeat;
        }
        if (advance(search, position)) {
            position = 0;
            continue;
        }
        struct level level = {.is_last = true};
        while (level.is_last) {
            if (search->path.count == 0) {
                return VERDICT_FAIL;
            }
            level = retreat(search);
        }
        position = level.position + 1;
    }
    return VERDICT_PASS;
}

static enum verdict search_until(struct puzzle *puzzle, uint64_t steps_max, bool is_lenient)
{
    static struct machine *(*const makers[])(struct puzzle *) = {
        [MODEL_REGISTER] = register_machine_new,
        [MODEL_KV] = register_machine_new,
        [MODEL_SET] = set_machine_new,
        [MODEL_QUEUE] = queue_machine_new,
        [MODEL_CUSTOM] = custom_machine_new};
    INVARIANT(puzzle->entries.count <= HISTORY_OPS_MAX);
    puzzle->steps_max = steps_max;
    puzzle->is_lenient = is_lenient;
    puzzle->bytes = 0;
    puzzle->steps += puzzle->entries.count;
    struct search search = {puzzle, makers[puzzle->history->model](puzzle),
                            .head = (uint32_t)puzzle->entries.count};
    prepare(&search);
    const enum verdict verdict = explore(&search);
    search.machine->ops->free(search.machine);
    array_free(&search.by_start);
    array_free(&search.by_end);
    array_free(&search.families);
    array_free(&search.kinships);
    array_free(&search.usages);
    map_free(&search.visited);
    array_free(&search.visits);
    array_free(&search.path);
    array_free(&search.moves);
    return verdict;
}

/* To find that there is no order means trying every way of using the endless entries up, all the
 * way back to the start. Most violations remain if they never are, and then there is only one way.
 */
enum verdict search_order(struct puzzle *puzzle)
{
    const uint64_t steps_max = puzzle->steps_max;
    const uint64_t room = steps_max - MIN(steps_max, puzzle->steps);
    bool has_endless = false;
    ARRAY_EACH (entry, &puzzle->entries) {
        has_endless = has_endless || entry->ended == TIME_NEVER;
    }
    /* A counter, say, would have no end of states. */
    if (has_endless && puzzle->history->model != MODEL_CUSTOM &&
        search_until(puzzle, puzzle->steps + room / 2, true) == VERDICT_FAIL) {
        return VERDICT_FAIL;
    }
    return search_until(puzzle, steps_max, false);
}
