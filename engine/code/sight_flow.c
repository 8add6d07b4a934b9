#include "engine/code/sight_flow.h"

#include "engine/base/map.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/sections.h"
#include "engine/platform/region.h"

#include <string.h>
#include <ucontext.h>

/* What may excuse an access. The bits below these are the registers that may hold an address of the
 * stack or of a constant. */
enum excuse {
    EXCUSE_REGISTERS = (1 << REG_RIP) - 1,
    EXCUSE_KEPT_BY_CALLS =
        1 << REG_RBX | 1 << REG_RBP | 1 << REG_R12 | 1 << REG_R13 | 1 << REG_R14 | 1 << REG_R15,
    /* What the hooks since the last other call have announced. */
    EXCUSE_READS = 1 << REG_RIP,
    EXCUSE_WRITE = EXCUSE_READS << 1,
    EXCUSE_WRITES = EXCUSE_READS << 2,
};

static PERSISTENT instruction_array instructions;
static PERSISTENT flow_step_array steps;
static PERSISTENT struct {
    const struct elf_file *elf;
    uint32_t stack_registers;
    struct map spills; /* by displacement: the slots of the frame that have had such an address */
} traced;

static enum hook hook_of(struct callee callee)
{
    if (!functions_is_hook(callee)) {
        return HOOK_NONE;
    }
    const char *name = callee.name + strlen("__tsan_");
    if (strncmp(name, "func_", strlen("func_")) == 0) {
        return strcmp(name, "func_entry") == 0 ? HOOK_ENTRY : HOOK_EXIT;
    }
    if (strstr(name, "write") != NULL || strcmp(name, "vptr_update") == 0) {
        const bool is_wide = strstr(name, "16") != NULL || strstr(name, "range") != NULL;
        return is_wide ? HOOK_WIDE_WRITE : HOOK_WRITE;
    }
    /* clang 14 leaves an atomic load in place after its hook. */
    return strstr(name, "read") != NULL || strstr(name, "load") != NULL ? HOOK_READ : HOOK_OTHER;
}

static uint32_t bit_of(uint8_t number)
{
    return number < REG_RIP ? UINT32_C(1) << number : 0;
}

static bool is_private(const struct memory_operand *memory, uint32_t registers)
{
    const bool is_absolute = memory->base == REG_RIP || traced.elf->header->e_type == ET_EXEC;
    const uint32_t bases = bit_of(memory->base) | (memory->scale == 1 ? bit_of(memory->index) : 0);
    return memory->is_thread_local || (bases & (registers | traced.stack_registers)) != 0 ||
           (is_absolute && sections_are_constant_at(traced.elf, (uint64_t)memory->displacement));
}

