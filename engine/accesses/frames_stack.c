#include "engine/accesses/frames_stack.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/code/functions.h"
#include "engine/code/instruction.h"
#include "engine/core/scheduler.h"
#include "engine/core/task.h"
#include "engine/kernel/thread.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/param.h>

enum {
    /* The outermost frame of a stack ends no further than this from its top. */
    TOP_SLACK_BYTES = 64,
    /* Those of any thread but the first lie between its stack and its thread pointer. */
    THREAD_LOCAL_BYTES_MAX = 1 << 20,
};

struct stack_range stack_range_of(const bt_task *task)
{
    const struct seat *seat = task->actor.seat;
    const struct stack *stack = task->actor.stack;
    if (task->thread != NULL && task->thread->exit[0] != NULL) {
        return (struct stack_range){(uintptr_t)seat->stack_bottom, (uintptr_t)seat->stack_top};
    }
    return stack == NULL ? (struct stack_range){0}
                         : (struct stack_range){(uintptr_t)stack->reached, (uintptr_t)stack->top};
}

struct stack_range stack_range_of_seat(const struct seat *seat)
{
    const uintptr_t top = (uintptr_t)seat->stack_top;
    const size_t above = (uintptr_t)seat->thread_pointer - top;
    return seat->space != seat_current->space
               ? (struct stack_range){0}
               : (struct stack_range){(uintptr_t)seat->stack_bottom,
                                      top + (above < THREAD_LOCAL_BYTES_MAX ? above : 0)};
}

/* Frames of libc and of backtick below the program's hold nothing that the program knows of. Those
 * of any other library may. A coroutine or a signal's handler may run on an array in a live frame,
 * so what lies below it is dead only if the walk climbs from there to the top. */
static enum stack_finding search(struct walk *walk, struct stack_range range, uintptr_t address,
                                 struct walked_frame *found)
{
    enum {
        STEPS_MAX = 1 << 16
    };
    bool is_below_program = true;
    for (size_t steps = 0; steps < STEPS_MAX && walk_step(walk); steps++) {
        const struct walked_frame *frame = &walk->frame;
        if (!stack_range_holds(range, frame->start)) {
            continue;
        }
        if (frame->end < frame->start || frame->end > range.top) {
            return STACK_UNCLEAR;
        }
        if (frame->owner == FRAME_OF_PROGRAM) {
            const size_t red_zone = frame->was_interrupted ? FRAME_RED_ZONE_BYTES : 0;
            if (address >= frame->start - red_zone && address < frame->end) {
                *found = *frame;
                return STACK_IN_FRAME;
            }
            is_below_program &= address < frame->start;
        }
        if (!is_below_program && address < frame->end) {
            return STACK_UNCLEAR;
        }
        if (frame->end >= range.top - TOP_SLACK_BYTES) {
            return is_below_program && address < frame->end ? STACK_DEAD : STACK_UNCLEAR;
        }
    }
    return STACK_UNCLEAR;
}

enum stack_finding stack_look_up(const bt_task *task, uintptr_t address, struct walked_frame *frame)
{
    struct walk walk;
    if (&task->actor == scheduler_current()) {
        walk_begin_here(&walk);
    } else if (task->actor.context != NULL) {
        walk_begin_at_actor(&walk, &task->actor);
    } else {
        return STACK_UNCLEAR;
    }
    return search(&walk, stack_range_of(task), address, frame);
}

/* What lies before the hook's return address. If the function jumped to the hook once its frame was
 * gone, that is the call of the function, and any larger number is where that call leads. */
enum {
    EXIT_UNCLEAR = 1,
    EXIT_CALLED,
    EXIT_JUMPED_TO,
};

static bool is_named(struct callee callee, const char *name)
{
    return callee.name != NULL && strcmp(callee.name, name) == 0;
}

/* Link-time optimisation can put a function inside another with its hooks, and the frame then
 * outlasts them. */
static uint64_t read_exit_call(struct elf_file *elf, uint64_t return_address)
{
    static PERSISTENT instruction_array instructions;
    const struct function *function = functions_at(elf, return_address - 1);
    if (function == NULL) {
        return EXIT_JUMPED_TO;
    }
    functions_decode(elf, function, &instructions);
    size_t entries = 0;
    struct callee last = {0};
    ARRAY_EACH (instruction, &instructions) {
        if (instruction->flow == FLOW_CALL) {
            const struct callee callee = functions_callee(elf, instruction);
            entries += is_named(callee, "__tsan_func_entry");
            last = instruction->address + instruction->size == return_address ? callee : last;
        }
    }
    if (is_named(last, "__tsan_func_exit")) {
        return entries > 1 ? EXIT_UNCLEAR : EXIT_CALLED;
    }
    return last.function == NULL ? EXIT_JUMPED_TO : MAX(last.function->start, EXIT_JUMPED_TO);
}

static uint64_t exit_call_at(uintptr_t return_address)
{
    static PERSISTENT struct map of_real_files;
    static RARELY_WRITTEN struct map of_written_files;
    const struct module *module = space_module_at(seat_current->space, return_address);
    if (module == NULL || module->elf->role != ELF_PROGRAM) {
        return EXIT_JUMPED_TO;
    }
    struct map *known = module->elf->image->path != NULL ? &of_real_files : &of_written_files;
    const uint64_t key = hash_at((uintptr_t)module->elf, return_address - module->bias);
    uint64_t call = map_get(known, key).number;
    if (call == 0) {
        call = read_exit_call(module->elf, return_address - module->bias);
        map_put(known, key, MAP_NUMBER(call));
    }
    return call > EXIT_JUMPED_TO ? module->bias + call : call;
}

struct ending_frame stack_find_ending(uintptr_t stack_pointer, uintptr_t frame_pointer)
{
    const uintptr_t return_address = *(const uintptr_t *)stack_pointer;
    const uintptr_t before_call = stack_pointer + sizeof return_address;
    const uint64_t call = exit_call_at(return_address);
    if (call >= EXIT_JUMPED_TO) {
        return (struct ending_frame){before_call, call == EXIT_JUMPED_TO ? 0 : call, false};
    }
    struct walk walk;
    walk_begin_at_call(&walk, return_address, before_call, frame_pointer);
    return call == EXIT_CALLED && walk_step(&walk)
               ? (struct ending_frame){walk.frame.end, walk.frame.code, true}
               : (struct ending_frame){0};
}
