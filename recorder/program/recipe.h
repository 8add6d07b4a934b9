/* How `backtick run FILE.c` built a program, so that it can be built again.
 *
 * A compiler's flags can run anything, so recipes are kept beside the lists of trust.h, and never
 * come from a trace or an output folder. */
#pragma once

#include "recorder/program/compile.h"

#include <stdbool.h>

/* `program` is the absolute path of the result, and `folder` as program_build takes it. */
void recipe_keep(const char *program, const struct compilation *compilation, const char *folder);

/* Whether it has a recipe, and a source or a header of it has been written since that was used. */
bool recipe_is_due(const char *program);
/* Builds it again and trusts the result, which builds_find_latest then gives. The compiler prints
 * nothing: the error has its first complaint. */
bool recipe_follow(const char *program, struct error *error);
