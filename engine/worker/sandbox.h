/* The walls around a run: the same memory at its start, and no way out while it lasts. */
#pragma once

#include "engine/protocol/limits.h"

#include <stdbool.h>

#include <stdint.h>

/* Boots the program, and takes the snapshot that every run starts from. */
void sandbox_start(char *const *words, char *const *environment);

void sandbox_enter(uint64_t seed);

/* The run's memory stays as it was left until the next run is entered. */
void sandbox_leave(void);

/* The first and the last of these go around a run's pause (core/run.h), whether or not it is saved
 * there. */
void sandbox_pause(void);
bool sandbox_may_save(void);
void sandbox_save(void);
/* What was saved lasts until the next sandbox_enter, whose place this takes. */
bool sandbox_has_saved(void);
void sandbox_restore(void);
void sandbox_resume(uint64_t seed);