/* The step at an address, or NULL. */
static struct flow_step *step_at(uint64_t address)
{
    size_t low = 0;
    for (size_t high = steps.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (instructions.items[middle].address < address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < steps.count && instructions.items[low].address == address ? &steps.items[low]
                                                                           : NULL;
}

static bool add_bits(struct flow_step *step, uint32_t bits)
{
    const bool grows = step != NULL && (bits & ~step->before) != 0;
    if (grows) {
        step->before |= bits;
    }
    return grows;
}

/* Returns whether an earlier step has gained a bit. */
static bool pass_on(struct flow_step *step, uint32_t bits)
{
    const struct instruction *instruction = step->instruction;
    const enum instruction_flow flow = instruction->flow;
    if (flow != FLOW_JUMP && flow != FLOW_RETURN && flow != FLOW_TRAP &&
        step != &array_last(&steps)) {
        add_bits(step + 1, bits);
    }
    if ((flow != FLOW_JUMP && flow != FLOW_BRANCH) || step->departs) {
        return false;
    }
    if (instruction->target != 0) {
        return add_bits(step_at(instruction->target), bits) &&
               instruction->target <= instruction->address;
    }
    /* A switch may go anywhere. */
    bool has_grown = false;
    ARRAY_EACH (other, &steps) {
        has_grown |= add_bits(other, bits);
    }
    return has_grown;
}

/* Sets each step's `before` to the bits that some path brings to it. */
static void spread(uint32_t (*bits_after)(const struct flow_step *step))
{
    ARRAY_EACH (step, &steps) {
        step->before = 0;
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        ARRAY_EACH (step, &steps) {
            const uint32_t bits = bits_after(step);
            has_grown |= bits != 0 && pass_on(step, bits);
        }
    }
}

/* Which way a move between registers goes is not known, so it is taken to go both ways. */
static uint32_t excuses_after_instruction(const struct instruction *instruction, uint32_t before)
{
    enum {
        PUSH_BYTES_MAX = 2
    };
    const struct memory_operand *memory = &instruction->memory;
    const uint32_t others = instruction->registers & ~bit_of(memory->base) & ~bit_of(memory->index);
    const bool is_slot = (bit_of(memory->base) & traced.stack_registers) != 0;
    if (memory->writes) {
        if (is_slot && (others & before) != 0) {
            map_put(&traced.spills, (uint64_t)memory->displacement, MAP_NUMBER(1));
        }
        return is_private(memory, before) ? before : before & ~(uint32_t)EXCUSE_WRITE;
    }
    if (memory->reads) {
        return is_slot && map_get(&traced.spills, (uint64_t)memory->displacement).number != 0
                   ? before | others
                   : before & ~others;
    }
    if (memory->base != INSTRUCTION_NO_REGISTER) {
        return is_private(memory, before) ? before | others : before & ~others;
    }
    const uint32_t sources =
        before | (instruction->size > PUSH_BYTES_MAX ? traced.stack_registers : 0);
    return (others & sources) != 0 ? before | others : before;
}

static uint32_t excuses_after(const struct flow_step *step)
{
    if (step->instruction->flow != FLOW_CALL) {
        return excuses_after_instruction(step->instruction, step->before);
    }
    const uint32_t kept = step->before & ~(uint32_t)(EXCUSE_REGISTERS & ~EXCUSE_KEPT_BY_CALLS);
    switch (step->hook) {
    case HOOK_READ:
        return kept | EXCUSE_READS;
    case HOOK_WRITE:
        return kept | EXCUSE_READS | EXCUSE_WRITE;
    case HOOK_WIDE_WRITE:
        return kept | EXCUSE_READS | EXCUSE_WRITES;
    default:
        return kept & EXCUSE_REGISTERS;
    }
}

static uint32_t aftermath_after(const struct flow_step *step)
{
    if (flow_step_calls_pointer(step)) {
        return step->before | AFTER_POINTER |
               ((step->before & AFTER_POINTER) != 0 ? AFTER_POINTERS : 0);
    }
    return step->instruction->flow == FLOW_CALL ? 0 : step->is_hidden ? AFTER_HIDDEN : step->before;
}

static struct flow_step step_of(struct elf_file *elf, const struct function *function,
                                const struct instruction *instruction)
{
    struct flow_step step = {.instruction = instruction};
    const bool stays = instruction->target - function->start < function->end - function->start;
    if (instruction->flow == FLOW_CALL ||
        ((instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH) && !stays)) {
        step.callee = functions_callee(elf, instruction);
        step.departs = instruction->target != 0 || step.callee.slot != 0;
        step.hook = hook_of(step.callee);
    }
    return step;
}

/* Unless it is asked not to, clang leaves out the hook of a read that a write is sure to follow. */
static bool leads_to_write(const struct flow_step *step)
{
    while (step->instruction->flow == FLOW_NEXT && step != &array_last(&steps)) {
        step++;
    }
    return step->hook == HOOK_WRITE || step->hook == HOOK_WIDE_WRITE;
}

static bool is_hidden(const struct flow_step *step)
{
    const struct instruction *instruction = step->instruction;
    if (instruction->is_locked || instruction->is_fence || instruction->flow == FLOW_SYSTEM_CALL) {
        return true;
    }
    if (instruction->flow != FLOW_NEXT || !instruction_accesses_memory(instruction) ||
        is_private(&instruction->memory, step->before)) {
        return false;
    }
    return instruction->memory.writes ? (step->before & (EXCUSE_WRITE | EXCUSE_WRITES)) == 0
                                      : (step->before & EXCUSE_READS) == 0 && !leads_to_write(step);
}

const flow_step_array *sight_flow_trace(struct elf_file *elf, const struct function *function)
{
    functions_decode(elf, function, &instructions);
    steps.count = 0;
    traced.elf = elf;
    traced.stack_registers = bit_of(REG_RSP);
    bool has_hooks = false;
    ARRAY_EACH (instruction, &instructions) {
        const struct flow_step step = step_of(elf, function, instruction);
        traced.stack_registers |= instruction->sets_frame_pointer ? bit_of(REG_RBP) : 0;
        has_hooks |= step.hook != HOOK_NONE;
        array_push(&steps, step);
    }
    /* One with no hooks gets no benefit of the doubt. */
    if (has_hooks) {
        spread(excuses_after);
        map_free(&traced.spills);
    }
    ARRAY_EACH (step, &steps) {
        step->is_hidden = is_hidden(step);
    }
    spread(aftermath_after);
    return &steps;
}
