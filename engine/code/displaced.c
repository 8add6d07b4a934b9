#include "engine/code/displaced.h"

#include "engine/base/array.h"
#include "engine/base/invariant.h"
#include "engine/code/instruction.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/mman.h>

enum {
    MODRM_REGISTER_MASK = 0x38,
    MODRM_BASE_AND_32_BITS = 0x80,
};

/* A register that stands in for rip, by its number in ModRM and in a frame. */
struct stand_in {
    uint8_t code, number;
};

static PERSISTENT struct {
    uint8_t *start, *end;
    uintptr_t original;
    const struct stand_in *stand_in; /* or NULL */
    greg_t stand_ins_value;
} copy;

static void append(const void *bytes, size_t size)
{
    copy.end = mempcpy(copy.end, bytes, size);
}

static void append_jump(uint64_t target)
{
    /* jmp *0(%rip) */
    append("\xff\x25\0\0\0\0", 6);
    append(&target, sizeof target);
}

static const struct stand_in *find_stand_in(const struct instruction *instruction)
{
    static const struct stand_in low[] = {
        {6, REG_RSI}, {7, REG_RDI}, {3, REG_RBX}, {1, REG_RCX}, {0, REG_RAX}};
    static const struct stand_in high[] = {
        {14, REG_R14}, {15, REG_R15}, {11, REG_R11}, {9, REG_R9}, {8, REG_R8}};
    const struct stand_in *choices = instruction->extends_base ? high : low;
    size_t at = 0;
    while (at < ARRAY_LENGTH(low) && (instruction->registers >> choices[at].number & 1) != 0) {
        at++;
    }
    INVARIANT(at < ARRAY_LENGTH(low));
    return &choices[at];
}

/* The copy may lie at any distance, so for one instruction a spare register holds what rip would.
 */
static void rebase(const struct instruction *instruction, greg_t *registers)
{
    const struct stand_in *stand_in = copy.stand_in = find_stand_in(instruction);
    uint8_t *modrm = copy.start + instruction->relative_offset - 1;
    *modrm =
        (uint8_t)(MODRM_BASE_AND_32_BITS | (*modrm & MODRM_REGISTER_MASK) | stand_in->code % 8);
    copy.stand_ins_value = registers[stand_in->number];
    registers[stand_in->number] = (greg_t)instruction->address + instruction->size;
    /* movabs $value, %register */
    append((const uint8_t[]){(uint8_t)(0x48 | stand_in->code / 8),
                             (uint8_t)(0xb8 | stand_in->code % 8)},
           2);
    append(&copy.stand_ins_value, sizeof copy.stand_ins_value);
}

/* 0 unless it is a direct call or jump, or one through the GOT. */
static uint64_t target_of(const struct instruction *instruction)
{
    uint64_t target = instruction->target;
    if (instruction->memory.base == REG_RIP) {
        memcpy(&target, (const void *)instruction->memory.displacement, sizeof target);
    }
    return instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP ? target : 0;
}

bool displaced_run(const struct instruction *instruction, const uint8_t *bytes, greg_t *registers)
{
    if (copy.start == NULL) {
        copy.start = region_map_anywhere(PAGE_BYTES);
        region_protect(copy.start, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
    }
    const uint64_t next = instruction->address + instruction->size;
    const uint64_t target = instruction->flow == FLOW_NEXT ? next : target_of(instruction);
    if (target == 0) {
        return false;
    }
    copy.end = copy.start;
    copy.original = instruction->address;
    copy.stand_in = NULL;
    if (instruction->flow == FLOW_NEXT) {
        append(bytes, instruction->size);
        if (instruction->relative_offset != 0) {
            rebase(instruction, registers);
        }
    } else if (instruction->flow == FLOW_CALL) {
        /* push 14(%rip), which is past the jump. Unwinders then see the true return address. */
        append("\xff\x35\x0e\0\0\0", 6);
    }
    append_jump(target);
    append(&next, sizeof next);
    registers[REG_RIP] = (greg_t)copy.start;
    return true;
}

void displaced_take_back(siginfo_t *fault, greg_t *registers)
{
    if (copy.start == NULL || registers[REG_RIP] != (greg_t)copy.start) {
        return;
    }
    registers[REG_RIP] = (greg_t)copy.original;
    if (copy.stand_in != NULL) {
        registers[copy.stand_in->number] = copy.stand_ins_value;
    }
    if (fault->si_addr == copy.start) {
        fault->si_addr = (void *)copy.original;
    }
}
