/* How gdb's machine interface spells words and results. */
#pragma once

#include "engine/base/text.h"

#include <jansson.h>

/* Appends one word of a command. Whatever it holds, it stays one word, on one line. */
void mi_syntax_quote(struct text *out, const char *word);
/* The results of a record, such as `^done,value="3"`, as a new object. Reading stops at whatever is
 * malformed. The strings may not be UTF-8. */
json_t *mi_syntax_read(const char *record);
