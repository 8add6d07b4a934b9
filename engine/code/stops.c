#include "engine/code/stops.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/code/instruction.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/sections.h"
#include "engine/platform/region.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum {
    ASAN_SHADOW_OFFSET = 0x7fff8000
};

/* What is known at one instruction, of those before it. */
struct survey {
    struct elf_file *elf;
    bool has_frame_pointer;
    bool shares_frame; /* with a thread that it creates */
    /* The access that a hook has just announced. Its size is 0 if there is none. */
    struct memory_operand announced;
};

static bool begins_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static bool begins_with_any(const char *name, const char *const *prefixes)
{
    while (name != NULL && *prefixes != NULL && !begins_with(name, *prefixes)) {
        prefixes++;
    }
    return name != NULL && *prefixes != NULL;
}

static const char *file_name(const struct elf_file *elf)
{
    return elf->image->path == NULL ? "program" : basename(elf->image->path);
}

bool stops_may_be_in(const struct elf_file *elf)
{
    /* These parts of libc pick their code by the processor, so a stop there would not replay on
     * another. */
    static const char *const parts_of_libc[] = {"libm.so.", "libmvec.so.", NULL};
    return elf->role == ELF_PROGRAM && !begins_with_any(file_name(elf), parts_of_libc);
}

bool stops_are_incidental(const struct elf_file *elf)
{
    static const char *const runtimes[] = {"libstdc++.", "libc++", NULL};
    return begins_with_any(file_name(elf), runtimes);
}

static bool is_worth_a_stop(const struct instruction *instruction, struct callee callee)
{
    /* They are points already, or do nothing that another thread could see. */
    static const char *const passed_over[] = {
        "pthread_",     "sem_",        "thrd_",    "mtx_",        "cnd_",
        "bt_",          "__tsan_",     "__asan_",  "__ubsan_",    "__sanitizer_",
        "__assert",     "__stack_chk", "__errno_", "__tls_",      "__ctype_",
        "__libc_start", "__cxa_",      "_Unwind_", "malloc",      "calloc",
        "_Znw",         "_Zna",        "abort",    "sched_yield", NULL};
    /* In a static executable, a stub that has no name leads to memcpy or its like. */
    const bool leaves =
        callee.function == NULL
            ? callee.name != NULL || instruction->target != 0
            : callee.function->is_libcs || (callee.function->is_ours && callee.name != NULL);
    return leaves && !begins_with_any(callee.name, passed_over);
}

/* A hook for a range announces nothing, since the compiler makes many accesses of it, in any order.
 */
static struct memory_operand announced_by(struct callee callee)
{
    const char *name = callee.name != NULL && functions_is_hook(callee) ? callee.name : "";
    const char *read = strstr(name, "read");
    const char *write = strstr(name, "write");
    const char *size = read != NULL    ? read + strlen("read")
                       : write != NULL ? write + strlen("write")
                                       : "";
    return (struct memory_operand){.size = (uint16_t)strtoul(size, NULL, 10),
                                   .writes = write != NULL};
}

static bool is_in_frame(const struct survey *survey, const struct memory_operand *memory)
{
    return memory->base == REG_RSP || (memory->base == REG_RBP && survey->has_frame_pointer);
}

static bool may_be_shared(const struct survey *survey, const struct memory_operand *memory)
{
    const bool is_in_module = memory->base == REG_RIP || (memory->base == INSTRUCTION_NO_REGISTER &&
                                                          survey->elf->header->e_type == ET_EXEC);
    return !memory->is_thread_local && memory->displacement != ASAN_SHADOW_OFFSET &&
           (survey->shares_frame || !is_in_frame(survey, memory)) &&
           !(is_in_module && sections_are_constant_at(survey->elf, (uint64_t)memory->displacement));
}

static bool is_stop(struct survey *survey, const struct instruction *instruction, bool *is_hooked)
{
    survey->has_frame_pointer |= instruction->sets_frame_pointer;
    if (instruction->flow != FLOW_NEXT) {
        const bool leaves = instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP;
        const struct callee callee =
            leaves ? functions_callee(survey->elf, instruction) : (struct callee){0};
        survey->announced = announced_by(callee);
        return leaves && is_worth_a_stop(instruction, callee);
    }
    const struct memory_operand *memory = &instruction->memory;
    if (!instruction_accesses_memory(instruction) || !may_be_shared(survey, memory)) {
        return false;
    }
    const struct memory_operand announced = survey->announced;
    survey->announced.size = 0;
    *is_hooked = announced.size == memory->size && announced.writes == memory->writes &&
                 !instruction->is_divisible;
    return true;
}

/* In instrumented code, hooks cover the variables whose addresses get out. */
static bool shares_frame(struct elf_file *elf, const instruction_array *instructions)
{
    static const char *const creators[] = {"pthread_create", "thrd_create", NULL};
    bool creates = false;
    ARRAY_EACH (instruction, instructions) {
        if (instruction->flow == FLOW_CALL) {
            const struct callee callee = functions_callee(elf, instruction);
            if (functions_is_hook(callee)) {
                return false;
            }
            creates |= begins_with_any(callee.name, creators);
        }
    }
    return creates;
}

const stop_array *stops_of(struct elf_file *elf, struct function *function)
{
    static const char *const of_coverage[] = {"__gcov", "gcov_", "__llvm_", "llvm_gcda", NULL};
    static PERSISTENT instruction_array instructions;
    if (function->has_stops_listed || function->is_ours || function->is_libcs ||
        begins_with_any(function->name, of_coverage)) {
        return &function->stops;
    }
    functions_decode(elf, function, &instructions);
    struct survey survey = {elf, .shares_frame = shares_frame(elf, &instructions)};
    function->stops.count = 0;
    ARRAY_EACH (instruction, &instructions) {
        bool is_hooked = false;
        if (instruction->is_certain && is_stop(&survey, instruction, &is_hooked)) {
            array_push(&function->stops,
                       (struct listed_stop){(instruction->address - function->start) & INT32_MAX,
                                            is_hooked});
        }
    }
    function->has_stops_listed = true;
    return &function->stops;
}

const char *stops_callee(struct elf_file *elf, uint64_t address)
{
    const uint64_t size = functions_at(elf, address)->end - address;
    struct instruction instruction;
    INVARIANT(instruction_decode(sections_bytes_at(elf, address, size, PF_X), size, address,
                                 &instruction));
    const char *name = functions_callee(elf, &instruction).name;
    return name != NULL ? name : "a function with no name";
}

void stops_name_function(const struct elf_file *elf, const struct function *function,
                         struct text *out)
{
    if (function->name != NULL) {
        text_append(out, function->name);
        if (function->namesakes > 0) {
            text_format(out, "~%" PRIu32, function->namesakes + 1);
        }
    } else {
        /* A library's file is named after its exact version. */
        const char *file = file_name(elf);
        const char *version = strstr(file, ".so.");
        text_append_bytes(
            out, file, version == NULL ? strlen(file) : (size_t)(version - file) + strlen(".so"));
        text_format(out, "+0x%" PRIx64, function->start);
    }
}

uint32_t stops_key_of_name(const char *name)
{
    return (uint32_t)hash_string(name, 0) | UINT32_C(1) << 31;
}

uint32_t stops_key_of(const struct elf_file *elf, struct function *function)
{
    if (function->key == 0) {
        SCOPED(text_free) struct text name = {0};
        stops_name_function(elf, function, &name);
        function->key = stops_key_of_name(text_string(&name));
    }
    return function->key;
}
