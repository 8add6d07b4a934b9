/* One value, which is read, written, appended to and compared.
 *
 * A value matters only if some operation observes it, or one that appends could make of it. So the
 * observed values are sorted, and a state is the range of those that begin with the present value,
 * and its length. All other values are the one state UNSEEN, which is what keeps the orders of
 * appends from multiplying. */
#include "engine/history/machine.h"

#include "engine/base/invariant.h"
#include "engine/base/list.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define UNSEEN UINT64_C(0)

enum {
    INDEX_BITS = 20,
    BYTES_PER_STEP = 64,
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
    /* Among the entries that have yet to move: those that must see it, and those that may set it.
     */
    uint32_t needs, supplies;
};

struct effect {
    uint64_t needed, given; /* states */
};

struct register_machine {
    struct machine machine;
    bool has_appends, is_list;
    ARRAY(struct observed) observed;
    ARRAY(struct effect) effects; /* of each entry */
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
    if (history->has_appends && !is_item && (strcmp(bytes, "\"\"") == 0 || strcmp(bytes, "[]") == 0)) {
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

/* UNSEEN also if the entry is not allowed. */
static uint64_t state_after(const struct register_machine *self, uint32_t entry)
{
    const struct history_op *op = self->machine.puzzle->entries.items[entry].op;
    const struct effect *effect = &self->effects.items[entry];
    return op->function == FUNCTION_APPEND
               ? extend(self, self->machine.state, content_of(self, op->value, true))
               : effect->given;
}

static bool is_allowed(const struct register_machine *self, uint32_t entry)
{
    const uint64_t needed = self->effects.items[entry].needed;
    return needed == UNSEEN || needed == self->machine.state;
}

static bool narrow(struct machine *machine, struct juncture juncture, move_array *moves)
{
    struct register_machine *self = register_of(machine);
    size_t kept = 0;
    self->unlikely.count = 0;
    ARRAY_EACH (move, moves) {
        const struct entry *entry = &machine->puzzle->entries.items[move->entry];
        const enum history_function function = entry->op->function;
        if (!is_allowed(self, move->entry)) {
            continue;
        }
        const uint64_t after = state_after(self, move->entry);
        /* Neither changes anything now, and neither could do any good later. */
        if (function == FUNCTION_READ ||
            (function == FUNCTION_WRITE && after == UNSEEN && machine->state == UNSEEN)) {
            return moves_keep_only(moves, *move);
        }
        if ((entry->is_optional && (after == UNSEEN || after == machine->state)) ||
            (juncture.follows_endless && function == FUNCTION_WRITE)) {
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
    if (effect->needed != UNSEEN && !counted->is_optional) {
        self->observed.items[first_of(effect->needed)].needs += change;
    }
    if (effect->given != UNSEEN && counted->op->function != FUNCTION_READ) {
        self->observed.items[first_of(effect->given)].supplies += change;
    }
}

static bool apply(struct machine *machine, struct move move)
{
    struct register_machine *self = register_of(machine);
    const uint64_t after = state_after(self, move.entry);
    count(self, move.entry, UINT32_MAX);
    /* A value that is still to be seen must not be lost for good. */
    if (!self->has_appends && machine->state != UNSEEN && after != machine->state) {
        const struct observed *lost = &self->observed.items[first_of(machine->state)];
        if (lost->needs > 0 && lost->supplies == 0) {
            count(self, move.entry, 1);
            return false;
        }
    }
    machine->state = after;
    return true;
}

static void undo(struct machine *machine, struct move move, uint64_t state_before)
{
    (void)state_before;
    count(register_of(machine), move.entry, 1);
}

static void free_machine(struct machine *machine)
{
    struct register_machine *self = register_of(machine);
    array_free(&self->observed);
    array_free(&self->effects);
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
            array_push(&self->observed, (struct observed){content_of(self, text, false), 0, 0});
            puzzle->steps += history_size(puzzle->history, text) / BYTES_PER_STEP;
        }
    }
    if (self->observed.count > 1) {
        qsort(self->observed.items, self->observed.count, sizeof *self->observed.items,
              compare_observed);
    }
}

struct machine *register_machine_new(struct puzzle *puzzle)
{
    static const struct machine_ops ops = {narrow, apply, undo, free_machine};
    struct register_machine *self =
        MEMORY_NEW(struct register_machine, .machine = {&ops, puzzle, 0});
    const uint64_t shapes =
        puzzle->entries.count == 0
            ? 0
            : map_get(&puzzle->history->shapes, puzzle->entries.items[0].op->key).number;
    self->has_appends = (shapes & SHAPE_APPENDED) != 0;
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
        array_push(&self->effects, effect);
        count(self, (uint32_t)self->effects.count - 1, 1);
    }
    self->machine.state = state_of(self, TEXT_NULL);
    return &self->machine;
}
