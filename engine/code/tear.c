#include "engine/code/tear.h"

#include "engine/code/instruction.h"
#include "engine/kernel/user.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

enum {
    DIRECTION_FLAG = 0x400
};

static bool is_mapped(const void *start, size_t size, int protection)
{
    return user_measure((long)start, size, protection) == size;
}

/* One that would fault, or whose ends overlap, is left whole. */
static struct tear copy_of(enum tear_kind kind, const greg_t *registers, uint64_t count,
                           size_t unit)
{
    char *target = (char *)registers[REG_RDI];
    const char *source = (const char *)registers[REG_RSI];
    const size_t size = MIN(count, ADDRESS_SPACE_BYTES) * unit;
    if (count < 2 || (uintptr_t)target - (uintptr_t)source < size ||
        (uintptr_t)source - (uintptr_t)target < size || !is_mapped(target, size, PROT_WRITE) ||
        !is_mapped(source, size, PROT_READ)) {
        return (struct tear){.kind = TEAR_NONE};
    }
    /* memcpy must still return its target, so it is left the lower part. */
    const size_t first = count / 2 * unit;
    const size_t offset = kind == TEAR_CALL ? size - first : 0;
    return (struct tear){kind, target + offset, source + offset, .size = first};
}

struct tear tear_find(const struct instruction *instruction, const char *callee,
                      const greg_t *registers)
{
    const struct memory_operand *memory = &instruction->memory;
    if (callee != NULL && (strcmp(callee, "memcpy") == 0 || strcmp(callee, "memmove") == 0)) {
        return copy_of(TEAR_CALL, registers, (uint64_t)registers[REG_RDX], 1);
    }
    if (instruction->is_repeated && memory->writes &&
        (instruction->registers >> REG_RSI & 1) != 0 &&
        (registers[REG_EFL] & DIRECTION_FLAG) == 0) {
        return copy_of(TEAR_REPEAT, registers, (uint64_t)registers[REG_RCX], memory->size);
    }
    char *target = (char *)instruction_operand_address(instruction, registers);
    return instruction->is_divisible && is_mapped(target, memory->size, PROT_WRITE)
               ? (struct tear){TEAR_UPDATE, target, .size = memory->size}
               : (struct tear){.kind = TEAR_NONE};
}

void tear_begin(struct tear *tear, const struct instruction *instruction, greg_t *registers)
{
    if (tear->kind == TEAR_UPDATE) {
        memcpy(&tear->value, tear->target, tear->size);
    } else if (tear->kind != TEAR_NONE) {
        memcpy(tear->target, tear->source, tear->size);
    }
    if (tear->kind == TEAR_CALL) {
        registers[REG_RDX] -= (greg_t)tear->size;
    } else if (tear->kind == TEAR_REPEAT) {
        registers[REG_RDI] += (greg_t)tear->size;
        registers[REG_RSI] += (greg_t)tear->size;
        registers[REG_RCX] -= (greg_t)(tear->size / instruction->memory.size);
    }
}

/* With the old value back in place, the whole instruction does just what its second half would. */
void tear_finish(const struct tear *tear)
{
    if (tear->kind == TEAR_UPDATE && is_mapped(tear->target, tear->size, PROT_WRITE)) {
        memcpy(tear->target, &tear->value, tear->size);
    }
}
