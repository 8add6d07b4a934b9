#include "engine/code/instruction.h"

#include "engine/base/array.h"
#include "engine/code/zydis.h"

#include <sys/syscall.h>

/* Of a register of any width. */
static uint8_t number_of(ZydisRegister named)
{
    /* In the processor's order. */
    static const uint8_t numbers[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                      REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                      REG_R12, REG_R13, REG_R14, REG_R15};
    if (named >= ZYDIS_REGISTER_AL && named <= ZYDIS_REGISTER_R15B) {
        /* The four high bytes come after the first four low ones. */
        const unsigned place = named - ZYDIS_REGISTER_AL;
        return numbers[place < 4 ? place : place - 4];
    }
    static const ZydisRegister firsts[] = {ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_EAX,
                                           ZYDIS_REGISTER_AX};
    for (size_t at = 0; at < ARRAY_LENGTH(firsts); at++) {
        if (named >= firsts[at] && named - firsts[at] < ARRAY_LENGTH(numbers)) {
            return numbers[named - firsts[at]];
        }
    }
    return named == ZYDIS_REGISTER_RIP ? REG_RIP : INSTRUCTION_NO_REGISTER;
}

static uint32_t bit_of(ZydisRegister named)
{
    const uint8_t number = number_of(named);
    return number < REG_RIP ? UINT32_C(1) << number : 0;
}

static enum instruction_flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return decoded->mnemonic == ZYDIS_MNEMONIC_XABORT ? FLOW_NEXT : FLOW_JUMP;
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    case ZYDIS_CATEGORY_SYSCALL:
        return FLOW_SYSTEM_CALL;
    case ZYDIS_CATEGORY_INTERRUPT:
        return FLOW_TRAP;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 || decoded->mnemonic == ZYDIS_MNEMONIC_UD1 ||
                       decoded->mnemonic == ZYDIS_MNEMONIC_HLT
                   ? FLOW_TRAP
                   : FLOW_NEXT;
    }
}

static bool extends_base(const ZydisDecodedInstruction *decoded)
{
    /* All but REX store the bit inverted. */
    switch (decoded->encoding) {
    case ZYDIS_INSTRUCTION_ENCODING_VEX:
        return decoded->raw.vex.B == 0;
    case ZYDIS_INSTRUCTION_ENCODING_EVEX:
        return decoded->raw.evex.B == 0;
    case ZYDIS_INSTRUCTION_ENCODING_XOP:
        return decoded->raw.xop.B == 0;
    default:
        return (decoded->attributes & ZYDIS_ATTRIB_HAS_REX) != 0 && decoded->raw.rex.B != 0;
    }
}

static void take_memory(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operand,
                        struct instruction *instruction)
{
    const uint8_t base = number_of(operand->mem.base);
    instruction->registers |= bit_of(operand->mem.base) | bit_of(operand->mem.index);
    if (base == REG_RIP) {
        instruction->relative_offset = decoded->raw.disp.offset;
        instruction->extends_base = extends_base(decoded);
    }
    if (instruction->is_padding || decoded->meta.category == ZYDIS_CATEGORY_PREFETCH ||
        decoded->meta.category == ZYDIS_CATEGORY_PREFETCHWT1 || instruction->memory.writes ||
        (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && base == REG_RSP)) {
        return;
    }
    const bool is_access = operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN;
    const uint64_t end = instruction->address + instruction->size;
    instruction->memory = (struct memory_operand){
        .displacement = operand->mem.disp.value + (base == REG_RIP ? (int64_t)end : 0),
        .size = operand->size / 8,
        .base = base,
        .index = number_of(operand->mem.index),
        .scale = operand->mem.scale,
        .reads = is_access && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
        .writes = is_access && (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
        .is_thread_local =
            operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS};
    instruction->is_locked |= decoded->mnemonic == ZYDIS_MNEMONIC_XCHG;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister named)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == named;
}

uintptr_t instruction_operand_address(const struct instruction *instruction,
                                      const greg_t *registers)
{
    const struct memory_operand *memory = &instruction->memory;
    return (uintptr_t)memory->displacement +
           (memory->base < REG_RIP ? (uintptr_t)registers[memory->base] : 0) +
           (memory->index < REG_RIP ? (uintptr_t)registers[memory->index] * memory->scale : 0);
}

bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
                        struct instruction *instruction)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    if (!zydis_decode(bytes, size, &decoded, operands)) {
        return false;
    }
    const ZydisMnemonic mnemonic = decoded.mnemonic;
    *instruction = (struct instruction){
        .address = address,
        .memory = {.base = INSTRUCTION_NO_REGISTER, .index = INSTRUCTION_NO_REGISTER},
        .flow = flow_of(&decoded),
        .size = decoded.length,
        .is_locked = (decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0,
        .is_fence = mnemonic == ZYDIS_MNEMONIC_MFENCE || mnemonic == ZYDIS_MNEMONIC_SFENCE ||
                    mnemonic == ZYDIS_MNEMONIC_LFENCE,
        .is_repeated = (decoded.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE |
                                              ZYDIS_ATTRIB_HAS_REPNE)) != 0,
        .is_padding = mnemonic == ZYDIS_MNEMONIC_NOP || mnemonic == ZYDIS_MNEMONIC_ENDBR64,
        .sets_frame_pointer = mnemonic == ZYDIS_MNEMONIC_MOV &&
                              is_register(&operands[0], ZYDIS_REGISTER_RBP) &&
                              is_register(&operands[1], ZYDIS_REGISTER_RSP)};
    for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded.operand_count;
         operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            instruction->registers |= bit_of(operand->reg.value);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            /* No compiler addresses from eip, so this is data. */
            if (operand->mem.base == ZYDIS_REGISTER_EIP) {
                return false;
            }
            take_memory(&decoded, operand, instruction);
        } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
            instruction->target = address + decoded.length + operand->imm.value.u;
        }
    }
    /* The bit that bts and its kin change may lie far past their operand. */
    instruction->is_divisible = instruction->memory.reads && instruction->memory.writes &&
                                !instruction->is_locked &&
                                instruction->memory.size <= sizeof(uint64_t) &&
                                decoded.meta.category != ZYDIS_CATEGORY_BITBYTE;
    return true;
}
