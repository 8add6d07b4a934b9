/* Text from a user's program or from a file stays text wherever it is shown. */
#pragma once

#include "engine/base/text.h"

#include <jansson.h>

/* For one line of a terminal in the current locale: control characters, and bytes that are not
 * printable there, become \n, \t or \xNN. */
void escape_for_terminal(struct text *out, const char *bytes, size_t size);
/* Appends a line of a file or of output, with spaces for its tabs and no final carriage return. */
void escape_expand_tabs(struct text *out, const char *line, size_t size);
/* One word of a shell command, quoted only if it must be. It is one line that escape_for_page would
 * leave alone, whatever the word holds. */
void escape_for_shell(struct text *out, const char *word);
/* A new JSON string. If the bytes are not UTF-8, those above 127 become \xNN. */
json_t *escape_for_json(const char *bytes, size_t size);
/* The same for a string, or a JSON null for NULL. */
json_t *escaped_json(const char *string);
/* Appends any JSON value, in ASCII. `flags` are those of json_dumps. */
void append_json(struct text *out, const json_t *value, size_t flags);
/* One line of UTF-8 in any locale: as escape_for_json, and control characters, those that reorder
 * text and those that XML forbids become \n, \t or \xNN. */
void escape_for_page(struct text *out, const char *bytes, size_t size);
/* The same as the text or a quoted attribute of HTML or XML. Newlines stay, as references. */
void escape_for_markup(struct text *out, const char *string);
