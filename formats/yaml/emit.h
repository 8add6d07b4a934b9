/* Pieces of a YAML file in block style. libyaml's emitter cannot write comments, so a caller lays
 * out the lines and these make any string safe within one. */
#pragma once

#include "engine/base/text.h"

/* Each quotes a string only if it must, and yaml_tree_read gives back exactly the same bytes. */

/* A value between brackets or braces. */
void yaml_emit_flow_scalar(struct text *out, const char *text);
/* "key: " and "key: value", with no line end. The key begins `indent` columns into its line. */
void yaml_emit_key(struct text *out, size_t indent, const char *key);
void yaml_emit_pair(struct text *out, size_t indent, const char *key, const char *value);
/* "# text", with no line end. */
void yaml_emit_comment(struct text *out, const char *text);
