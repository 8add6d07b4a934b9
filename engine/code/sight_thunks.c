#include "engine/code/sight_thunks.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/base/text.h"
#include "engine/code/rewrite.h"
#include "engine/code/sight_survey.h"
#include "engine/core/run.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/protocol/gate.h"

#include <string.h>

enum {
    THUNK_BYTES_MAX = 80,
    GATEWAY_BYTES = 32,
    DEFINED_SEEN = 1,
    DEFINED_UNSEEN = 2,
};

/* The room begins with a gateway for each notice. Each thunk follows its own address, which serves
 * as the slot for a call that went through one. */
struct assembly {
    uintptr_t start;
    struct text code;
};

#define FLAG(name) ((uint32_t)(GATE_ADDRESS + offsetof(struct gate, sight.name)))
#define PUT(assembly, bytes) text_append_bytes(&(assembly)->code, bytes, sizeof(bytes) - 1)

static uintptr_t here(const struct assembly *assembly)
{
    return assembly->start + assembly->code.size;
}

static void put_number(struct assembly *assembly, uint64_t number, size_t size)
{
    text_append_bytes(&assembly->code, &number, size);
}

static void put_distance(struct assembly *assembly, uintptr_t target)
{
    put_number(assembly, target - (here(assembly) + sizeof(uint32_t)), sizeof(uint32_t));
}

static void put_store(struct assembly *assembly, uint32_t flag, bool value)
{
    PUT(assembly, "\xc6\x04\x25"); /* movb $value, flag */
    put_number(assembly, flag, sizeof flag);
    put_number(assembly, value, 1);
}

/* As a stub of guest/stubs.h does. */
static void put_gateway(struct assembly *assembly, uintptr_t function)
{
    PUT(assembly, "\x49\xbb"); /* movabs $function, %r11 */
    put_number(assembly, function, sizeof function);
    PUT(assembly, "\x48\x83\x3c\x25"); /* cmpq $0, stack */
    put_number(assembly, GATE_ADDRESS + offsetof(struct gate, stack), sizeof(uint32_t));
    PUT(assembly, "\x00\x75\x03\x41\xff\xe3\xff\x24\x25"); /* jne 1f; jmp *%r11; 1: jmp *enter */
    put_number(assembly, GATE_ADDRESS + offsetof(struct gate, enter), sizeof(uint32_t));
    PUT(assembly, "\xcc");
}

static void put_thunk(struct assembly *assembly, const struct crossing *crossing, uintptr_t bias)
{
    const bool leaves =
        crossing->effect == EFFECT_UNKNOWN || (crossing->before & ~AFTER_POINTER) != 0;
    if (!leaves && crossing->before != 0) {
        PUT(assembly, "\x80\x3c\x25"); /* cmpb $0, has_landed; jne past the store */
        put_number(assembly, FLAG(has_landed), sizeof(uint32_t));
        PUT(assembly, "\x00\x75\x08");
    }
    if (leaves || crossing->before != 0) {
        put_store(assembly, FLAG(has_left), true);
    }
    if (crossing->before != 0) {
        put_store(assembly, FLAG(has_landed), false);
    }
    if (crossing->effect == EFFECT_PRINTS || crossing->effect == EFFECT_YIELDS) {
        put_store(assembly,
                  crossing->effect == EFFECT_PRINTS ? FLAG(has_printed) : FLAG(has_yielded), true);
    }
    if (crossing->hook != HOOK_NONE) {
        /* push %rdi; mov %rdi, %rsi; mov %rsp, %rdi; call gateway */
        PUT(assembly, "\x57\x48\x89\xfe\x48\x89\xe7\xe8");
        put_distance(assembly,
                     assembly->start + (crossing->hook == HOOK_ENTRY ? 0 : GATEWAY_BYTES));
        /* What the engine leaves in rax could differ in a recording. */
        PUT(assembly, "\x5f\x31\xc0"); /* pop %rdi; xor %eax, %eax */
    }
    if (crossing->is_through_slot) {
        PUT(assembly, "\xff\x25"); /* jmp *slot(%rip) */
    } else {
        PUT(assembly, "\xe9");
    }
    put_distance(assembly, bias + crossing->target);
}

/* Which names the loader will bind to functions that are seen. Where several define one, all
 * must be. */
static void list_definitions(const struct space *space, struct map *definitions)
{
    ARRAY_EACH (module, &space->modules) {
        const struct elf_symbols *symbols = &module->elf->dynamic_symbols;
        const struct survey *survey = sight_survey_of(module->elf);
        for (const Elf64_Sym *symbol = symbols->first; symbol < symbols->end; symbol++) {
            const uint64_t key = symbol->st_shndx == SHN_UNDEF
                                     ? 0
                                     : hash_string(elf_symbol_name(symbols, symbol), 0);
            if (key != 0 && map_get(definitions, key).number != DEFINED_UNSEEN) {
                const bool is_seen = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                                     sight_survey_sees(module->elf, survey, symbol->st_value);
                map_put(definitions, key, MAP_NUMBER(is_seen ? DEFINED_SEEN : DEFINED_UNSEEN));
            }
        }
    }
}

