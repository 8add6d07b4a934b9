/* One value, which is read, written, appended to and compared.
 *
 * A value matters only if some operation observes it, or one that appends could make of it. So the
 * observed values are sorted, and a state is the range of those that begin with the present value,
 * and its length. All other values are the one state UNSEEN, which is what keeps the orders of
 * appends from multiplying. */
#include "engine/history/machine.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/base/list.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define UNSEEN UINT64_C(0)

enum {
    INDEX_BITS = 20,
    BYTES_PER_STEP = 64,
    /* Past these, is_stranded would cost more than it saves. */
    STRANDED_RANGE_MAX = 4,
    PIECE_SIZES_MAX = 64,
};
_Static_assert(HISTORY_OPS_MAX < 1 << INDEX_BITS, "a state holds two indexes");

/* A value's JSON, less the quotes or brackets if it is appended to. Each item of a list is then
 * followed by a comma, which the history's text lacks after the last. */
struct content {
    const char *bytes;
    uint32_t size; /* without that comma */
    bool has_comma;
};

struct observed {
    struct content content;
    /* Among the entries that have yet to move: those that may see it, those that must, and those
     * that may set it. */
    uint32_t observers, needs, supplies;
    uint32_t open_reads; /* only within narrow */
};

struct effect {
    uint64_t needed, given; /* states */
};

struct register_machine {
    struct machine machine;
    bool has_appends, is_list;
    ARRAY(struct observed) observed;
    ARRAY(struct effect) effects; /* of each entry */
    uint32_t needs, supplies;     /* of all values together */
    struct map last_ends;         /* of the appends, by the hash of their piece */
    ARRAY(uint32_t) piece_sizes;
    move_array unlikely;
};

static struct register_machine *register_of(struct machine *machine)
{
    return CONTAINER_OF(machine, struct register_machine, machine);
}

static uint32_t first_of(uint64_t state)
{
    return state & ((1U << INDEX_BITS) - 1);
}

static uint32_t length_of(struct content content)
{
    return content.size + content.has_comma;
}

static struct content content_of(const struct register_machine *self, history_text text,
                                 bool is_item)
{
    const struct history *history = self->machine.puzzle->history;
    const char *bytes = history_string(history, text);
    /* A client that appends takes a key that is not there for an empty one. */
    if (history->has_appends && !is_item &&
        (strcmp(bytes, "\"\"") == 0 || strcmp(bytes, "[]") == 0)) {
        text = TEXT_NULL;
        bytes = history_string(history, text);
    }
    const uint32_t size = (uint32_t)history_size(history, text);
    if (!self->has_appends || (is_item && self->is_list)) {
        return (struct content){bytes, size, true};
    }
    return text == TEXT_NULL ? (struct content){"", 0, false}
                             : (struct content){bytes + 1, size - 2, self->is_list && size > 2};
}

/* -1 past the end. */
static int byte_at(struct content content, uint32_t at)
{
    return at < content.size         ? (unsigned char)content.bytes[at]
           : at < length_of(content) ? ','
                                     : -1;
}

/* Zero if `whole` has `piece` at this offset. */
static int compare_at(struct content whole, uint32_t offset, struct content piece)
{
    uint32_t at = offset < whole.size ? MIN(whole.size - offset, piece.size) : 0;
    int order = at == 0 ? 0 : memcmp(whole.bytes + offset, piece.bytes, at);
    for (; order == 0 && at < length_of(piece); at++) {
        order = byte_at(whole, offset + at) - byte_at(piece, at);
    }
    return order;
}

static int compare_observed(const void *left, const void *right)
{
    const struct observed *one = left;
    const struct observed *other = right;
    const int order = compare_at(one->content, 0, other->content);
    return order != 0 ? order : length_of(one->content) > length_of(other->content);
}

