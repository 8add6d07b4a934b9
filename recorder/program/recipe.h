/* How backtick built a program, so that it can be built again.
 *
 * A compiler's flags can run anything, so recipes are kept beside the lists of trust.h, and never
 * come from a trace or an output folder. */
#pragma once

#include "recorder/program/compile.h"

#include <stdbool.h>

/* `program` is the absolute path of the result, and `folder` as program_build takes it. */
void recipe_keep(const char *program, const struct compilation *compilation, const char *folder);

/* The same for a program whose place the user chose, which is therefore never due. */
void recipe_keep_for_copies(const char *program, const struct compilation *compilation);

/* Whether it has a recipe, and a source or a header of it has been written since that was used. */
bool recipe_is_due(const char *program);
/* Builds it again and trusts the result, which builds_find_latest then gives. The compiler prints
 * nothing: the error has its first complaint. */
bool recipe_follow(const char *program, struct error *error);

/* Builds a copy that reports its accesses to memory, in place of the empty file `output`. Returns
 * false if there is no recipe, if that says --no-races, or if the copy might be another program. */
bool recipe_copy_with_accesses(const char *program, const char *output);
