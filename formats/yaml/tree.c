/* libyaml's own loader recurses, accepts repeated keys and has no limits, so the tree is built here
 * from the parser's events. Finished nodes wait on a stack until their collection ends. An alias
 * shares its anchor's children, and is charged for them, so a file of nested aliases is refused
 * without ever being expanded. */
#include "formats/yaml/tree.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/base/map.h"
#include "formats/support/file.h"

#include <string.h>
#include <yaml.h>

/* The size of a node with its aliases expanded. */
struct extent {
    uint64_t nodes, bytes, depth;
};

struct anchor {
    const char *name;
    struct yaml_node node;
    struct extent extent;
};

struct collection {
    struct yaml_node node;
    const char *anchor;
    size_t first_child;   /* on the stack */
    struct extent before; /* the total when it began */
    uint64_t depth;       /* of its deepest child */
};

struct loader {
    struct yaml_tree *tree;
    struct error *error;
    ARRAY(struct yaml_node) stack;
    ARRAY(struct collection) open;
    struct map anchors; /* by the hash of the name */
    struct extent total;
};

bool yaml_locate(const struct yaml_tree *tree, const struct yaml_node *node, struct error *error)
{
    return error_prefix(error, "%s:%u:%u", tree->path, node->line, node->column);
}

bool yaml_fail(const struct yaml_tree *tree, const struct yaml_node *node, struct error *error,
               const char *format, ...)
{
    WITH_ARGUMENTS(format, vsnprintf(error->message, sizeof error->message, format, arguments));
    return yaml_locate(tree, node, error);
}

bool yaml_spells_null(const char *text)
{
    return text[0] == '\0' || strcmp(text, "~") == 0 || strcmp(text, "null") == 0 ||
           strcmp(text, "Null") == 0 || strcmp(text, "NULL") == 0;
}

static struct yaml_node node_at(enum yaml_kind kind, yaml_mark_t mark)
{
    return (struct yaml_node){kind, (uint32_t)mark.line + 1, (uint32_t)mark.column + 1, .text = ""};
}

static bool charge(struct loader *loader, const struct yaml_node *node, struct extent extent)
{
    loader->total.nodes += extent.nodes;
    loader->total.bytes += extent.bytes;
    if (loader->open.count + extent.depth > YAML_DEPTH_MAX) {
        return yaml_fail(loader->tree, node, loader->error,
                         "nested deeper than the limit of %d levels", YAML_DEPTH_MAX);
    }
    return (loader->total.nodes <= YAML_NODES_MAX && loader->total.bytes <= YAML_BYTES_MAX) ||
           yaml_fail(loader->tree, node, loader->error,
                     "past the limit of %d values or %d MiB of text, counting each use of an alias",
                     YAML_NODES_MAX, YAML_BYTES_MAX >> 20);
}

static const char *keep(struct loader *loader, const yaml_char_t *text)
{
    return text == NULL ? NULL : pool_string(&loader->tree->pool, (const char *)text);
}

/* Hands a finished node to its collection, or to the tree. */
static bool place(struct loader *loader, const struct yaml_node *node, struct extent extent,
                  const char *anchor_name)
{
    struct yaml_tree *tree = loader->tree;
    if (anchor_name != NULL) {
        struct anchor *anchor = pool_allocate(&tree->pool, sizeof *anchor);
        *anchor = (struct anchor){anchor_name, *node, extent};
        map_put(&loader->anchors, hash_string(anchor_name, 0), MAP_POINTER(anchor));
    }
    if (loader->open.count > 0) {
        struct collection *parent = &array_last(&loader->open);
        parent->depth = extent.depth > parent->depth ? extent.depth : parent->depth;
        array_push(&loader->stack, *node);
    } else if (node->kind != YAML_NULL) { /* a stray "---" makes an empty document */
        if (tree->root.kind != YAML_NULL) {
            return yaml_fail(tree, node, loader->error, "a second document; a file holds only one");
        }
        tree->root = *node;
    }
    return true;
}

/* A tag that is ignored could change what the file means to another reader. */
static bool check_tag(struct loader *loader, const struct yaml_node *node, const yaml_char_t *tag)
{
    static const char *const harmless[] = {YAML_STR_TAG,   YAML_INT_TAG, YAML_BOOL_TAG,
                                           YAML_FLOAT_TAG, YAML_SEQ_TAG, YAML_MAP_TAG};
    bool known = tag == NULL;
    for (size_t at = 0; at < ARRAY_LENGTH(harmless) && !known; at++) {
        known = strcmp((const char *)tag, harmless[at]) == 0;
    }
    return known || yaml_fail(loader->tree, node, loader->error,
                              "unknown tag '%.200s'; if it is text, put it in quotes", tag);
}

/* Turns characters up to U+00FF, in UTF-8, into the bytes of those numbers. */
static bool narrow(char *text)
{
    unsigned char *to = (unsigned char *)text;
    const unsigned char *from = to;
    for (; *from != '\0' && *from <= 0xc3; from += *from < 0x80 ? 1 : 2) {
        *to++ = *from < 0x80 ? *from : (unsigned char)(from[0] << 6 | (from[1] & 0x3f));
    }
    const bool whole = *from == '\0';
    *to = '\0';
    return whole;
}

