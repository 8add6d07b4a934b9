/* What the engine needs to know of one instruction. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

enum {
    INSTRUCTION_BYTES_MAX = 15,
    INSTRUCTION_NO_REGISTER = 0xff
};

enum instruction_flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_JUMP,
    FLOW_BRANCH, /* a jump on a condition */
    FLOW_RETURN,
    FLOW_SYSTEM_CALL,
    FLOW_TRAP, /* ud2, hlt, int3 */
};

/* base + index * scale + displacement. Registers are numbered as in a `struct frame`: REG_RAX. */
struct memory_operand {
    /* If the base is REG_RIP, the instruction's end has been added, so this is the address. */
    int64_t displacement;
    uint16_t size;
    uint8_t base, index, scale;
    bool reads, writes;   /* neither, for a `lea` */
    bool is_thread_local; /* fs or gs is added */
};

struct instruction {
    uint64_t address;
    uint64_t target; /* of a direct call, jump or branch; otherwise 0 */
    /* If it has two, the one that is written. What a push, pop, call or return does to the stack is
     * left out, as are the operands of a nop and of a prefetch. */
    struct memory_operand memory;
    uint32_t registers; /* a bit for each general one that it uses in any way */
    enum instruction_flow flow;
    uint8_t size;
    /* Where the 32 bits of a displacement from rip begin, after the ModRM byte; otherwise 0. */
    uint8_t relative_offset;
    bool extends_base; /* a register in ModRM's lowest bits would be one of r8 to r15 */
    bool is_locked;    /* by a prefix, or as an xchg with memory is */
    bool is_divisible; /* it reads its operand and then writes it, and another core can come between
                        */
    bool is_fence;     /* mfence, sfence or lfence */
    bool is_repeated;  /* by a rep prefix */
    bool is_padding;   /* a nop or an endbr64 */
    bool sets_frame_pointer; /* mov %rsp, %rbp */
    bool is_certain;         /* see functions_decode */
};

/* False if the bytes begin with no valid instruction. `address` is where they would run. */
bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
                        struct instruction *instruction);

static inline bool instruction_accesses_memory(const struct instruction *instruction)
{
    return instruction->memory.reads || instruction->memory.writes;
}

/* Where its memory operand lies, given these registers. It must not be thread-local. */
uintptr_t instruction_operand_address(const struct instruction *instruction,
                                      const greg_t *registers);
