/* The decisions that give a slice's tick its input. */
#pragma once

#include "engine/models/streams/slice.h"

/* Decides what the point gives this tick, and returns whether that is anything new. A hooked point
 * follows the plan that hook_outlook has just made. */
bool release_input(struct slice_input *input, bool must_bring_news);
