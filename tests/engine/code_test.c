/* Reading code: this executable's own. */
#include "engine/code/functions.h"
#include "engine/code/instruction.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "tests/engine/abort.h"

#include <string.h>
#include <sys/stat.h>
#include <ucontext.h>

__asm__(
    ".macro sample name, lines:vararg\n"
    "  .type \\name, @function\n"
    "\\name:\n"
    "  .irp line, \\lines\n \\line\n .endr\n"
    "  .size \\name, . - \\name\n"
    ".endm\n"
    ".pushsection .text\n"
    "sample sample_calls, \"call getpid@PLT\", \"call *getuid@GOTPCREL(%rip)\", "
    "\"call sample_data\", \"call *%rax\", ret\n"
    "sample sample_data, \"jmp 1f\", \".byte 0x8b, 0x00, 0x48, 0xb8\", \"1: incl (%rdi)\", ret\n"
    "sample sample_switch, \"jmp *%rax\", \"incl (%rdi)\", ret\n"
    "sample sample_table, \"lea 1f(%rip), %rax\", \"jmp *%rcx\", \"1: .byte 0x8b, 0x00\"\n"
    ".popsection\n");

static struct instruction decoded(const char *bytes, size_t size)
{
    struct instruction instruction;
    cr_assert(instruction_decode((const uint8_t *)bytes, size, 0x1000, &instruction));
    cr_assert_eq(instruction.size, size);
    return instruction;
}

#define DECODED(bytes) decoded(bytes, sizeof(bytes) - 1)

static struct elf_file *own_file(void)
{
    struct stat status;
    struct image *image = NULL;
    cr_assert_eq(stat("/proc/self/exe", &status), 0);
    cr_assert_eq(image_open("/proc/self/exe", (uint64_t)status.st_size, &image), 0);
    return elf_file_of(image);
}

static instruction_array instructions_of(struct elf_file *elf, const char *name)
{
    instruction_array instructions = {0};
    ARRAY_EACH (function, functions_of(elf)) {
        if (function->name != NULL && strcmp(function->name, name) == 0) {
            functions_decode(elf, function, &instructions);
        }
    }
    cr_assert_gt(instructions.count, 0);
    return instructions;
}

Test(code, a_memory_operand_is_taken_apart)
{
    /* lock addl $1, 8(%rdi,%r9,4) */
    const struct instruction add = DECODED("\xf0\x42\x83\x44\x8f\x08\x01");
    cr_assert(add.is_locked && add.memory.reads && add.memory.writes);
    cr_assert(add.memory.base == REG_RDI && add.memory.index == REG_R9);
    cr_assert(add.memory.scale == 4 && add.memory.displacement == 8 && add.memory.size == 4);
    /* mov 16(%rip), %ah */
    const struct instruction load = DECODED("\x8a\x25\x10\x00\x00\x00");
    cr_assert(load.memory.displacement == 0x1016 && load.relative_offset == 2);
    cr_assert_eq(load.registers, 1U << REG_RAX);
    /* vmovdqu64 %zmm16, (%rax) */
    cr_assert_eq(DECODED("\x62\xe1\xfe\x48\x7f\x00").memory.size, 64);
    /* xchg %eax, (%rdx) */
    cr_assert(DECODED("\x87\x02").is_locked);
}

Test(code, only_real_accesses_count)
{
    const struct instruction others[] = {DECODED("\x48\x8d\x47\x08"), DECODED("\x0f\x1f\x40\x00"),
                                         DECODED("\x0f\x18\x0f"), DECODED("\x55"), DECODED("\xc3")};
    for (size_t at = 0; at < ARRAY_LENGTH(others); at++) {
        cr_assert_not(instruction_accesses_memory(&others[at]), "%zu", at);
    }
}

Test(code, a_callee_is_named_however_it_is_reached)
{
    struct elf_file *elf = own_file();
    const instruction_array calls = instructions_of(elf, "sample_calls");
    cr_assert_str_eq(functions_callee(elf, &calls.items[0]).name, "getpid");
    cr_assert_str_eq(functions_callee(elf, &calls.items[1]).name, "getuid");
    cr_assert_str_eq(functions_callee(elf, &calls.items[2]).name, "sample_data");
    cr_assert_null(functions_callee(elf, &calls.items[3]).name);
}

static size_t certain_accesses(const char *name)
{
    const instruction_array instructions = instructions_of(own_file(), name);
    size_t count = 0;
    ARRAY_EACH (instruction, &instructions) {
        count += instruction->is_certain && instruction_accesses_memory(instruction);
    }
    return count;
}

Test(code, data_among_instructions_is_not_taken_for_them)
{
    cr_assert_eq(certain_accesses("sample_data"), 1);
    cr_assert_eq(certain_accesses("sample_switch"), 1);
    cr_assert_eq(certain_accesses("sample_table"), 0);
}
