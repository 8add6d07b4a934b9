/* How to get from a function's registers to its caller's, as its unwind table gives that for one
 * place in the code (DWARF 5, section 6.4).
 *
 * libgcc's unwinder reads the table anew at each step, which takes about a microsecond, and it
 * cannot begin at a task that is stopped. These rules are kept for good. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The only ones that compilers, libc and the gate use to find a frame. */
enum walk_register {
    WALK_RBX,
    WALK_RBP,
    WALK_RIP,
    WALK_RSP,
    WALK_FRAME_END, /* the stack pointer before the call, which DWARF calls the CFA */
    WALK_REGISTER_COUNT,
    WALK_LOST = WALK_REGISTER_COUNT,
};

/* base + offset; or the word at that address, + addend. */
struct walk_value {
    uint8_t base; /* enum walk_register */
    bool is_loaded;
    int32_t offset, addend;
};

struct frame_rule {
    struct walk_value end;
    struct walk_value caller[WALK_RSP]; /* the registers before that one */
    bool is_interruption;               /* the "caller" was stopped, and made no call */
};

/* For code of the running guest or of the engine. Where there is no table, or one that says more
 * than a rule can, `end` is lost. */
struct frame_rule frames_rule_at(uintptr_t code);
