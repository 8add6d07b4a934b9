/* Fits a task's name into a column. Such a name is a path of parts, as in `n1/main:pool:worker.2`,
 * and those of one run mostly begin alike, so a cut at the right would make them all the same. */
#pragma once

#include "tui/debugger/pen.h"

/* Appends the name, escaped, in at most `width` columns. Long parts lose their middles, and if
 * that is not enough the first parts go. */
void task_name_shorten(struct text *out, const char *name, int width);
/* The same, as pen_field. */
void task_name_write(struct pen *pen, enum style style, int width, const char *name);
