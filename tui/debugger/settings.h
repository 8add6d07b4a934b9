/* The user's keys and colours. */
#pragma once

#include "formats/support/error.h"

/* Sets the standard ones and applies a YAML file over them. If `path` is NULL, the file is
 * backtick/debugger.yaml in the XDG configuration folder, and need not exist. */
bool settings_load(const char *path, struct error *error);
