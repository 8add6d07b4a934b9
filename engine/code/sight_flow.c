#include "engine/code/sight_flow.h"

#include "engine/memory/elf_file.h"
#include "engine/platform/region.h"

#include <string.h>
#include <ucontext.h>

/* Which accesses the hooks since the last other call have announced. */
enum credit {
    CREDIT_READ = 1,
    CREDIT_WRITE = 2,
    CREDIT_WRITES = 4,
};

static PERSISTENT instruction_array instructions;
static PERSISTENT flow_step_array steps;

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
    return strstr(name, "read") != NULL ? HOOK_READ : HOOK_OTHER;
}

static bool is_constant(const struct elf_file *elf, uint64_t address)
{
    ELF_SEGMENTS_EACH(segment, elf)
    {
        if (address - segment->p_vaddr < segment->p_memsz &&
            (segment->p_type == PT_GNU_RELRO ||
             (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) == 0))) {
            return true;
        }
    }
    return false;
}

static bool may_share(const struct elf_file *elf, const struct instruction *instruction,
                      bool has_frame_pointer)
{
    const struct memory_operand *memory = &instruction->memory;
    const bool is_absolute = memory->base == REG_RIP || elf->header->e_type == ET_EXEC;
    return instruction_accesses_memory(instruction) && !memory->is_thread_local &&
           memory->base != REG_RSP && !(memory->base == REG_RBP && has_frame_pointer) &&
           !(is_absolute && is_constant(elf, (uint64_t)memory->displacement));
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

static bool add_bits(struct flow_step *step, uint8_t bits)
{
    const bool grows = step != NULL && (bits & ~step->before) != 0;
    if (grows) {
        step->before |= bits;
    }
    return grows;
}

/* Returns whether an earlier step has gained a bit. */
static bool pass_on(struct flow_step *step, uint8_t bits)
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
static void spread(uint8_t (*bits_after)(const struct flow_step *step))
{
    ARRAY_EACH (step, &steps) {
        step->before = 0;
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        ARRAY_EACH (step, &steps) {
            const uint8_t bits = bits_after(step);
            has_grown |= bits != 0 && pass_on(step, bits);
        }
    }
}

static uint8_t credits_after(const struct flow_step *step)
{
    switch (step->hook) {
    case HOOK_READ:
        return step->before | CREDIT_READ;
    case HOOK_WRITE:
        return step->before | CREDIT_READ | CREDIT_WRITE;
    case HOOK_WIDE_WRITE:
        return step->before | CREDIT_READ | CREDIT_WRITES;
    default:
        return step->instruction->flow == FLOW_CALL ? 0
               : step->is_hidden && step->instruction->memory.writes
                   ? step->before & (CREDIT_READ | CREDIT_WRITES)
                   : step->before;
    }
}

static uint8_t aftermath_after(const struct flow_step *step)
{
    if (flow_step_calls_pointer(step)) {
        /* Where one lands says nothing of what came before it. */
        return step->before != 0 ? AFTER_HIDDEN : AFTER_INDIRECT;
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

static bool synchronises(const struct instruction *instruction)
{
    return instruction->is_locked || instruction->is_fence || instruction->flow == FLOW_SYSTEM_CALL;
}

const flow_step_array *sight_flow_trace(struct elf_file *elf, const struct function *function)
{
    functions_decode(elf, function, &instructions);
    steps.count = 0;
    bool has_frame_pointer = false;
    ARRAY_EACH (instruction, &instructions) {
        has_frame_pointer |= instruction->sets_frame_pointer;
        struct flow_step step = step_of(elf, function, instruction);
        step.is_hidden =
            instruction->flow == FLOW_NEXT && may_share(elf, instruction, has_frame_pointer);
        array_push(&steps, step);
    }
    spread(credits_after);
    ARRAY_EACH (step, &steps) {
        const struct instruction *instruction = step->instruction;
        const unsigned needed =
            instruction->memory.writes ? CREDIT_WRITE | CREDIT_WRITES : CREDIT_READ;
        step->is_hidden =
            synchronises(instruction) || (step->is_hidden && (step->before & needed) == 0);
    }
    spread(aftermath_after);
    return &steps;
}
