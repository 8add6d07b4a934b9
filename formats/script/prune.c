#include "formats/script/prune.h"

#include "engine/base/map.h"
#include "formats/yaml/value.h"

#include <ctype.h>

/* Marks the lines from `first` to that of the node's last value. */
static void mark_lines(struct map *lines, uint32_t first, const struct yaml_node *node)
{
    uint32_t last = first;
    for (size_t at = 0; node->kind == YAML_MAPPING && at < 2 * (size_t)node->count; at++) {
        last = node->items[at].line > last ? node->items[at].line : last;
    }
    for (uint32_t line = first; line <= last || line <= node->line; line++) {
        map_put(lines, line, MAP_NUMBER(1));
    }
}

static void mark_dropped(struct map *lines, const struct yaml_tree *tree, const struct script *kept)
{
    const struct yaml_node *pins = yaml_find(&tree->root, "pins");
    for (size_t at = 0, next = 0; pins != NULL && at < pins->count; at++) {
        if (next < kept->pins.count && kept->pins.items[next].line == pins->items[at].line) {
            next++;
        } else {
            mark_lines(lines, pins->items[at].line, &pins->items[at]);
        }
    }
    const struct yaml_node *choose = yaml_find(&tree->root, "choose");
    const choice_array *choices = &kept->scenario.choices;
    for (size_t at = 0, next = 0; choose != NULL && at < choose->count; at++) {
        const struct yaml_node *key = yaml_key(choose, at);
        if (next < choices->count && strcmp(choices->items[next].axis, key->text) == 0) {
            next++;
        } else {
            mark_lines(lines, key->line, yaml_value(choose, at));
        }
    }
}

/* Where the line's comment begins, or `end`. A quote counts only where a scalar can begin. */
static const char *find_comment(const char *line, const char *end)
{
    char quote = '\0';
    char previous = ':'; /* the last that was not a space */
    for (const char *at = line; at < end; at++) {
        if (quote != '\0') {
            const bool escapes = quote == '"' ? *at == '\\' : *at == '\'' && at[1] == '\'';
            quote = *at == quote && !escapes ? '\0' : quote;
            at += escapes;
        } else if (*at == '#' && (at == line || isblank((unsigned char)at[-1]))) {
            return at;
        } else if ((*at == '"' || *at == '\'') && strchr(":-{[,?", previous) != NULL) {
            quote = *at;
        }
        previous = isblank((unsigned char)*at) ? previous : *at;
    }
    return end;
}

static void keep_comment(const char *line, const char *end, struct text *out)
{
    const char *comment = find_comment(line, end);
    const size_t size = strlen(SCRIPT_PIN_COMMENT);
    const bool is_exported =
        strncmp(comment, SCRIPT_PIN_COMMENT, size) == 0 && isdigit((unsigned char)comment[size]);
    if (comment < end && !is_exported) {
        text_append_bytes(out, line, strspn(line, " "));
        text_append_bytes(out, comment, (size_t)(end - comment));
    }
}

/* Whether `contents` reads as the script `wanted`, judged by writing both out. */
static bool reads_as(const struct text *contents, const struct script *wanted)
{
    struct yaml_tree tree;
    SCOPED(script_free) struct script script = {0};
    struct text texts[2] = {0};
    const bool is_same = yaml_tree_parse(&tree, wanted->path, contents, &error_ignored) &&
                         script_from_tree(&script, &tree, &error_ignored) &&
                         script_write(&script, &texts[0], &error_ignored) &&
                         script_write(wanted, &texts[1], &error_ignored) &&
                         strcmp(text_string(&texts[0]), text_string(&texts[1])) == 0;
    text_free(&texts[0]);
    text_free(&texts[1]);
    yaml_tree_free(&tree);
    return is_same;
}

bool script_prune(const struct yaml_tree *tree, const struct text *contents,
                  const struct script *kept, struct text *out)
{
    SCOPED(map_free) struct map dropped = {0};
    mark_dropped(&dropped, tree, kept);
    const char *line = text_string(contents);
    const char *const last = line + contents->size;
    for (uint32_t number = 1; line < last; number++) {
        const char *newline = memchr(line, '\n', (size_t)(last - line));
        const char *end = newline == NULL ? last : newline + 1;
        if (map_get(&dropped, number).number == 0) {
            text_append_bytes(out, line, (size_t)(end - line));
        } else {
            keep_comment(line, end, out);
        }
        line = end;
    }
    return reads_as(out, kept);
}