static bool add_scalar(struct loader *loader, const yaml_event_t *event)
{
    const yaml_char_t *tag = event->data.scalar.tag;
    const size_t size = event->data.scalar.length;
    char *text = pool_copy(&loader->tree->pool, event->data.scalar.value, size);
    const bool is_null = event->data.scalar.plain_implicit && yaml_spells_null(text);
    struct yaml_node node = node_at(is_null ? YAML_NULL : YAML_SCALAR, event->start_mark);
    node.text = text;
    if (strlen(text) != size) {
        return yaml_fail(loader->tree, &node, loader->error, "text cannot hold a NUL");
    }
    const bool is_bytes = tag != NULL && strcmp((const char *)tag, YAML_BYTES_TAG) == 0;
    if (is_bytes && !narrow(text)) {
        return yaml_fail(loader->tree, &node, loader->error,
                         YAML_BYTES_TAG " takes only the characters \\x01 to \\xFF");
    }
    const struct extent extent = {1, size, 0};
    return (is_bytes || check_tag(loader, &node, tag)) && charge(loader, &node, extent) &&
           place(loader, &node, extent, keep(loader, event->data.scalar.anchor));
}

static bool add_alias(struct loader *loader, const yaml_event_t *event)
{
    const char *name = (const char *)event->data.alias.anchor;
    const struct anchor *anchor = map_get(&loader->anchors, hash_string(name, 0)).pointer;
    const struct yaml_node use = node_at(YAML_NULL, event->start_mark);
    if (anchor == NULL || strcmp(anchor->name, name) != 0) {
        return yaml_fail(loader->tree, &use, loader->error,
                         "no anchor &%.200s ends before this alias", name);
    }
    struct yaml_node node = anchor->node;
    node.line = use.line;
    node.column = use.column;
    return charge(loader, &node, anchor->extent) && place(loader, &node, anchor->extent, NULL);
}

static bool begin_collection(struct loader *loader, struct yaml_node node,
                             const yaml_char_t *anchor, const yaml_char_t *tag)
{
    const struct collection collection = {node, keep(loader, anchor), loader->stack.count,
                                          loader->total, 0};
    if (!check_tag(loader, &node, tag) || !charge(loader, &node, (struct extent){1, 0, 1})) {
        return false;
    }
    array_push(&loader->open, collection);
    return true;
}

/* Returns the key of the same text that `keys` already has, or NULL after adding this one. `keys`
 * holds places on the stack, plus one. */
static const struct yaml_node *note_key(struct loader *loader, struct map *keys, const char *text,
                                        size_t at)
{
    for (uint64_t hash = hash_string(text, 0);; hash++) {
        const uint64_t earlier = map_get(keys, hash).number;
        if (earlier == 0) {
            map_put(keys, hash, MAP_NUMBER(at + 1));
            return NULL;
        }
        if (strcmp(loader->stack.items[earlier - 1].text, text) == 0) {
            return &loader->stack.items[earlier - 1];
        }
    }
}

/* "<<: *base" or "<<: [*first, *second]" adds the pairs whose keys the mapping lacks. */
static bool merge(struct loader *loader, struct map *keys, const struct yaml_node *bases)
{
    const bool several = bases->kind == YAML_LIST;
    for (size_t at = 0; at < (several ? bases->count : 1); at++) {
        const struct yaml_node *base = several ? &bases->items[at] : bases;
        if (base->kind != YAML_MAPPING) {
            return yaml_fail(loader->tree, base, loader->error, "<< can merge only mappings");
        }
        for (size_t pair = 0; pair < base->count; pair++) {
            if (note_key(loader, keys, yaml_key(base, pair)->text, loader->stack.count) == NULL) {
                array_push(&loader->stack, *yaml_key(base, pair));
                array_push(&loader->stack, *yaml_value(base, pair));
            }
        }
    }
    return true;
}

/* Checks the keys on the stack from `first` on, and replaces a merge key by what it brings. */
static bool settle_keys(struct loader *loader, size_t first)
{
    struct yaml_node *nodes = loader->stack.items;
    const size_t end = loader->stack.count;
    struct yaml_node bases = {.kind = YAML_LIST};
    bool has_bases = false;
    SCOPED(map_free) struct map keys = {0};
    bool settled = true;
    size_t kept = first;
    for (size_t at = first; settled && at < end; at += 2) {
        const struct yaml_node *key = &nodes[at];
        if (key->kind == YAML_LIST || key->kind == YAML_MAPPING) {
            settled = yaml_fail(loader->tree, key, loader->error, "a key must be a single value");
        } else if (!has_bases && key->text[0] == '<' && strcmp(key->text, "<<") == 0 &&
                   nodes[at + 1].kind != YAML_SCALAR) {
            bases = nodes[at + 1];
            has_bases = true;
        } else {
            /* Long files are lists of lone pairs, which need no table. */
            const struct yaml_node *twin =
                end - first == 2 ? NULL : note_key(loader, &keys, key->text, kept);
            settled = twin == NULL ||
                      yaml_fail(loader->tree, key, loader->error,
                                "duplicate key '%.200s', first on line %u", key->text, twin->line);
            nodes[kept++] = nodes[at];
            nodes[kept++] = nodes[at + 1];
        }
    }
    loader->stack.count = kept;
    settled = settled && merge(loader, &keys, &bases);
    return settled;
}

