#include "formats/yaml/value.h"

#include "engine/protocol/words.h"
#include "formats/support/parse.h"

#include <inttypes.h>
#include <string.h>

bool yaml_expect(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
                 enum yaml_kind kind, struct error *error)
{
    static const char *const kinds[] = {
        [YAML_NULL] = "nothing",
        [YAML_SCALAR] = "a single value",
        [YAML_LIST] = "a list",
        [YAML_MAPPING] = "a mapping",
    };
    if (node == NULL || node->kind == kind || (node->kind == YAML_NULL && kind != YAML_SCALAR)) {
        return true;
    }
    if (node->kind == YAML_NULL) {
        return yaml_fail(tree, node, error, "%s has no value%s", what,
                         node->text[0] == '\0' ? "" : "; if that word is meant, put it in quotes");
    }
    if (node->kind == YAML_SCALAR) {
        return yaml_fail(tree, node, error, "%s must be %s, not '%.80s'", what, kinds[kind],
                         node->text);
    }
    return yaml_fail(tree, node, error, "%s must be %s, not %s", what, kinds[kind],
                     kinds[node->kind]);
}

const struct yaml_node *yaml_find(const struct yaml_node *mapping, const char *key)
{
    const size_t count = mapping != NULL && mapping->kind == YAML_MAPPING ? mapping->count : 0;
    for (size_t pair = 0; pair < count; pair++) {
        if (strcmp(yaml_key(mapping, pair)->text, key) == 0) {
            return yaml_value(mapping, pair);
        }
    }
    return NULL;
}

bool yaml_fields(const struct yaml_tree *tree, const struct yaml_node *mapping, const char *what,
                 const char *const *keys, size_t key_count, const struct yaml_node **values,
                 struct error *error)
{
    for (size_t at = 0; at < key_count; at++) {
        values[at] = NULL;
    }
    if (!yaml_expect(tree, mapping, what, YAML_MAPPING, error)) {
        return false;
    }
    for (size_t pair = 0; mapping != NULL && pair < mapping->count; pair++) {
        const struct yaml_node *key = yaml_key(mapping, pair);
        size_t index = 0;
        if (!parse_word(key->text, "key", keys, key_count, &index, error)) {
            return yaml_locate(tree, key, error);
        }
        values[index] = yaml_value(mapping, pair);
    }
    return true;
}

bool yaml_text(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
               struct pool *pool, const char **text, struct error *error)
{
    if (node == NULL || !yaml_expect(tree, node, what, YAML_SCALAR, error)) {
        return node == NULL;
    }
    *text = pool_string(pool, node->text);
    return true;
}

bool yaml_number(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
                 uint64_t least, uint64_t most, uint64_t *number, struct error *error)
{
    if (node == NULL || !yaml_expect(tree, node, what, YAML_SCALAR, error)) {
        return node == NULL;
    }
    if (!parse_number(node->text, number, error)) {
        error_prefix(error, "%s", what);
        return yaml_locate(tree, node, error);
    }
    return (*number >= least ||
            yaml_fail(tree, node, error, "%s must be at least %" PRIu64, what, least)) &&
           (*number <= most ||
            yaml_fail(tree, node, error, "%s must be at most %" PRIu64, what, most));
}

bool yaml_word(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
               const char *const *words, size_t word_count, size_t *index, struct error *error)
{
    if (node == NULL || !yaml_expect(tree, node, what, YAML_SCALAR, error)) {
        return node == NULL;
    }
    return parse_word(node->text, what, words, word_count, index, error) ||
           yaml_locate(tree, node, error);
}

bool yaml_truth(const struct yaml_tree *tree, const struct yaml_node *node, const char *what,
                bool *truth, struct error *error)
{
    if (node == NULL || !yaml_expect(tree, node, what, YAML_SCALAR, error)) {
        return node == NULL;
    }
    *truth = truth_of(node->text) == 1;
    return truth_of(node->text) >= 0 ||
           yaml_fail(tree, node, error, "%s must be true or false, not '%.80s'", what, node->text);
}
