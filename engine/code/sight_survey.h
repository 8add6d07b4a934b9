/* Finds, in one executable or library, the places where control passes in and out of sight.
 *
 * A function is *hooked* if it calls __tsan_func_entry, as every instrumented one does that has an
 * access or a call. Only the calls and jumps of hooked functions are ever changed. Addresses are
 * the file's own. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/code/sight_flow.h"
#include "engine/code/sight_names.h"

#include <stdbool.h>
#include <stdint.h>

struct elf_file;

/* A call, or a jump out of a function, that ends in a displacement of 32 bits. */
struct crossing {
    uint64_t end;    /* of the instruction */
    uint64_t target; /* code, or a slot of the GOT */
    bool is_through_slot;
    uint8_t before; /* enum aftermath */
    enum call_effect effect;
    /* HOOK_ENTRY or HOOK_EXIT in a function that unseen code could call. Otherwise HOOK_NONE. */
    enum hook hook;
    /* With EFFECT_UNKNOWN, the name that the loader looks up, or NULL. It may find a hooked one. */
    const char *import;
};

static inline bool crossing_needs_thunk(const struct crossing *crossing)
{
    return crossing->before != 0 || crossing->hook != HOOK_NONE ||
           (crossing->effect != EFFECT_NONE && crossing->effect != EFFECT_REPORTED);
}

/* Added to an aftermath, so that none is 0. */
enum {
    POINTER_CALL = 8
};

struct survey {
    ARRAY(struct crossing) crossings;
    ARRAY(uint8_t) traits;    /* private; by function */
    struct map pointer_calls; /* what comes before each, by where it returns to */
    /* Whether it takes the address of unseen code, or could look one up. */
    bool points_out_of_sight;
};

/* It lasts as the file does. One that is not instrumented is not decoded, and has no crossings. */
const struct survey *sight_survey_of(struct elf_file *elf);

/* Whether the address is in a function that is hooked, or that shares nothing. */
bool sight_survey_sees(struct elf_file *elf, const struct survey *survey, uint64_t address);
