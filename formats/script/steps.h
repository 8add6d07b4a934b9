/* The `steps` of a script, in and out. */
#pragma once

#include "formats/script/script.h"

/* `list` may be NULL. */
bool steps_read(struct script *script, const struct yaml_tree *tree, const struct yaml_node *list,
                struct error *error);
void steps_write(const script_step_array *script_steps, struct text *out);