/* The first of the range whose order against the piece is at least `least`. */
static uint32_t bisect(const struct register_machine *self, uint32_t first, uint32_t end,
                       uint32_t offset, struct content piece, int least)
{
    while (first < end) {
        const uint32_t middle = (first + end) / 2;
        self->machine.puzzle->steps += piece.size / BYTES_PER_STEP;
        if (compare_at(self->observed.items[middle].content, offset, piece) < least) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return first;
}

static uint64_t extend(const struct register_machine *self, uint64_t state, struct content piece)
{
    const uint32_t length = (uint32_t)(state >> 2 * INDEX_BITS);
    const uint32_t end = first_of(state >> INDEX_BITS);
    const uint32_t first = bisect(self, first_of(state), end, length, piece, 0);
    const uint64_t last = bisect(self, first, end, length, piece, 1);
    return first == last ? UNSEEN
                         : (uint64_t)(length + length_of(piece)) << 2 * INDEX_BITS |
                               last << INDEX_BITS | first;
}

static uint64_t state_of(const struct register_machine *self, history_text text)
{
    return extend(self, self->observed.count << INDEX_BITS, content_of(self, text, false));
}

static struct observed *observed_of(const struct register_machine *self, uint64_t state)
{
    return &self->observed.items[first_of(state)];
}

static uint64_t state_after(const struct register_machine *self, uint32_t entry)
{
    const struct history_op *op = self->machine.puzzle->entries.items[entry].op;
    const uint64_t given = self->effects.items[entry].given;
    if (op->function == FUNCTION_APPEND) {
        return extend(self, self->machine.state, content_of(self, op->value, true));
    }
    return given == UNSEEN || self->has_appends || observed_of(self, given)->observers > 0 ? given
                                                                                           : UNSEEN;
}

static bool is_allowed(const struct register_machine *self, uint32_t entry)
{
    const uint64_t needed = self->effects.items[entry].needed;
    return needed == UNSEEN || needed == self->machine.state;
}

static enum history_function function_of(const struct register_machine *self, struct move move)
{
    return self->machine.puzzle->entries.items[move.entry].op->function;
}

static void count_open_reads(struct register_machine *self, const move_array *moves,
                             uint32_t change)
{
    ARRAY_EACH (move, moves) {
        if (function_of(self, *move) == FUNCTION_READ) {
            observed_of(self, self->effects.items[move->entry].needed)->open_reads += change;
        }
    }
}

/* While the value is unseen there is nothing to lose. So a write may as well come now if all that
 * could see it can follow at once, and so may the due append if no write could come before it. */
static const struct move *find_free_move(struct register_machine *self, const move_array *moves)
{
    const struct move *found = NULL;
    bool has_write = false;
    count_open_reads(self, moves, 1);
    ARRAY_EACH (move, moves) {
        if (found == NULL && function_of(self, *move) == FUNCTION_WRITE) {
            const uint64_t after = state_after(self, move->entry);
            const bool is_endless =
                self->machine.puzzle->entries.items[move->entry].ended == TIME_NEVER;
            has_write = true;
            if (after == UNSEEN ? !is_endless
                                : !self->has_appends && observed_of(self, after)->open_reads ==
                                                            observed_of(self, after)->observers) {
                found = move;
            }
        }
    }
    count_open_reads(self, moves, UINT32_MAX);
    return !has_write && function_of(self, moves->items[0]) == FUNCTION_APPEND ? moves->items
                                                                               : found;
}

/* Whether the value is only the start of some that are observed, and no append is left that could
 * take it further. Each such state would otherwise be followed to the end of the history. */
static bool is_stranded(const struct register_machine *self, uint32_t now)
{
    const uint64_t state = self->machine.state;
    const uint32_t length = (uint32_t)(state >> 2 * INDEX_BITS);
    const uint32_t end = first_of(state >> INDEX_BITS);
    if (end - first_of(state) > STRANDED_RANGE_MAX || self->piece_sizes.count > PIECE_SIZES_MAX) {
        return false;
    }
    for (uint32_t at = first_of(state); at < end; at++) {
        const struct content whole = self->observed.items[at].content;
        if (length_of(whole) == length) {
            return false;
        }
        ARRAY_EACH (size, &self->piece_sizes) {
            self->machine.puzzle->steps += 1 + *size / BYTES_PER_STEP;
            if (length + *size <= whole.size &&
                map_get(&self->last_ends, hash_bytes(whole.bytes + length, *size, 0)).number >=
                    now) {
                return false;
            }
        }
    }
    return true;
}

static bool narrow(struct machine *machine, struct juncture juncture, move_array *moves)
{
    struct register_machine *self = register_of(machine);
    if (self->has_appends &&
        is_stranded(self, machine->puzzle->entries.items[juncture.due].ended)) {
        machine->state = UNSEEN;
    }
    if (machine->state == UNSEEN && self->needs > 0 && self->supplies == 0) {
        moves->count = 0;
        return true;
    }
    const struct move *free_move = machine->state == UNSEEN ? find_free_move(self, moves) : NULL;
    if (free_move != NULL) {
        return moves_keep_only(moves, *free_move);
    }
    size_t kept = 0;
    self->unlikely.count = 0;
    ARRAY_EACH (move, moves) {
        const struct entry *entry = &machine->puzzle->entries.items[move->entry];
        if (!is_allowed(self, move->entry)) {
            continue;
        }
        if (entry->op->function == FUNCTION_READ) {
            return moves_keep_only(moves, *move);
        }
        const uint64_t after = state_after(self, move->entry);
        /* It would do no good, or would undo the only good that the last move did. */
        if ((entry->is_optional && (after == UNSEEN || after == machine->state)) ||
            (juncture.follows_endless && entry->op->function == FUNCTION_WRITE)) {
            continue;
        }
        if (after == UNSEEN && self->has_appends) {
            array_push(&self->unlikely, *move);
        } else {
            moves->items[kept++] = *move;
        }
    }
    moves->count = kept;
    array_append(moves, &self->unlikely);
    return false;
}

static void count(struct register_machine *self, uint32_t entry, uint32_t change)
{
    const struct entry *counted = &self->machine.puzzle->entries.items[entry];
    const struct effect *effect = &self->effects.items[entry];
    if (effect->needed != UNSEEN) {
        observed_of(self, effect->needed)->observers += change;
        observed_of(self, effect->needed)->needs += counted->is_optional ? 0 : change;
        self->needs += counted->is_optional ? 0 : change;
    }
    if (effect->given != UNSEEN && counted->op->function != FUNCTION_READ) {
        observed_of(self, effect->given)->supplies += change;
        self->supplies += change;
    }
}

static void recount(struct register_machine *self, uint32_t entry, uint32_t change)
{
    const struct puzzle *puzzle = self->machine.puzzle;
    if (!puzzle->is_lenient || puzzle->entries.items[entry].ended != TIME_NEVER) {
        count(self, entry, change);
    }
}

static bool apply(struct machine *machine, struct move move)
{
    struct register_machine *self = register_of(machine);
    recount(self, move.entry, UINT32_MAX);
    const uint64_t after = state_after(self, move.entry);
    /* A value that is still to be seen must not be lost for good. */
    if (!self->has_appends && machine->state != UNSEEN && after != machine->state &&
        observed_of(self, machine->state)->needs > 0 &&
        observed_of(self, machine->state)->supplies == 0) {
        recount(self, move.entry, 1);
        return false;
    }
    machine->state = after;
    return true;
}

static void undo(struct machine *machine, struct move move, uint64_t state_before)
{
    (void)state_before;
    recount(register_of(machine), move.entry, 1);
}

static void free_machine(struct machine *machine)
{
    struct register_machine *self = register_of(machine);
    array_free(&self->observed);
    array_free(&self->effects);
    map_free(&self->last_ends);
    array_free(&self->piece_sizes);
    array_free(&self->unlikely);
    memory_resize(self, sizeof *self, 0);
}

static void list_observed(struct register_machine *self)
{
    struct puzzle *puzzle = self->machine.puzzle;
    SCOPED(map_free) struct map listed = {0};
    ARRAY_EACH (entry, &puzzle->entries) {
        const history_text text = entry->op->observed;
        entry->is_left_out = entry->is_optional && entry->op->function == FUNCTION_READ;
        if (!entry->is_left_out && text != TEXT_ABSENT && map_get(&listed, text).number == 0) {
            map_put(&listed, text, MAP_NUMBER(1));
            array_push(&self->observed,
                       (struct observed){.content = content_of(self, text, false)});
            puzzle->steps += history_size(puzzle->history, text) / BYTES_PER_STEP;
        }
    }
    if (self->observed.count > 1) {
        qsort(self->observed.items, self->observed.count, sizeof *self->observed.items,
              compare_observed);
    }
}

static void note_append(struct register_machine *self, const struct entry *entry)
{
    const struct content piece = content_of(self, entry->op->value, true);
    const uint64_t key = hash_bytes(piece.bytes, piece.size, 0);
    const uint64_t last_end = map_get(&self->last_ends, key).number;
    map_put(&self->last_ends, key, MAP_NUMBER(MAX(last_end, entry->ended)));
    bool is_new = self->piece_sizes.count <= PIECE_SIZES_MAX;
    ARRAY_EACH (size, &self->piece_sizes) {
        is_new = is_new && *size != piece.size;
    }
    if (is_new) {
        array_push(&self->piece_sizes, piece.size);
    }
}

struct machine *register_machine_new(struct puzzle *puzzle)
{
    static const struct machine_ops ops = {narrow, apply, undo, free_machine};
    struct register_machine *self =
        MEMORY_NEW(struct register_machine, .machine = {&ops, .puzzle = puzzle});
    const uint64_t shapes =
        puzzle->entries.count == 0
            ? 0
            : map_get(&puzzle->history->shapes, puzzle->entries.items[0].op->key).number;
    self->has_appends = (shapes & SHAPE_APPENDED) != 0;
    self->machine.defers_endless = !self->has_appends;
    self->is_list = (shapes & SHAPE_LIST) != 0;
    list_observed(self);
    ARRAY_EACH (entry, &puzzle->entries) {
        const struct history_op *op = entry->op;
        struct effect effect = {UNSEEN, UNSEEN};
        if (!entry->is_left_out && op->observed != TEXT_ABSENT) {
            effect.given = effect.needed = state_of(self, op->observed);
            INVARIANT(effect.needed != UNSEEN);
        }
        if (op->function == FUNCTION_WRITE || op->function == FUNCTION_CAS) {
            effect.given = state_of(self, op->value);
            entry->is_left_out = entry->is_optional && effect.given == UNSEEN;
        }
        if (op->function == FUNCTION_APPEND) {
            note_append(self, entry);
        }
        array_push(&self->effects, effect);
        count(self, (uint32_t)self->effects.count - 1, entry->is_left_out ? 0 : 1);
    }
    self->machine.state = state_of(self, TEXT_NULL);
    return &self->machine;
}
