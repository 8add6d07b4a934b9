#include "engine/accesses/frames_walk.h"

#include "engine/base/array.h"
#include "engine/base/invariant.h"
#include "engine/core/scheduler.h"
#include "engine/core/site.h"
#include "engine/memory/area.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/platform/context.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Boost.Context keeps rbx, rbp and the return address last in a context, in that order, but how far
 * in depends on its version. A new context has its function where rbx goes. */
static size_t find_saved_registers(void)
{
    uintptr_t stack[32] = {0};
    const uintptr_t *context = context_new(stack + ARRAY_LENGTH(stack), abort);
    size_t at = 0;
    while (context[at] != (uintptr_t)abort) {
        INVARIANT(context + ++at < stack + ARRAY_LENGTH(stack));
    }
    return at;
}

void walk_begin_at_actor(struct walk *walk, const struct actor *actor)
{
    static PERSISTENT size_t place;
    place = place == 0 ? find_saved_registers() : place;
    const uintptr_t *saved = (const uintptr_t *)actor->context + place;
    walk_begin_at_call(walk, saved[2], (uintptr_t)(saved + 3), saved[1]);
    walk->registers[WALK_RBX] = saved[0];
}

void walk_begin_at_call(struct walk *walk, uintptr_t return_address, uintptr_t stack_pointer,
                        uintptr_t frame_pointer)
{
    *walk = (struct walk){
        .registers = {
            [WALK_RBP] = frame_pointer, [WALK_RIP] = return_address, [WALK_RSP] = stack_pointer}};
}

static void find_readable(struct walk *walk, uintptr_t address)
{
    const struct stack *stack = stack_holding((const void *)address);
    const struct area *area = stack != NULL ? NULL : space_area_at(seat_current->space, address);
    if (stack != NULL) {
        walk->readable_start = (uintptr_t)stack->reached;
        walk->readable_size = (size_t)(stack->top - stack->reached);
    } else if (area != NULL && (area->protection & PROT_WRITE) != 0) {
        walk->readable_start = area->start;
        walk->readable_size = area->end - area->start;
    }
}

static uintptr_t evaluate(struct walk *walk, struct walk_value value)
{
    if (value.base == WALK_LOST || walk->registers[value.base] == 0) {
        return 0;
    }
    const uintptr_t address = walk->registers[value.base] + (uintptr_t)(intptr_t)value.offset;
    if (!value.is_loaded) {
        return address;
    }
    if (address - walk->readable_start >= walk->readable_size) {
        find_readable(walk, address);
    }
    return address - walk->readable_start < walk->readable_size && address % sizeof address == 0
               ? *(const uintptr_t *)address + (uintptr_t)(intptr_t)value.addend
               : 0;
}

static enum frame_owner owner_of(uintptr_t code)
{
    if (site_is_ours(code)) {
        return FRAME_OF_BACKTICK;
    }
    const struct module *module = space_module_at(seat_current->space, code);
    return module != NULL && (module->elf->role == ELF_LIBC || module->elf->role == ELF_LOADER)
               ? FRAME_OF_LIBC
               : FRAME_OF_PROGRAM;
}

bool walk_step(struct walk *walk)
{
    uintptr_t *registers = walk->registers;
    if (registers[WALK_RIP] == 0) {
        return false;
    }
    /* A call may be its function's last instruction. */
    const uintptr_t code = registers[WALK_RIP] - !walk->is_interrupted;
    const struct frame_rule rule = frames_rule_at(code);
    const uintptr_t start = registers[WALK_RSP];
    const uintptr_t end = evaluate(walk, rule.end);
    const enum frame_owner owner = owner_of(code);
    /* Only a signal and the gate change stacks. Anything else that leads down is a wrong turn. */
    if (end == 0 || (end <= start && !rule.is_interruption && owner != FRAME_OF_BACKTICK)) {
        return false;
    }
    walk->frame = (struct walked_frame){start, end, code, owner, walk->is_interrupted};
    registers[WALK_FRAME_END] = end;
    uintptr_t callers[WALK_RSP];
    for (size_t at = 0; at < WALK_RSP; at++) {
        callers[at] = evaluate(walk, rule.caller[at]);
    }
    memcpy(registers, callers, sizeof callers);
    registers[WALK_RSP] = end;
    walk->is_interrupted = rule.is_interruption;
    return true;
}
