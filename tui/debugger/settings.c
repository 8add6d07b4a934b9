#include "tui/debugger/settings.h"

#include "formats/yaml/value.h"
#include "tui/debugger/action.h"
#include "tui/debugger/style.h"

#include <stdlib.h>
#include <unistd.h>

static bool apply_pairs(const struct yaml_tree *tree, const struct yaml_node *mapping,
                        const char *what, bool (*apply)(const char *, const char *, struct error *),
                        struct error *error)
{
    if (!yaml_expect(tree, mapping, what, YAML_MAPPING, error)) {
        return false;
    }
    for (size_t pair = 0; mapping != NULL && pair < mapping->count; pair++) {
        const struct yaml_node *key = yaml_key(mapping, pair);
        const struct yaml_node *value = yaml_value(mapping, pair);
        if (!yaml_expect(tree, value, key->text, YAML_SCALAR, error)) {
            return false;
        }
        if (!apply(key->text, value->text, error)) {
            return yaml_locate(tree, key, error);
        }
    }
    return true;
}

static bool apply_file(const char *path, struct error *error)
{
    static const char *const names[] = {"keys", "colours"};
    const struct yaml_node *values[ARRAY_LENGTH(names)] = {0};
    struct yaml_tree tree;
    const bool applied =
        yaml_tree_read(&tree, path, error) &&
        yaml_fields(&tree, &tree.root, "the settings", names, ARRAY_LENGTH(names), values, error) &&
        apply_pairs(&tree, values[0], names[0], keys_bind, error) &&
        apply_pairs(&tree, values[1], names[1], style_set, error);
    yaml_tree_free(&tree);
    return applied;
}

bool settings_load(const char *path, struct error *error)
{
    keys_reset();
    if (path != NULL) {
        return apply_file(path, error);
    }
    const char *folder = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    SCOPED(text_free) struct text standard = {0};
    if (folder != NULL && folder[0] == '/') {
        text_format(&standard, "%s/backtick/debugger.yaml", folder);
    } else if (home != NULL) {
        text_format(&standard, "%s/.config/backtick/debugger.yaml", home);
    }
    return access(text_string(&standard), F_OK) != 0 || apply_file(text_string(&standard), error);
}
