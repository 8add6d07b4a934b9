/* The builds in an output folder, each at programs/HASH/NAME. Scripts know a program by its base
 * name, so it is the folder that tells builds apart. A build stays for as long as a trace in the
 * output folder needs it, a command is using it, or it is the latest of its name. */
#pragma once

#include "engine/base/text.h"
#include "formats/support/error.h"

/* Moves a new build, which lies in the output folder, to its place, and appends that to `path`. It
 * is named after `source`, and stays while this process lives. Removes those that need not stay. */
bool builds_add(const char *scratch, const char *source, struct text *path, struct error *error);

/* Fills an empty text with the path of the last build of the program at `path`. That is `path`
 * itself unless builds_add put it there. */
void builds_find_latest(const char *path, struct text *latest);
