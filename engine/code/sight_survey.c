#include "engine/code/sight_survey.h"

#include "engine/base/memory.h"
#include "engine/code/functions.h"
#include "engine/core/job.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/sections.h"
#include "engine/platform/region.h"

#include <string.h>
#include <ucontext.h>

enum trait {
    TRAIT_HOOKED = 1,
    TRAIT_PRIVATE = 2,     /* it touches only its own stack and constants */
    TRAIT_CALLED_BACK = 4, /* its address is taken, or code that is not hooked calls it */
    TRAIT_COLD = 8,        /* it is a part of another */
    TRAIT_POINTED_TO = 16,
};

enum {
    DISPLACEMENT_BYTES = 4
};

/* A crossing that may be needed, depending on what its two ends turn out to be. */
struct candidate {
    struct crossing crossing;
    const struct function *from, *to;
    bool is_jump;
};

struct surveyor {
    struct elf_file *elf;
    struct survey *survey;
    const function_array *functions;
    ARRAY(struct candidate) candidates;
    struct map effects; /* 1 more than each, by the address of a name */
};

static PERSISTENT struct map lasting_surveys; /* by file */
static RARELY_WRITTEN struct map surveys_of_run;

static uint8_t *traits_of(const struct surveyor *surveyor, const struct function *function)
{
    return &surveyor->survey->traits.items[function - surveyor->functions->items];
}

static bool has_trait(const struct surveyor *surveyor, const struct function *function,
                      unsigned traits)
{
    return function != NULL && (*traits_of(surveyor, function) & traits) != 0;
}

static enum call_effect effect_of(struct surveyor *surveyor, const char *name)
{
    uint64_t known = map_get(&surveyor->effects, (uintptr_t)name).number;
    if (known == 0) {
        known = (uint64_t)sight_names_effect(name) + 1;
        map_put(&surveyor->effects, (uintptr_t)name, MAP_NUMBER(known));
    }
    return (enum call_effect)(known - 1);
}

/* Any number that is a function's address may be used as one. */
static const struct function *note_number(const struct surveyor *surveyor, uint64_t number)
{
    const bool is_code = number >= surveyor->functions->items[0].start &&
                         number <= array_last(surveyor->functions).start;
    const struct function *function = is_code ? functions_at(surveyor->elf, number) : NULL;
    if (function == NULL || function->start != number) {
        return NULL;
    }
    *traits_of(surveyor, function) |= TRAIT_CALLED_BACK | TRAIT_POINTED_TO;
    return function;
}

static void note_name_pointed_to(const struct surveyor *surveyor, const char *name)
{
    surveyor->survey->points_out_of_sight |= !sight_names_is_safe_to_point_to(name);
}

static void note_import_pointed_to(const struct surveyor *surveyor, const Elf64_Sym *symbol)
{
    const unsigned type = symbol == NULL ? STT_OBJECT : ELF64_ST_TYPE(symbol->st_info);
    if (type != STT_OBJECT && type != STT_TLS && symbol->st_shndx == SHN_UNDEF) {
        note_name_pointed_to(surveyor, elf_symbol_name(&surveyor->elf->dynamic_symbols, symbol));
    }
}

static void note_relocation(const Elf64_Rela *relocation, const Elf64_Sym *symbol, void *surveyor)
{
    /* A stub is given a value if it stands for the function's address. */
    if (ELF64_R_TYPE(relocation->r_info) == R_X86_64_64 ||
        (symbol != NULL && symbol->st_value != 0)) {
        note_import_pointed_to(surveyor, symbol);
    }
}

/* The data holds libbacktick's exports, so its functions count only if code points to them. */
static void note_operand(const struct surveyor *surveyor, uint64_t number)
{
    const struct function *function = note_number(surveyor, number);
    if (function != NULL && function->is_ours && function->name != NULL) {
        note_name_pointed_to(surveyor, function->name);
    }
}

