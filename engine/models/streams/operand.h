/* Reads the values of a script's step by the type of their point. */
#pragma once

#include "engine/models/streams/hook.h"

/* Sets the step's values and their type from an operand (protocol/script_step.h). Ends the run if
 * they are not values of the point's type. */
void operand_read(const char *operand, const struct slice_input *input, struct hook_step *step);
