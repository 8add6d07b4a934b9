/* The walls around a run: the same memory at its start, and no way out while it lasts. */
#pragma once

#include "engine/protocol/limits.h"

#include <stdint.h>

/* Boots the program, and takes the snapshot that every run starts from. */
void sandbox_start(char *const *words, char *const *environment);

void sandbox_enter(uint64_t seed);

/* The run's memory stays as it was left until the next run is entered. */
void sandbox_leave(void);
