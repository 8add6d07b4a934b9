/* Takes pins and choices out of a script's text, and leaves the rest as its author wrote it. */
#pragma once

#include "formats/script/script.h"

/* `kept` is the script of `tree` and `contents`, less some pins and choices. Fills an empty text
 * with the same file less their lines. A comment on such a line stays, unless export wrote it.
 * Returns false if no removal of whole lines gives `kept`, as in a list written on one line. */
bool script_prune(const struct yaml_tree *tree, const struct text *contents,
                  const struct script *kept, struct text *out);
