/* A YAML file as a tree that remembers where each value stood. Aliases and merge keys are already
 * resolved, and a mapping's keys are distinct scalars. Every error starts with path:line:column. */
#pragma once

#include "formats/support/error.h"
#include "formats/support/pool.h"

/* An alias counts as the size of its anchor's value. */
enum {
    YAML_BYTES_MAX = 128 << 20,
    YAML_NODES_MAX = 10000000,
    YAML_DEPTH_MAX = 64,
};

/* Marks a scalar that is not UTF-8: each of its characters stands for one byte. */
#define YAML_BYTES_TAG "!bytes"

enum yaml_kind {
    YAML_NULL,
    YAML_SCALAR,
    YAML_LIST,
    YAML_MAPPING
};

struct yaml_node {
    enum yaml_kind kind;
    uint32_t line, column; /* from 1 */
    uint32_t count;        /* of a list's items or a mapping's pairs; otherwise 0 */
    union {
        const char *text;              /* of a scalar or a null */
        const struct yaml_node *items; /* in a mapping, keys and values by turns */
    };
};

struct yaml_tree {
    struct pool pool; /* holds the path and every node and string */
    const char *path;
    struct yaml_node root; /* a null if the file holds no value */
};

/* Call yaml_tree_free whatever the result. */
bool yaml_tree_read(struct yaml_tree *tree, const char *path, struct error *error);
/* The same from memory. `path` is for messages. */
bool yaml_tree_parse(struct yaml_tree *tree, const char *path, const struct text *contents,
                     struct error *error);
void yaml_tree_free(struct yaml_tree *tree);

/* Puts the node's place in front of the error's message, and returns false. */
bool yaml_locate(const struct yaml_tree *tree, const struct yaml_node *node, struct error *error);
/* The same with a new message. */
PRINTF_LIKE(4, 5)
bool yaml_fail(const struct yaml_tree *tree, const struct yaml_node *node, struct error *error,
               const char *format, ...);

/* Whether these words, unquoted, mean "no value". */
bool yaml_spells_null(const char *text);

static inline const struct yaml_node *yaml_key(const struct yaml_node *mapping, size_t pair)
{
    return &mapping->items[2 * pair];
}

static inline const struct yaml_node *yaml_value(const struct yaml_node *mapping, size_t pair)
{
    return &mapping->items[2 * pair + 1];
}
