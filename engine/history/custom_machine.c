/* A model that the test has written in C. Nothing is known of it, so every move is tried. */
#include "engine/history/machine.h"

#include "engine/base/hash.h"
#include "engine/base/list.h"

#include <stddef.h>
#include <string.h>
#include <sys/param.h>

enum {
    BYTES_PER_STEP = 64
};

struct custom_machine {
    struct machine machine;
    ARRAY(max_align_t) states; /* the first, and the one after each move so far */
    size_t stride;             /* from one to the next */
};

static struct custom_machine *custom_of(struct machine *machine)
{
    return CONTAINER_OF(machine, struct custom_machine, machine);
}

static bool narrow(struct machine *machine, struct juncture juncture, move_array *moves)
{
    (void)machine;
    (void)juncture;
    (void)moves;
    return false;
}

static const char *string_or_null(const struct history *history, history_text text)
{
    return text == TEXT_ABSENT ? NULL : history_string(history, text);
}

static bool apply(struct machine *machine, struct move move)
{
    struct custom_machine *self = custom_of(machine);
    struct puzzle *puzzle = machine->puzzle;
    const struct history *history = puzzle->history;
    const struct history_op *op = puzzle->entries.items[move.entry].op;
    const size_t size = history->custom.state_size;
    const size_t capacity = self->states.capacity;
    array_reserve(&self->states, self->states.count + self->stride);
    puzzle->bytes += (self->states.capacity - capacity) * sizeof(max_align_t);
    puzzle->steps += size / BYTES_PER_STEP;
    max_align_t *state = self->states.items + self->states.count;
    memcpy(state, state - self->stride, size);
    const bt_operation operation = {
        history_string(history, op->name), string_or_null(history, op->key),
        history_string(history, op->value == TEXT_ABSENT ? TEXT_NULL : op->value),
        string_or_null(history, op->observed)};
    if (!history->custom.step(state, &operation)) {
        return false;
    }
    self->states.count += self->stride;
    machine->state = hash_bytes(state, size, 0);
    return true;
}

static void undo(struct machine *machine, struct move move, uint64_t state_before)
{
    (void)move;
    (void)state_before;
    custom_of(machine)->states.count -= custom_of(machine)->stride;
}

static void free_machine(struct machine *machine)
{
    struct custom_machine *self = custom_of(machine);
    array_free(&self->states);
    memory_resize(self, sizeof *self, 0);
}

struct machine *custom_machine_new(struct puzzle *puzzle)
{
    static const struct machine_ops ops = {narrow, apply, undo, free_machine};
    const bt_model *model = &puzzle->history->custom;
    struct custom_machine *self =
        MEMORY_NEW(struct custom_machine, .machine = {&ops, .puzzle = puzzle},
                   .stride = howmany(model->state_size, sizeof(max_align_t)));
    array_reserve(&self->states, self->stride);
    self->states.count = self->stride;
    if (model->initial == NULL) {
        memset(self->states.items, 0, model->state_size);
    } else {
        memcpy(self->states.items, model->initial, model->state_size);
    }
    self->machine.state = hash_bytes(self->states.items, model->state_size, 0);
    return &self->machine;
}