/* The relocations and the exported symbols are among these words. */
static void note_data(const struct surveyor *surveyor)
{
    SECTIONS_EACH (section, surveyor->elf) {
        if ((section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC ||
            section->sh_type == SHT_NOBITS) {
            continue;
        }
        uint64_t word = 0;
        for (uint64_t at = -section->sh_addr % sizeof word; at + sizeof word <= section->sh_size;
             at += sizeof word) {
            memcpy(&word, surveyor->elf->image->bytes + section->sh_offset + at, sizeof word);
            note_number(surveyor, word);
        }
    }
}

static void note_operands(const struct surveyor *surveyor, const struct instruction *instruction)
{
    if (instruction->memory.base == REG_RIP) {
        const uint64_t address = (uint64_t)instruction->memory.displacement;
        note_operand(surveyor, address);
        note_import_pointed_to(surveyor, functions_import_at(surveyor->elf, address));
    }
    if (surveyor->elf->header->e_type == ET_EXEC && instruction->size > DISPLACEMENT_BYTES) {
        /* An immediate comes last. */
        const uint8_t *bytes =
            sections_bytes_at(surveyor->elf, instruction->address, instruction->size, PF_X);
        uint32_t last = 0;
        memcpy(&last, bytes + instruction->size - sizeof last, sizeof last);
        note_operand(surveyor, last);
    }
}

static void add_candidate(struct surveyor *surveyor, const struct function *function,
                          const struct flow_step *step)
{
    const struct instruction *instruction = step->instruction;
    const bool is_boundary = step->hook == HOOK_ENTRY || step->hook == HOOK_EXIT;
    if (step->hook != HOOK_NONE && !is_boundary && step->before == 0) {
        return;
    }
    const bool is_import = step->callee.slot != 0;
    const struct crossing crossing = {
        /* A short jump cannot be changed, but its callee still has a caller. */
        .end =
            instruction->size > DISPLACEMENT_BYTES ? instruction->address + instruction->size : 0,
        .target = instruction->target != 0 ? instruction->target : step->callee.slot,
        .is_through_slot = instruction->target == 0,
        .before = (uint8_t)step->before,
        .effect = effect_of(surveyor, step->callee.name),
        .hook = is_boundary ? step->hook : HOOK_NONE,
        .import = is_import ? step->callee.name : NULL};
    /* Bytes that may be data are taken for a call only if they lead somewhere known. */
    if (instruction->is_certain || is_import ||
        (step->callee.function != NULL &&
         (instruction->flow != FLOW_CALL || step->callee.function->start == instruction->target))) {
        array_push(&surveyor->candidates,
                   (struct candidate){crossing, function, is_import ? NULL : step->callee.function,
                                      instruction->flow != FLOW_CALL});
    }
}

static bool keeps_to_itself(struct surveyor *surveyor, const struct flow_step *step)
{
    const struct instruction *instruction = step->instruction;
    if (step->departs) {
        return effect_of(surveyor, step->callee.name) == EFFECT_NONE;
    }
    return !step->is_hidden && instruction->flow != FLOW_CALL &&
           (instruction->flow != FLOW_JUMP || instruction->target != 0);
}

static void read_function(struct surveyor *surveyor, const struct function *function)
{
    const flow_step_array *steps = sight_flow_trace(surveyor->elf, function);
    bool is_private = true;
    bool is_hooked = false;
    ARRAY_EACH (step, steps) {
        const struct instruction *instruction = step->instruction;
        is_private = is_private && keeps_to_itself(surveyor, step);
        is_hooked |= step->hook == HOOK_ENTRY;
        if (step->departs) {
            add_candidate(surveyor, function, step);
        } else if (flow_step_calls_pointer(step)) {
            map_put(&surveyor->survey->pointer_calls, instruction->address + instruction->size,
                    MAP_NUMBER(step->before | POINTER_CALL));
        } else {
            note_operands(surveyor, instruction);
        }
    }
    *traits_of(surveyor, function) |= is_hooked ? TRAIT_HOOKED : is_private ? TRAIT_PRIVATE : 0;
}

/* A hooked function makes no tail call, so where it jumps to is its own cold part. */
static void adopt_cold_parts(const struct surveyor *surveyor)
{
    ARRAY_EACH (candidate, &surveyor->candidates) {
        if (candidate->is_jump && candidate->to != NULL && !candidate->to->is_ours &&
            has_trait(surveyor, candidate->from, TRAIT_HOOKED) &&
            !has_trait(surveyor, candidate->to, TRAIT_HOOKED)) {
            *traits_of(surveyor, candidate->to) |= TRAIT_HOOKED | TRAIT_COLD;
        }
    }
    ARRAY_EACH (candidate, &surveyor->candidates) {
        if (candidate->to != NULL && !has_trait(surveyor, candidate->from, TRAIT_HOOKED)) {
            *traits_of(surveyor, candidate->to) |= TRAIT_CALLED_BACK;
        }
    }
    ARRAY_EACH (candidate, &surveyor->candidates) {
        if (candidate->is_jump && has_trait(surveyor, candidate->to, TRAIT_COLD)) {
            *traits_of(surveyor, candidate->to) |=
                *traits_of(surveyor, candidate->from) & TRAIT_CALLED_BACK;
        }
    }
}

static void keep_if_needed(const struct surveyor *surveyor, const struct candidate *candidate)
{
    struct crossing crossing = candidate->crossing;
    if (has_trait(surveyor, candidate->to, TRAIT_HOOKED | TRAIT_PRIVATE)) {
        crossing.effect = EFFECT_NONE;
    } else if (candidate->to != NULL && !candidate->to->is_ours && crossing.effect != EFFECT_NONE) {
        /* It only has the name of one that backtick stands in for. */
        crossing.effect = EFFECT_UNKNOWN;
    }
    if (!has_trait(surveyor, candidate->from, TRAIT_CALLED_BACK)) {
        crossing.hook = HOOK_NONE;
    }
    /* The flags may be in use across a jump between a function's parts. */
    if (candidate->is_jump && (crossing.before & AFTER_POINTER) != 0 &&
        has_trait(surveyor, candidate->to, TRAIT_HOOKED)) {
        crossing.before |= AFTER_POINTERS;
    }
    surveyor->survey->points_out_of_sight |=
        crossing.import != NULL && sight_names_finds_code(crossing.import);
    if (crossing.end != 0 && has_trait(surveyor, candidate->from, TRAIT_HOOKED) &&
        crossing_needs_thunk(&crossing)) {
        array_push(&surveyor->survey->crossings, crossing);
    }
}

static bool has_hooks(const struct elf_file *elf)
{
    const struct elf_symbols *tables[] = {&elf->dynamic_symbols, &elf->symbols};
    for (size_t at = 0; elf->role == ELF_PROGRAM && at < ARRAY_LENGTH(tables); at++) {
        for (const Elf64_Sym *symbol = tables[at]->first; symbol < tables[at]->end; symbol++) {
            if (strcmp(elf_symbol_name(tables[at], symbol), "__tsan_func_entry") == 0) {
                return true;
            }
        }
    }
    return false;
}

static void make_survey(struct elf_file *elf, struct survey *survey)
{
    struct surveyor surveyor = {elf, survey, .functions = functions_of(elf)};
    if (surveyor.functions->count == 0) {
        return;
    }
    array_reserve(&survey->traits, surveyor.functions->count);
    memset(survey->traits.items, 0, survey->traits.count = surveyor.functions->count);
    note_data(&surveyor);
    sections_visit_relocations(elf, note_relocation, &surveyor);
    ARRAY_EACH (function, surveyor.functions) {
        /* A large library takes longer than a tick may. */
        channel->progress.heartbeat++;
        if (!function->is_ours) {
            read_function(&surveyor, function);
        }
    }
    adopt_cold_parts(&surveyor);
    ARRAY_EACH (candidate, &surveyor.candidates) {
        keep_if_needed(&surveyor, candidate);
    }
    ARRAY_EACH (function, surveyor.functions) {
        survey->points_out_of_sight |=
            !function->is_ours && function->start != elf->header->e_entry &&
            has_trait(&surveyor, function, TRAIT_POINTED_TO) &&
            !has_trait(&surveyor, function, TRAIT_HOOKED | TRAIT_PRIVATE);
    }
    array_free(&surveyor.candidates);
    map_free(&surveyor.effects);
}

const struct survey *sight_survey_of(struct elf_file *elf)
{
    struct map *surveys = elf->image->path != NULL ? &lasting_surveys : &surveys_of_run;
    struct survey *survey = map_get(surveys, (uintptr_t)elf).pointer;
    if (survey == NULL) {
        survey = memset(memory_resize_for(surveys, NULL, 0, sizeof *survey), 0, sizeof *survey);
        if (has_hooks(elf)) {
            make_survey(elf, survey);
        } else {
            survey->points_out_of_sight =
                elf->role == ELF_PROGRAM && !sight_names_is_standard_library(elf->image->path);
        }
        map_put(surveys, (uintptr_t)elf, MAP_POINTER(survey));
    }
    return survey;
}

bool sight_survey_sees(struct elf_file *elf, const struct survey *survey, uint64_t address)
{
    const struct function *function = survey->traits.count == 0 ? NULL : functions_at(elf, address);
    return function != NULL && (survey->traits.items[function - functions_of(elf)->items] &
                                (TRAIT_HOOKED | TRAIT_PRIVATE)) != 0;
}
