#include "recorder/lint/rules.h"

#include "engine/base/hash.h"
#include "formats/yaml/value.h"
#include "recorder/lint/tokens.h"

#include <string.h>

static const unsigned char built_in[] = {
#include "lint_rules.inc"
};

const struct rule *rules_find(const struct rules *rules, enum rule_kind kind, const char *name,
                              size_t size)
{
    return map_get(&rules->by_name, hash_bytes(name, size, kind)).pointer;
}

static bool is_word(const char *text)
{
    const char *end = text;
    while (is_word_character(*end)) {
        end++;
    }
    return end > text && *end == '\0';
}

static bool add_rule(struct rules *rules, const struct yaml_node *name, enum rule_kind kind,
                     struct rule rule, struct error *error)
{
    struct yaml_tree *tree = &rules->tree;
    if (!yaml_expect(tree, name, "each name", YAML_SCALAR, error)) {
        return false;
    }
    if (kind != RULE_STRING && !is_word(name->text)) {
        return yaml_fail(tree, name, error, "\"%s\" is not one word, so it would never match",
                         name->text);
    }
    if (rules_find(rules, kind, name->text, strlen(name->text)) != NULL) {
        return yaml_fail(tree, name, error, "%s already has a rule", name->text);
    }
    rule.name = name->text;
    rule.index = rules->count++;
    map_put(&rules->by_name, hash_string(name->text, kind),
            MAP_POINTER(memcpy(pool_allocate(&tree->pool, sizeof rule), &rule, sizeof rule)));
    return true;
}

static bool add_group(struct rules *rules, const struct yaml_node *group, bool is_rerouted,
                      struct error *error)
{
    static const char *const keys[RULE_KIND_COUNT + 1] = {"calls", "instructions", "strings",
                                                          "advice"};
    const struct yaml_node *values[ARRAY_LENGTH(keys)] = {0};
    struct yaml_tree *tree = &rules->tree;
    struct rule rule = {.is_rerouted = is_rerouted};
    bool added =
        yaml_fields(tree, group, "a rule", keys, ARRAY_LENGTH(keys), values, error) &&
        yaml_text(tree, values[RULE_KIND_COUNT], "advice", &tree->pool, &rule.advice, error);
    for (enum rule_kind kind = RULE_CALL; added && kind < RULE_KIND_COUNT; kind++) {
        const struct yaml_node *names = values[kind];
        added = yaml_expect(tree, names, keys[kind], YAML_LIST, error);
        for (size_t at = 0; added && names != NULL && at < names->count; at++) {
            added = add_rule(rules, &names->items[at], kind, rule, error);
        }
    }
    return added;
}

bool rules_load(struct rules *rules, const char *path, struct error *error)
{
    static const char *const keys[] = {"escapes", "rerouted"};
    const struct yaml_node *lists[ARRAY_LENGTH(keys)] = {0};
    *rules = (struct rules){0};
    struct yaml_tree *tree = &rules->tree;
    SCOPED(text_free) struct text contents = {0};
    text_append_bytes(&contents, built_in, sizeof built_in);
    bool loaded =
        (path != NULL ? yaml_tree_read(tree, path, error)
                      : yaml_tree_parse(tree, "lint.yaml", &contents, error)) &&
        yaml_fields(tree, &tree->root, "the rules", keys, ARRAY_LENGTH(keys), lists, error);
    for (size_t level = 0; loaded && level < ARRAY_LENGTH(keys); level++) {
        loaded = yaml_expect(tree, lists[level], keys[level], YAML_LIST, error);
        for (size_t at = 0; loaded && lists[level] != NULL && at < lists[level]->count; at++) {
            loaded = add_group(rules, &lists[level]->items[at], level == 1, error);
        }
    }
    return loaded && (rules->count > 0 || error_set(error, "%s: there are no rules in it", path));
}

void rules_free(struct rules *rules)
{
    yaml_tree_free(&rules->tree);
    map_free(&rules->by_name);
}