static bool end_collection(struct loader *loader)
{
    struct collection collection = loader->open.items[--loader->open.count];
    const bool is_mapping = collection.node.kind == YAML_MAPPING;
    if (is_mapping && !settle_keys(loader, collection.first_child)) {
        return false;
    }
    const size_t count = loader->stack.count - collection.first_child;
    struct yaml_node *items = pool_allocate(&loader->tree->pool, count * sizeof *items);
    for (size_t at = 0; at < count; at++) {
        items[at] = loader->stack.items[collection.first_child + at];
    }
    loader->stack.count = collection.first_child;
    collection.node.items = items;
    collection.node.count = (uint32_t)(is_mapping ? count / 2 : count);
    const struct extent extent = {loader->total.nodes - collection.before.nodes,
                                  loader->total.bytes - collection.before.bytes,
                                  collection.depth + 1};
    return place(loader, &collection.node, extent, collection.anchor);
}

static bool take_event(struct loader *loader, const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(loader, event);
    case YAML_ALIAS_EVENT:
        return add_alias(loader, event);
    case YAML_SEQUENCE_START_EVENT:
        return begin_collection(loader, node_at(YAML_LIST, event->start_mark),
                                event->data.sequence_start.anchor, event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return begin_collection(loader, node_at(YAML_MAPPING, event->start_mark),
                                event->data.mapping_start.anchor, event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        INVARIANT(loader->open.count > 0);
        return end_collection(loader);
    default:
        return true;
    }
}

/* For a fault of encoding, libyaml gives only an offset. */
static yaml_mark_t mark_of_offset(const struct text *contents, size_t offset)
{
    yaml_mark_t mark = {0};
    for (size_t at = 0; at < offset && at < contents->size; at++) {
        const bool ends_line = contents->bytes[at] == '\n';
        mark.line += ends_line;
        mark.column = ends_line ? 0 : mark.column + 1;
    }
    return mark;
}

static bool report_syntax(struct loader *loader, const yaml_parser_t *parser,
                          const struct text *contents)
{
    const char *problem = parser->problem == NULL ? "out of memory" : parser->problem;
    if (parser->error == YAML_READER_ERROR) {
        const struct yaml_node at =
            node_at(YAML_NULL, mark_of_offset(contents, parser->problem_offset));
        return yaml_fail(loader->tree, &at, loader->error,
                         "%s; YAML is text in UTF-8, or in UTF-16 with a byte order mark", problem);
    }
    const struct yaml_node at = node_at(YAML_NULL, parser->problem_mark);
    if (strstr(problem, "cannot start any token") != NULL) {
        return yaml_fail(loader->tree, &at, loader->error,
                         "a tab, @, ` or %% cannot stand here; indent with spaces, and quote text "
                         "that starts with one");
    }
    if (strstr(problem, "mapping values") != NULL) {
        return yaml_fail(loader->tree, &at, loader->error,
                         "a colon cannot stand here; check the indentation and that each key's "
                         "colon has an ordinary space after it, and quote text that holds ': '");
    }
    if (parser->context != NULL) {
        return yaml_fail(loader->tree, &at, loader->error, "%s %s from line %zu", problem,
                         parser->context, parser->context_mark.line + 1);
    }
    return yaml_fail(loader->tree, &at, loader->error, "%s", problem);
}

static bool load(struct loader *loader, const struct text *contents)
{
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        return error_set(loader->error, "%s: out of memory", loader->tree->path);
    }
    yaml_parser_set_input_string(&parser, (const yaml_char_t *)text_string(contents),
                                 contents->size);
    bool loaded = true;
    for (bool ended = false; loaded && !ended;) {
        yaml_event_t event;
        loaded = yaml_parser_parse(&parser, &event) ? take_event(loader, &event)
                                                    : report_syntax(loader, &parser, contents);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return loaded;
}

bool yaml_tree_parse(struct yaml_tree *tree, const char *path, const struct text *contents,
                     struct error *error)
{
    *tree = (struct yaml_tree){.root = node_at(YAML_NULL, (yaml_mark_t){0})};
    tree->path = pool_string(&tree->pool, path);
    struct loader loader = {.tree = tree, .error = error};
    const bool loaded = load(&loader, contents);
    array_free(&loader.stack);
    array_free(&loader.open);
    map_free(&loader.anchors);
    return loaded;
}

bool yaml_tree_read(struct yaml_tree *tree, const char *path, struct error *error)
{
    *tree = (struct yaml_tree){0};
    SCOPED(text_free) struct text contents = {0};
    return file_read(path, YAML_BYTES_MAX, &contents, error) &&
           yaml_tree_parse(tree, path, &contents, error);
}

void yaml_tree_free(struct yaml_tree *tree)
{
    pool_free(&tree->pool);
}
