/* A set, which is added to, removed from and read whole.
 *
 * Changes to different members commute, so one is put off until it is due, or a read needs it, or
 * the opposite change may follow. A read takes the changes that it needs in the order of their
 * members. Otherwise each subset of the changes in progress would be a place to visit. */
#include "engine/history/machine.h"

#include "engine/base/hash.h"
#include "engine/base/list.h"

#include <string.h>

#define NO_MEMBER UINT32_MAX
/* In place of 1 more than a member. */
#define IGNORED UINT64_MAX

enum {
    WORD_BITS = 64,
    WORDS_PER_STEP = 8,
};

/* When narrow last found each of these to hold of a member. */
struct marks {
    uint64_t is_needed, is_changed[2]; /* by a remove, and by an add */
};

struct set_machine {
    struct machine machine;
    size_t word_count;      /* in a set of members */
    ARRAY(uint64_t) words;  /* the present set, and then that of each read */
    ARRAY(uint32_t) places; /* of each entry: its member, or which of those sets it read */
    ARRAY(struct marks) marks;
    uint64_t round;
};

static struct set_machine *set_of(struct machine *machine)
{
    return CONTAINER_OF(machine, struct set_machine, machine);
}

static enum history_function function_of(const struct set_machine *self, struct move move)
{
    return self->machine.puzzle->entries.items[move.entry].op->function;
}

static bool has(const struct set_machine *self, uint32_t member)
{
    return (self->words.items[member / WORD_BITS] >> member % WORD_BITS & 1) != 0;
}

static void flip(struct set_machine *self, uint32_t member)
{
    self->words.items[member / WORD_BITS] ^= UINT64_C(1) << member % WORD_BITS;
    self->machine.state ^= hash_at(0, member + 1);
}

static uint32_t first_difference(const struct set_machine *self, uint32_t read)
{
    const uint64_t *present = self->words.items;
    const uint64_t *seen = present + self->places.items[read] * self->word_count;
    size_t at = 0;
    while (at < self->word_count && present[at] == seen[at]) {
        at++;
    }
    self->machine.puzzle->steps += at / WORDS_PER_STEP;
    return at == self->word_count
               ? NO_MEMBER
               : (uint32_t)(at * WORD_BITS) + (uint32_t)__builtin_ctzll(present[at] ^ seen[at]);
}

static bool narrow(struct machine *machine, struct juncture juncture, move_array *moves)
{
    struct set_machine *self = set_of(machine);
    const uint64_t round = ++self->round;
    ARRAY_EACH (move, moves) {
        const enum history_function function = function_of(self, *move);
        if (function != FUNCTION_READ) {
            self->marks.items[self->places.items[move->entry]]
                .is_changed[function == FUNCTION_ADD] = round;
            continue;
        }
        const uint32_t member = first_difference(self, move->entry);
        if (member == NO_MEMBER) {
            return moves_keep_only(moves, *move);
        }
        self->marks.items[member].is_needed = round;
    }
    size_t kept = 0;
    ARRAY_EACH (move, moves) {
        if (function_of(self, *move) == FUNCTION_READ) {
            continue;
        }
        const bool adds = function_of(self, *move) == FUNCTION_ADD;
        const uint32_t member = self->places.items[move->entry];
        const struct marks *marks = &self->marks.items[member];
        if (move->entry == juncture.due ||
            (marks->is_needed == round && adds != has(self, member)) ||
            (marks->is_changed[!adds] == round &&
             !machine->puzzle->entries.items[move->entry].is_optional)) {
            moves->items[kept++] = *move;
        }
    }
    moves->count = kept;
    return false;
}

static bool apply(struct machine *machine, struct move move)
{
    struct set_machine *self = set_of(machine);
    const enum history_function function = function_of(self, move);
    const uint32_t member = self->places.items[move.entry];
    if (function != FUNCTION_READ && has(self, member) != (function == FUNCTION_ADD)) {
        flip(self, member);
    }
    return true;
}

static void undo(struct machine *machine, struct move move, uint64_t state_before)
{
    struct set_machine *self = set_of(machine);
    if (machine->state != state_before) {
        flip(self, self->places.items[move.entry]);
    }
}

static void free_machine(struct machine *machine)
{
    struct set_machine *self = set_of(machine);
    array_free(&self->words);
    array_free(&self->places);
    array_free(&self->marks);
    memory_resize(self, sizeof *self, 0);
}

static uint32_t member_of(struct set_machine *self, struct map *numbers, history_text text)
{
    if (map_get(numbers, text).number == 0) {
        array_push(&self->marks, (struct marks){0});
        map_put(numbers, text, MAP_NUMBER(self->marks.count));
    }
    return (uint32_t)map_get(numbers, text).number - 1;
}

static void fill_read(struct set_machine *self, struct map *numbers, size_t entry)
{
    const struct puzzle *puzzle = self->machine.puzzle;
    const struct history_op *op = puzzle->entries.items[entry].op;
    uint64_t *words = self->words.items + self->places.items[entry] * self->word_count;
    for (uint32_t at = 0; at < op->member_count; at++) {
        const uint64_t number =
            map_get(numbers, puzzle->history->members.items[op->first_member + at]).number;
        /* The first member stands for all that nothing adds. */
        const uint64_t member = number - (number > 0);
        if (number != IGNORED) {
            words[member / WORD_BITS] |= UINT64_C(1) << member % WORD_BITS;
        }
    }
    self->machine.puzzle->steps += op->member_count + self->word_count / WORDS_PER_STEP;
}

struct machine *set_machine_new(struct puzzle *puzzle)
{
    static const struct machine_ops ops = {narrow, apply, undo, free_machine};
    struct set_machine *self =
        MEMORY_NEW(struct set_machine, .machine = {&ops, puzzle, .defers_endless = true});
    SCOPED(map_free) struct map numbers = {0};
    uint32_t set_count = 1;
    member_of(self, &numbers, TEXT_ABSENT);
    ARRAY_EACH (entry, &puzzle->entries) {
        if (entry->began == TIME_ALWAYS) {
            map_put(&numbers, entry->op->value, MAP_NUMBER(IGNORED));
        }
        const bool reads = entry->op->function == FUNCTION_READ;
        entry->is_left_out =
            reads ? entry->is_optional : map_get(&numbers, entry->op->value).number == IGNORED;
        const uint32_t place = entry->is_left_out ? 0
                               : reads            ? set_count++
                                                  : member_of(self, &numbers, entry->op->value);
        array_push(&self->places, place);
    }
    self->word_count = self->marks.count / WORD_BITS + 1;
    const size_t word_count = set_count * self->word_count;
    puzzle->bytes += word_count * sizeof(uint64_t);
    if (puzzle_is_too_hard(puzzle)) {
        return &self->machine;
    }
    array_reserve(&self->words, word_count);
    memset(self->words.items, 0, word_count * sizeof(uint64_t));
    for (size_t at = 0; at < puzzle->entries.count; at++) {
        const struct entry *entry = &puzzle->entries.items[at];
        if (entry->op->function == FUNCTION_READ && !entry->is_left_out) {
            fill_read(self, &numbers, at);
        }
    }
    return &self->machine;
}