static bool has_hooked_library(const struct space *space)
{
    bool has_one = false;
    for (size_t at = 1; at < space->modules.count; at++) {
        has_one |= sight_survey_of(space->modules.items[at].elf)->traits.count > 0;
    }
    return has_one;
}

bool sight_thunks_watch_pointers(const struct space *space)
{
    bool watches = false;
    ARRAY_EACH (module, &space->modules) {
        watches |= sight_survey_of(module->elf)->points_out_of_sight;
    }
    return watches;
}

/* Crossings with the same key share a thunk. */
static uint64_t key_of(const struct crossing *crossing)
{
    return ((crossing->target * 8 + crossing->effect) * 8 + crossing->hook) * 8 + crossing->before;
}

struct plan {
    ARRAY(struct crossing) crossings;
    struct map thunks; /* by key: where each one's slot is, or 1 until it is known */
};

static void make_plan(const struct space *space, const struct survey *survey, struct plan *plan)
{
    SCOPED(map_free) struct map definitions = {0};
    if (has_hooked_library(space)) {
        list_definitions(space, &definitions);
    }
    const uint8_t watched = sight_thunks_watch_pointers(space) ? UINT8_MAX : AFTER_HIDDEN;
    ARRAY_EACH (surveyed, &survey->crossings) {
        struct crossing crossing = *surveyed;
        crossing.before &= watched;
        if (crossing.effect == EFFECT_UNKNOWN && crossing.import != NULL &&
            map_get(&definitions, hash_string(crossing.import, 0)).number == DEFINED_SEEN) {
            crossing.effect = EFFECT_NONE;
        }
        if (crossing_needs_thunk(&crossing)) {
            array_push(&plan->crossings, crossing);
            map_put(&plan->thunks, key_of(&crossing), MAP_NUMBER(1));
        }
    }
}

/* Those whose thunks call the engine, or else the others. */
static void retarget(struct assembly *assembly, struct plan *plan, uintptr_t bias, bool notifies)
{
    ARRAY_EACH (crossing, &plan->crossings) {
        if ((crossing->hook != HOOK_NONE) != notifies) {
            continue;
        }
        uintptr_t slot = map_get(&plan->thunks, key_of(crossing)).number;
        if (slot == 1) {
            slot = here(assembly);
            map_put(&plan->thunks, key_of(crossing), MAP_NUMBER(slot));
            put_number(assembly, slot + sizeof slot, sizeof slot);
            put_thunk(assembly, crossing, bias);
        }
        const uintptr_t end = bias + crossing->end;
        const uint32_t distance =
            (uint32_t)(slot + (crossing->is_through_slot ? 0 : sizeof slot) - end);
        memcpy((void *)(end - sizeof distance), &distance, sizeof distance);
    }
}

static void each_code_segment(struct space *space, const struct module *module,
                              void (*act)(struct space *space, uintptr_t start, uintptr_t end))
{
    ELF_SEGMENTS_EACH(segment, module->elf)
    {
        /* One that the program may write to stays as it is. */
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_X | PF_W)) == PF_X &&
            segment->p_memsz > 0) {
            const uintptr_t start = module->bias + segment->p_vaddr;
            act(space, start, start + segment->p_memsz);
        }
    }
}

void sight_thunks_install(struct space *space, const struct module *module,
                          const struct sight_notices *notices)
{
    struct plan plan = {0};
    make_plan(space, sight_survey_of(module->elf), &plan);
    if (plan.crossings.count == 0) {
        return;
    }
    const size_t size = 2 * (size_t)GATEWAY_BYTES + plan.thunks.count * THUNK_BYTES_MAX;
    struct assembly assembly = {.start = rewrite_map_room(space, module, size)};
    if (assembly.start == 0) {
        run_error(
            "there is no room near an instrumented module for the code that follows its calls");
    }
    put_gateway(&assembly, (uintptr_t)notices->enter);
    put_gateway(&assembly, (uintptr_t)notices->leave);
    INVARIANT(assembly.code.size == 2 * (size_t)GATEWAY_BYTES);
    each_code_segment(space, module, rewrite_begin);
    retarget(&assembly, &plan, module->bias, true);

    retarget(&assembly, &plan, module->bias, false);

    each_code_segment(space, module, rewrite_end);
    INVARIANT(assembly.code.size <= size);
    rewrite_bytes(space, assembly.start, assembly.code.bytes, assembly.code.size);
    text_free(&assembly.code);
    array_free(&plan.crossings);
    map_free(&plan.thunks);
}
