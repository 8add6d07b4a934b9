/* The function and the object of an act (protocol/act.h), in words that stay the same when the
 * program is edited elsewhere, or built by another compiler or at another level. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct text;

/* Reads the job's RECORD_FUNCTIONs. */
void act_places_load(void);

/* The source's function at run.site, even if it was inlined. Code from libc or a system's header
 * counts as its caller. Lasts for the run. */
const char *act_function(void);

/* Whether that is the same whoever has called. */
bool act_function_is_fixed(void);

/* `find` gives the first name that `users_function_at` has for a frame of the running task, or
 * NULL. Without it the unwinder is used, which is far slower. */
void act_find_callers_with(
    const char *(*find)(const char *(*users_function_at)(uintptr_t address)));

/* What holds an address: a global, a block of the heap, a stack, or other memory. */
struct act_holder {
    uintptr_t start, end; /* for the rest of the tick; empty if it is not known */
    bool has_offsets;     /* a name says where in it the address lies */
    uintptr_t maker;      /* the code that allocated a block, or 0 */
};

/* Appends its name: "forks", "a block from push", "stack of main" or just "memory". */
struct act_holder act_describe_holder(const void *address, struct text *out);

/* Whether the address has a holder of the same name. Quick, and gives that one's start. */
bool act_is_in_like_holder(const void *address, struct act_holder *holder);

/* Appends "counter", "forks+40", "byte 8 of a block from push" or a holder's name. */
void act_describe_object(const void *address, struct text *out);

/* `find` gives the start of the heap's block at an address, and the code that allocated it. */
void act_find_blocks_with(bool (*find)(uintptr_t address, uintptr_t *start, uintptr_t *maker));
