/* Finds out whether tasks are going round in circles, by comparing their states from one scheduling
 * point to another.
 *
 * A task's state is its registers, stack and thread-local variables. It has *lapped* when it is
 * back in an earlier state. A survey has two stages. In the first, each task finds a state that it
 * returns to. In the second it must return there again, which shows that nothing that the others
 * did in the meantime has set it free. What the tasks share is compared separately, by
 * laps_hash_memory. */
#pragma once

#include "engine/include/backtick.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern bool laps_are_watched;

/* A task that has not lapped within `samples_max` points of a stage is taken not to. */
void laps_begin(uint32_t samples_max);
void laps_begin_second_stage(void);
void laps_end(void);

/* Call it at each scheduling point of a task, while laps_are_watched. */
void laps_sample(void);

/* Adds to a hash the running guest's stack from an address up, and its thread-local variables. */
uint64_t laps_hash_stack(const char *bottom, uint64_t hash);

/* The size of the stack with which the running thread has just called through the gate, or 0 if
 * that is not known. If it is, the second gives a quick hash of the thread's state there, which is
 * not 0. */
size_t laps_measure_caller(void);
uint64_t laps_hash_caller(void);

/* Of the current stage. */
size_t laps_count_lapped(void);
bool laps_has_runaway(void); /* a task has used up its samples */

/* Whether the task ran in both stages, and did not lap in the second. */
struct bt_task;
bool laps_is_moving_on(const struct bt_task *task);

/* A hash of every process's memory but its stacks, of node memory, and of all that has been taken
 * in. */
uint64_t laps_hash_memory(void);

/* About how many bytes that reads. It leaves out what earlier runs may have changed. */
size_t laps_measure_memory(void);

/* Adds a block that the engine gave the program. */
void laps_include(const void *block, size_t size);
