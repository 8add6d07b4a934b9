/* The walls around a run: the same memory at its start, and no way out while it lasts. */
#pragma once

#include "engine/protocol/limits.h"

/* Takes the snapshot that every run starts from. */
void sandbox_start(const struct limits *limits);
void sandbox_enter(const struct limits *limits, uint64_t seed);
/* The run's memory stays as it was left until the next run is entered. */
void sandbox_leave(void);
