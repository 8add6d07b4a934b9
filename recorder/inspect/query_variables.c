#include "recorder/inspect/query_variables.h"

#include "recorder/inspect/query_state.h"

#include <ctype.h>
#include <string.h>

static const char word_letters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/* The compiler's names, and those that backtick's macros declare. */
static bool is_hidden(const char *name, const char *type)
{
    return name[0] == '\0' || strncmp(name, "bt_", strlen("bt_")) == 0 ||
           strncmp(name, "__", strlen("__")) == 0 || strstr(type, "bt_type") != NULL;
}

static bool is_listed(const named_value_array *values, size_t first, const char *name)
{
    for (size_t at = first; at < values->count; at++) {
        if (strcmp(values->items[at].name, name) == 0) {
            return true;
        }
    }
    return false;
}

bool query_locals(struct query_session *session, struct scope scope, named_value_array *locals,
                  struct pool *pool, struct error *error)
{
    if (!query_select(session, scope, error)) {
        return false;
    }
    json_auto_t *results = mi_ask(session->mi, "-stack-list-variables --no-values", NULL, error);
    const json_t *variables = json_object_get(results, "variables");
    const size_t first = locals->count;
    for (int wants_arguments = 1; wants_arguments >= 0; wants_arguments--) {
        for (size_t at = 0; at < json_array_size(variables); at++) {
            const json_t *variable = json_array_get(variables, at);
            const char *name = pool_string(pool, mi_string(variable, "name"));
            /* Of two with one name, the inner comes first, and only it can be named. */
            if (mi_number(variable, "arg") == (uint64_t)wants_arguments && !is_hidden(name, "") &&
                !is_listed(locals, first, name)) {
                array_push(locals, (struct named_value){name, name, name, .is_in_frame = true});
            }
        }
    }
    return results != NULL;
}

static void add_globals(const json_t *file, named_value_array *globals, struct pool *pool)
{
    const char *path = pool_string(pool, mi_string(file, "filename"));
    const json_t *symbols = json_object_get(file, "symbols");
    for (size_t at = 0; query_is_users_file(path) && at < json_array_size(symbols); at++) {
        const json_t *symbol = json_array_get(symbols, at);
        const char *name = pool_string(pool, mi_string(symbol, "name"));
        /* gdb takes a file's name only before a plain name, and no local hides any other. */
        const bool is_plain =
            name[strspn(name, word_letters)] == '\0' && strchr(path, '\'') == NULL;
        if (!is_hidden(name, mi_string(symbol, "type"))) {
            const char *expression = is_plain ? pool_format(pool, "'%s'::%s", path, name)
                                              : pool_format(pool, "'%s'", name);
            array_push(globals, (struct named_value){name, name, expression, .file = path});
        }
    }
}

bool query_globals(struct query_session *session, struct scope scope, named_value_array *globals,
                   struct pool *pool, struct error *error)
{
    if (!query_select(session, scope, error)) {
        return false;
    }
    json_auto_t *results = mi_ask(session->mi, "-symbol-info-variables", NULL, error);
    const json_t *files = json_object_get(json_object_get(results, "symbols"), "debug");
    for (size_t at = 0; at < json_array_size(files); at++) {
        add_globals(json_array_get(files, at), globals, pool);
    }
    return results != NULL;
}

/* In brackets, unless a `.` or a `[` after it would apply to all of it anyway. */
static const char *as_operand(const char *expression, struct pool *pool)
{
    for (const char *at = expression; *at != '\0'; at++) {
        if (at[0] == '-' && at[1] == '>') {
            at++;
        } else if (strchr(word_letters, *at) == NULL && strchr(".[]:$", *at) == NULL) {
            return pool_format(pool, "(%s)", expression);
        }
    }
    return expression;
}

/* gdb spells a pointer by its address, and puts `@ADDRESS: ` before what a reference refers to. */
static const char *past_reference(const char *value)
{
    const char *colon = value[0] == '@' ? strstr(value, ": ") : NULL;
    return colon == NULL ? value : colon + strlen(": ");
}

static bool is_pointer(const char *value)
{
    return strncmp(past_reference(value), "0x", strlen("0x")) == 0;
}

struct part_search {
    struct query_session *session;
    const struct named_value *whole;
    bool is_pointer, is_in_frame;
    named_value_array *parts;
    struct pool *pool;
    size_t count;
};

static const char *spell_part(const struct part_search *search, const char *whole, const char *name)
{
    struct pool *pool = search->pool;
    const char *operand = as_operand(whole, pool);
    return isdigit((unsigned char)name[0]) ? pool_format(pool, "%s[%s]", operand, name)
           : name[0] == '*'
               ? pool_format(pool, "*%s", operand)
               : pool_format(pool, "%s%s%s", operand, search->is_pointer ? "->" : ".", name);
}

/* A section such as `private`, a base class or an unnamed member. */
static bool is_wrapper(const json_t *child)
{
    const char *name = mi_string(child, "exp");
    const char *type = mi_string(child, "type");
    return type[0] == '\0' || strcmp(name, type) == 0 || name[0] == '<';
}

