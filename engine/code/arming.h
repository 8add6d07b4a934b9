/* Writes breakpoints over the stops that the placement has chosen, and takes them out again.
 *
 * A breakpoint is a hlt, which raises SIGSEGV. The int3 is for inspect/traps.h. */
#pragma once

#include "engine/code/instruction.h"
#include "engine/memory/space.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct instruction;

struct function;
struct module;
struct space;

enum {
    ARMING_BYTE = 0xf4
};

/* A stop in a space. */
struct stop {
    struct module module;
    struct function *function;
    size_t ordinal; /* from 1 */
    uintptr_t address;
};

/* Arms those of its modules that it has not armed before. The space must be shown. */
void arming_arm(struct space *space);

/* The most breakpoints that any one module has been given in this run. */
size_t arming_count(void);

/* Whether the address is that of a stop whose first byte has been replaced. */
bool arming_find(const struct space *space, uintptr_t address, struct stop *stop);
bool arming_is_sampled(const struct stop *stop);

/* Decodes the stop as it is in memory, but for the breakpoint. False if it has been overwritten
 * with no instruction. */
bool arming_decode(const struct stop *stop, uint8_t bytes[INSTRUCTION_BYTES_MAX],
                   struct instruction *instruction);

void arming_disarm(struct space *space, const struct stop *stop);
