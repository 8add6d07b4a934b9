/* A walk up a task's stack, from the engine's own frames outwards. It reads nothing that is not
 * mapped, and stops where it cannot be sure of the next frame. */
#pragma once

#include "engine/accesses/frames_rule.h"

struct actor;

enum frame_owner {
    FRAME_OF_BACKTICK,
    FRAME_OF_LIBC,
    FRAME_OF_PROGRAM, /* or of any other library */
};

struct walked_frame {
    uintptr_t start,
        end;        /* of its memory. Where a call changes stacks, they are on different ones. */
    uintptr_t code; /* in the instruction that it is at */
    enum frame_owner owner;
    bool was_interrupted; /* so it may have variables in the red zone, below its start */
};

struct walk {
    struct walked_frame frame;
    /* Of the next frame; 0 for one that is lost. */
    uintptr_t registers[WALK_REGISTER_COUNT];
    bool is_interrupted;
    uintptr_t readable_start, readable_size; /* what was last found to be mapped */
};

/* The first frame is the current function's, which must not return before the walk has ended. */
__attribute__((always_inline)) static inline void walk_begin_here(struct walk *walk)
{
    *walk = (struct walk){.is_interrupted = true};
    __asm__ volatile("mov %%rbx, (%0)\n mov %%rbp, 8(%0)\n mov %%rsp, 24(%0)\n"
                     "lea (%%rip), %%rax\n mov %%rax, 16(%0)"
                     :
                     : "D"(walk->registers)
                     : "rax", "memory");
}

/* Of a suspended actor that is in the running guest's space. */
void walk_begin_at_actor(struct walk *walk, const struct actor *actor);
/* Of a function that has made a call, with the stack pointer as it was before that. */
void walk_begin_at_call(struct walk *walk, uintptr_t return_address, uintptr_t stack_pointer,
                        uintptr_t frame_pointer);

/* Sets `frame` to the next, or returns false. */
bool walk_step(struct walk *walk);
