/* Where an address lies among the frames of a task. */
#pragma once

#include "engine/accesses/frames_walk.h"
#include "engine/include/backtick.h"

struct seat;
struct stack_range {
    uintptr_t bottom, top;
};

/* Of a task in the running guest's space: the stack that it runs the program's code on. */
struct stack_range stack_range_of(const bt_task *task);

/* A thread's stack with its thread-local variables. Empty if it is in another space. */
struct stack_range stack_range_of_seat(const struct seat *seat);

static inline bool stack_range_holds(struct stack_range range, uintptr_t address)
{
    return address - range.bottom < range.top - range.bottom;
}

enum stack_finding {
    STACK_UNCLEAR,
    STACK_IN_FRAME, /* of the program's, to which `frame` is then set */
    STACK_DEAD,
};

/* The address must be in the task's range. */
enum stack_finding stack_look_up(const bt_task *task, uintptr_t address,
                                 struct walked_frame *frame);

/* The function that has reached __tsan_func_exit with these registers. */
struct ending_frame {
    uintptr_t end;  /* of its frame; 0 if that cannot be told */
    uintptr_t code; /* its call of the hook; or if it jumped there, its start or 0 */
    bool is_at_end;
};
struct ending_frame stack_find_ending(uintptr_t stack_pointer, uintptr_t frame_pointer);
