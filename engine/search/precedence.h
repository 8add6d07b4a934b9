/* The steps of one run, and which of them must come before which.
 *
 * A step *precedes* another if a chain leads from it to the other: each link is the next step of
 * the same thread, the first step of a thread that it woke, or a later step that it conflicts with.
 * Two conflicting steps *race* if nothing else orders them, so that they could change places. */
#pragma once

#include "engine/base/array.h"
#include "engine/protocol/footprint.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Steps are numbered from 0. Thread 0 stands for all actors that are not seen. */
struct past_step {
    uint32_t thread;
    uint32_t clock_start, clock_width; /* private */
    bool is_stutter;
    uint64_t tick;
    struct footprint footprint;
};

struct race_of_steps {
    uint32_t first, second;
};

typedef ARRAY(struct race_of_steps) race_array;

void precedence_clear(void);
size_t precedence_count(void);
const struct past_step *precedence_step(size_t number);

/* The step that is about to be added has made this thread ready. */
void precedence_note_wake(uint32_t thread);
bool precedence_was_just_woken(uint32_t thread);

/* Every step so far precedes all that follow, and races with none of them. */
void precedence_note_idle(void);

/* Adds a step, and appends the races that it ends. Later steps do not depend on a stutter. Returns
 * false if there is no room for it. */
bool precedence_add(uint32_t thread, const struct footprint *footprint, bool is_stutter,
                    race_array *races);

/* Appends a race for every earlier step that the newest conflicts with and could come before, even
 * if other steps order them now. */
void precedence_list_distant_races(race_array *races);

bool precedence_holds(uint32_t earlier, uint32_t later);

/* Whether a tick precedes the thread's latest step, or is not known not to. */
bool precedence_holds_for_tick(uint64_t tick, uint32_t thread);
