/* Typed values out of a YAML tree. Quoting never changes a value: "7" is the number 7.
 *
 * Each function takes NULL for a node that the file left out, and then leaves its result alone.
 * `what` names the value in messages, usually by its key. */
#pragma once

#include "formats/yaml/tree.h"

/* A null passes for an empty list or mapping. */
bool yaml_expect(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
                 enum yaml_kind kind, struct error *error);

/* The value of `key`, or NULL if there is none or this is no mapping. */
const struct yaml_node *yaml_find(const struct yaml_node *mapping, const char *key);

/* For a mapping with fixed keys: sets values[i] to the value of keys[i], or to NULL. Any other key
 * is an error that names the nearest. */
bool yaml_fields(const struct yaml_tree *tree, const struct yaml_node *mapping, const char *what,
                 const char *const *keys, size_t key_count, const struct yaml_node **values,
                 struct error *error);

/* The text is copied into `pool`. */
bool yaml_text(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
               struct pool *pool, const char **text, struct error *error);
bool yaml_number(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
                 uint64_t least, uint64_t most, uint64_t *number, struct error *error);
bool yaml_word(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
               const char *const *words, size_t word_count, size_t *index, struct error *error);
/* true or false, yes or no, on or off, in any case. */
bool yaml_truth(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
                bool *truth, struct error *error);
