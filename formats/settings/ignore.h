/* Rules for failures that are not to count: KIND, or KIND:GLOB. A list of them is a text with each
 * rule on a line of its own, and NULL is an empty one. */
#pragma once

#include "engine/base/text.h"
#include "engine/protocol/words.h"
#include "formats/yaml/tree.h"

enum {
    IGNORE_BYTES_MAX = 1 << 15
};

/* A list that owns nothing. A zeroed one is empty. */
struct ignore_list {
    char lines[IGNORE_BYTES_MAX];
};

/* Checks a rule, and adds it unless it is there. */
bool ignore_add(struct ignore_list *list, const char *rule, struct error *error);
bool ignore_add_all(struct ignore_list *list, const char *lines, struct error *error);
/* From one rule or a list of them. `node` may be NULL. */
bool ignore_read(struct ignore_list *list, const struct yaml_tree *tree,
                 const struct yaml_node *node, struct error *error);

/* Puts the first rule of `*lines` in `rule`, and moves past it. Returns false if there is none. */
bool ignore_next(const char **lines, struct text *rule);
/* FAILURE_NONE if the rule names no kind. */
enum failure_kind ignore_kind_of(const char *rule);

/* "[misuse, 'check:old_*']" */
void ignore_write_yaml(const char *lines, struct text *out);