static void add_children(struct part_search *search, const json_t *parent)
{
    json_auto_t *results = mi_ask(search->session->mi, "-var-list-children",
                                  mi_string(parent, "name"), &error_ignored);
    const json_t *children = json_object_get(results, "children");
    for (size_t at = 0; at < json_array_size(children); at++) {
        const json_t *child = json_array_get(children, at);
        const char *name = mi_string(child, "exp");
        if (is_wrapper(child)) {
            add_children(search, child);
        } else if (strncmp(name, "_vptr", strlen("_vptr")) != 0 &&
                   search->count++ < QUERY_PARTS_MAX) {
            array_push(search->parts,
                       (struct named_value){name[0] == '*' ? "*" : pool_string(search->pool, name),
                                            spell_part(search, search->whole->label, name),
                                            spell_part(search, search->whole->expression, name),
                                            .is_in_frame = search->is_in_frame});
        }
    }
}

/* gdb would make an object for each item of an array, of which there may be millions. */
static size_t add_items(struct part_search *search, size_t count)
{
    for (size_t at = 0; at < count && at < QUERY_PARTS_MAX; at++) {
        const char *index = pool_format(search->pool, "%zu", at);
        array_push(search->parts,
                   (struct named_value){pool_format(search->pool, "[%zu]", at),
                                        spell_part(search, search->whole->label, index),
                                        spell_part(search, search->whole->expression, index),
                                        .is_in_frame = search->is_in_frame});
    }
    return count;
}

/* gdb's own description of a value, which lasts until forget_variable. NULL on failure. */
static json_t *describe_variable(struct query_session *session, struct scope scope,
                                 const char *expression)
{
    return query_check_expression(expression, &error_ignored) &&
                   query_select(session, scope, &error_ignored)
               ? mi_ask(session->mi, "-var-create described *", expression, &error_ignored)
               : NULL;
}

static void forget_variable(struct query_session *session, const json_t *variable)
{
    if (variable != NULL) {
        mi_tell(session->mi, "-var-delete described", NULL, &error_ignored);
    }
}

size_t query_parts(struct query_session *session, struct scope scope,
                   const struct named_value *whole, named_value_array *parts, struct pool *pool)
{
    json_auto_t *variable = describe_variable(session, scope, whole->expression);
    const char *value = mi_string(variable, "value");
    const bool is_reference = strchr(mi_string(variable, "type"), '&') != NULL;
    struct part_search search = {session,
                                 whole,
                                 is_pointer(value),
                                 whole->is_in_frame && !is_pointer(value) && !is_reference,
                                 parts,
                                 pool,
                                 0};
    if (value[0] == '[') {
        search.count = add_items(&search, mi_number(variable, "numchild"));
    } else if (variable != NULL) {
        add_children(&search, variable);
    }
    forget_variable(session, variable);
    return search.count;
}

static bool points_to_object(const char *value)
{
    return is_pointer(value) && strcmp(value, "0x0") != 0 && strchr(value, '"') == NULL;
}

const char *query_summary(struct query_session *session, struct scope scope, const char *expression,
                          struct pool *pool, struct error *error)
{
    const char *value = query_value(session, scope, expression, pool, error);
    const char *target = value == NULL || !points_to_object(value)
                             ? NULL
                             : query_value(session, scope, pool_format(pool, "*(%s)", expression),
                                           pool, &error_ignored);
    /* A function is named by its pointer already, and a handle's type is opaque. */
    const bool is_telling = target != NULL && target[0] != '<' && strstr(target, "} 0x") == NULL;
    return is_telling ? pool_format(pool, "%s -> %s", value, target) : value;
}

bool query_has_parts(struct query_session *session, struct scope scope, const char *expression,
                     const char *summary)
{
    const bool is_plain =
        isdigit((unsigned char)summary[summary[0] == '-']) && !points_to_object(summary);
    if (is_plain && strstr(summary, " -> ") == NULL) {
        return false;
    }
    json_auto_t *variable = describe_variable(session, scope, expression);
    forget_variable(session, variable);
    return mi_number(variable, "numchild") > 0;
}

/* Has a variable of gdb's hold a pointer, and returns whether `anchored` then names the object. */
static bool try_anchor(struct query_session *session, struct scope scope, const char *assignment,
                       const char *anchored, const struct extent *object)
{
    SCOPED(pool_free) struct pool pool = {0};
    struct extent found;
    return query_value(session, scope, assignment, &pool, &error_ignored) != NULL &&
           query_locate(session, scope, anchored, &found) && found.address == object->address &&
           found.size == object->size;
}

const char *query_anchor(struct query_session *session, struct scope scope, const char *expression,
                         size_t slot, struct pool *pool)
{
    struct extent object;
    if (!query_locate(session, scope, expression, &object)) {
        return NULL;
    }
    const char *anchor = pool_format(pool, QUERY_ANCHOR "%zu", slot);
    const char *plain = pool_format(pool, "*%s", anchor);
    /* A pointer to a bit-field is one to its whole word, so a field is anchored by its struct. */
    int start = (int)strlen(expression);
    while (start > 0 && strchr(word_letters, expression[start - 1]) != NULL) {
        start--;
    }
    const bool has_arrow = start > 2 && strncmp(expression + start - 2, "->", 2) == 0;
    if (has_arrow || (start > 1 && expression[start - 1] == '.')) {
        const char *field = pool_format(pool, "%s->%s", anchor, expression + start);
        const char *assignment = pool_format(pool, "%s = &%s(%.*s)", anchor, has_arrow ? "*" : "",
                                             start - 1 - has_arrow, expression);
        if (try_anchor(session, scope, assignment, field, &object)) {
            return field;
        }
    }
    return try_anchor(session, scope, pool_format(pool, "%s = &(%s)", anchor, expression), plain,
                      &object)
               ? plain
               : NULL;
}
