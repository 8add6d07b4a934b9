/* Finds out whether tasks are going round in circles, by comparing their states from one scheduling
 * point to another.
 *
 * A task's state is its registers, stack and thread-local variables. It has *lapped* when it is
 * back in an earlier state. A survey has two stages. In the first, each task finds a state that it
 * returns to. In the second it must return there again, which shows that nothing that the others
 * did in the meantime has set it free. What the tasks share is compared separately, by
 * laps_hash_memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a survey knows of one task. */
struct lap {
    uint64_t anchor;                  /* the hash of the state that it should return to */
    uintptr_t depth;                  /* the stack pointer there */
    uint32_t survey;                  /* in which it was last seen */
    uint32_t samples, anchor_samples; /* in this stage: so far, and when the anchor was set */
    uint8_t first_stage, last_stage;  /* in which it was seen */
    uint8_t stage_lapped;             /* the latest, or 0 */
};

extern bool laps_are_watched;

/* A task that has not lapped within `samples_max` points of a stage is taken not to. */
void laps_begin(uint32_t samples_max);
void laps_begin_second_stage(void);
void laps_end(void);

/* Call it at each scheduling point of a task, while laps_are_watched. */
void laps_sample(void);

/* Of the current stage. */
size_t laps_count_lapped(void);
bool laps_has_runaway(void); /* a task has used up its samples */

/* Whether the task ran in both stages, and did not lap in the second. */
bool laps_is_moving_on(const struct lap *lap);

/* A hash of the program's variables, heap, mappings and node memory, and of all that it has taken
 * in. */
uint64_t laps_hash_memory(void);

/* About how many bytes that reads. It leaves out what earlier runs may have changed. */
size_t laps_measure_memory(void);

/* Adds a block that the engine gave the program. */
void laps_include(const void *block, size_t size);
