/* Turns a `syscall` instruction into a jump to frame_enter_quickly, which spares the trap.
 *
 * The jump takes five bytes and the instruction has two. So the three that follow are left as they
 * are, and serve as the upper bytes of the distance (Chamith and others, "Instruction Punning",
 * 2017). No instruction moves, so a thread that stands at any of them can go on. */
#pragma once

#include "engine/platform/region.h"

#include <stdint.h>

/* A patch may map a page anywhere within this distance of the instruction. */
#define PATCH_REACH_BYTES (((uintptr_t)1 << 31) + PAGE_BYTES)

/* `next` is the address after the instruction. Nothing is done if the jump would land between
 * `code_start` and `code_end`, which must be all that is mapped within reach. */
void patch_call(uintptr_t next, uintptr_t code_start, uintptr_t code_end);

/* Puts the instructions back, with a function that can write to code. */
void patch_undo_all(void (*write)(uintptr_t address, uint8_t byte));
