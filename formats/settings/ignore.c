#include "formats/settings/ignore.h"

#include "engine/base/invariant.h"
#include "formats/support/parse.h"
#include "formats/yaml/emit.h"
#include "formats/yaml/value.h"

#include <stdio.h>
#include <string.h>

static bool read_kind(const char *rule, enum failure_kind *kind, struct error *error)
{
    SCOPED(text_free) struct text word = {0};
    text_append_bytes(&word, rule, strcspn(rule, ":"));
    size_t index = 0;
    const bool is_known = parse_word(text_string(&word), "failure kind", failure_kind_words + 1,
                                     FAILURE_KIND_COUNT - 1, &index, error);
    *kind = is_known ? (enum failure_kind)(index + 1) : FAILURE_NONE;
    return is_known;
}

enum failure_kind ignore_kind_of(const char *rule)
{
    enum failure_kind kind = FAILURE_NONE;
    read_kind(rule, &kind, &error_ignored);
    return kind;
}

bool ignore_next(const char **lines, struct text *rule)
{
    if (*lines == NULL || **lines == '\0') {
        return false;
    }
    const size_t size = strcspn(*lines, "\n");
    text_truncate(rule, 0);
    text_append_bytes(rule, *lines, size);
    *lines += size + ((*lines)[size] == '\n');
    return true;
}

static bool has_rule(const char *lines, const char *wanted)
{
    SCOPED(text_free) struct text rule = {0};
    bool is_there = false;
    while (!is_there && ignore_next(&lines, &rule)) {
        is_there = strcmp(text_string(&rule), wanted) == 0;
    }
    return is_there;
}

bool ignore_add(struct ignore_list *list, const char *rule, struct error *error)
{
    INVARIANT(list != NULL);
    enum failure_kind kind = FAILURE_NONE;
    const char *colon = strchr(rule, ':');
    if (!read_kind(rule, &kind, error)) {
        return false;
    }
    if (colon != NULL && (colon[1] == '\0' || colon[1] == ' ' || strchr(colon, '\n') != NULL)) {
        return error_set(
            error,
            "'%.200s' is not KIND or KIND:GLOB, on one line and with no space after the colon",
            rule);
    }
    if (has_rule(list->lines, rule)) {
        return true;
    }
    const size_t used = strlen(list->lines);
    if (used + strlen(rule) + 1 >= sizeof list->lines) {
        return error_set(error, "the rules to ignore are limited to %d bytes in all",
                         IGNORE_BYTES_MAX);
    }
    snprintf(list->lines + used, sizeof list->lines - used, "%s\n", rule);
    return true;
}

bool ignore_add_all(struct ignore_list *list, const char *lines, struct error *error)
{
    SCOPED(text_free) struct text rule = {0};
    bool added = true;
    while (added && ignore_next(&lines, &rule)) {
        added = ignore_add(list, text_string(&rule), error);
    }
    return added;
}

/* To YAML, "- misuse: close_*" is a mapping. It is taken as the rule "misuse:close_*". */
static bool read_rule(struct ignore_list *list, const struct yaml_tree *tree,
                      const struct yaml_node *node, struct error *error)
{
    const bool is_pair = node->kind == YAML_MAPPING && node->count == 1;
    const struct yaml_node *last = is_pair ? yaml_value(node, 0) : node;
    if (!yaml_expect(tree, last, "a rule to ignore", YAML_SCALAR, error)) {
        return false;
    }
    SCOPED(text_free) struct text rule = {0};
    if (is_pair) {
        text_format(&rule, "%s:", yaml_key(node, 0)->text);
    }
    text_append(&rule, last->text);
    return ignore_add(list, text_string(&rule), error) || yaml_locate(tree, node, error);
}

bool ignore_read(struct ignore_list *list, const struct yaml_tree *tree,
                 const struct yaml_node *node, struct error *error)
{
    if (node != NULL && (node->kind == YAML_SCALAR || node->kind == YAML_MAPPING)) {
        return read_rule(list, tree, node, error);
    }
    bool read = true;
    for (size_t at = 0; read && node != NULL && at < node->count; at++) {
        read = read_rule(list, tree, &node->items[at], error);
    }
    return read;
}

void ignore_write_yaml(const char *lines, struct text *out)
{
    SCOPED(text_free) struct text rule = {0};
    text_append(out, "[");
    for (const char *separator = ""; ignore_next(&lines, &rule); separator = ", ") {
        text_append(out, separator);
        yaml_emit_flow_scalar(out, text_string(&rule));
    }
    text_append(out, "]");
}
