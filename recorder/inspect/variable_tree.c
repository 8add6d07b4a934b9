#include "recorder/inspect/variable_tree.h"

#include "engine/base/hash.h"
#include "recorder/inspect/query_state.h"
#include "recorder/support/amount.h"

#include <string.h>

enum {
    CLOSED = 1,
    OPENED,
    /* The lower ones are the caller's. */
    FIRST_ANCHOR_SLOT = 2,
};

void variable_tree_set_open(struct variable_tree *tree, const struct variable_row *row,
                            bool is_open)
{
    map_put(&tree->toggled, row->key, MAP_NUMBER(is_open ? OPENED : CLOSED));
}

static void add_value(struct variable_tree *tree, struct query_session *session,
                      struct named_value named, int depth, uint64_t parent_key)
{
    const uint64_t key = hash_string(named.name, parent_key);
    const size_t index = tree->rows.count;
    array_push(&tree->rows, (struct variable_row){ROW_VALUE, depth, named, .key = key});
    if (map_get(&tree->toggled, key).number != OPENED) {
        return;
    }
    const char *value =
        query_summary(session, tree->scope, named.expression, &tree->pool, &error_ignored);
    if (value == NULL || !query_has_parts(session, tree->scope, named.expression, value)) {
        return;
    }
    tree->rows.items[index].is_open = true;
    SCOPED(array_release) named_value_array parts = {0};
    const size_t count = query_parts(session, tree->scope, &named, &parts, &tree->pool);
    ARRAY_EACH (part, &parts) {
        add_value(tree, session, *part, depth + 1, key);
    }
    if (count > parts.count) {
        const char *name = pool_format(&tree->pool, "and %zu more", count - parts.count);
        array_push(&tree->rows,
                   (struct variable_row){
                       ROW_REST, depth + 1, {.name = name}, hash_string("", key), .value = ""});
    }
}

/* Those of the file `open_path`, or else those of all others. */
static void add_globals(struct variable_tree *tree, struct query_session *session,
                        const char *open_path, bool is_that_file)
{
    const char *file = NULL;
    uint64_t key = 0;
    bool is_open = false;
    ARRAY_EACH (global, &tree->globals) {
        if ((open_path != NULL && strcmp(global->file, open_path) == 0) != is_that_file) {
            continue;
        }
        if (global->file != file) {
            file = global->file;
            key = hash_string(file, ROW_FILE);
            const uint64_t toggled = map_get(&tree->toggled, key).number;
            is_open = toggled == 0 ? is_that_file : toggled == OPENED;
            array_push(&tree->rows,
                       (struct variable_row){
                           ROW_FILE, 0, {.name = file}, key, true, is_open, .value = ""});
        }
        if (is_open) {
            add_value(tree, session, *global, 1, key);
        }
    }
}

static bool list_globals(struct variable_tree *tree, struct query_session *session,
                         struct error *error)
{
    const uint64_t modules_loaded = inspector_pause(session->inspector)->modules_loaded;
    const uint64_t space = query_space(session, tree->scope.task);
    if (modules_loaded == tree->modules_loaded && space == tree->space) {
        return true;
    }
    tree->globals.count = 0;
    pool_free(&tree->globals_pool);
    const bool is_listed =
        query_globals(session, tree->scope, &tree->globals, &tree->globals_pool, error);
    tree->space = space;
    tree->modules_loaded = is_listed ? modules_loaded : 0;
    return is_listed;
}

bool variable_tree_list(struct variable_tree *tree, struct query_session *session,
                        struct scope scope, const struct named_value *asked, const char *open_path,
                        struct error *error)
{
    tree->rows.count = 0;
    pool_free(&tree->pool);
    tree->scope = scope;
    SCOPED(array_release) named_value_array locals = {0};
    if (!list_globals(tree, session, error) ||
        !query_locals(session, scope, &locals, &tree->pool, error)) {
        return false;
    }
    tree->has_asked = asked != NULL &&
                      (query_value(session, scope, asked->expression, &tree->pool, error) != NULL ||
                       !query_lacks_name(error));
    if (tree->has_asked) {
        const char *label = pool_string(&tree->pool, asked->label);
        add_value(tree, session,
                  (struct named_value){label, label,
                                       .expression = pool_string(&tree->pool, asked->expression)},
                  0, ROW_REST);
    }
    ARRAY_EACH (local, &locals) {
        add_value(tree, session, *local, 0, ROW_VALUE);
    }
    add_globals(tree, session, open_path, true);
    add_globals(tree, session, open_path, false);
    return true;
}

/* A row whose value has been read, and how to name the same thing before the tick. */
struct comparison {
    struct variable_row *row;
    const char *anchored; /* NULL to name it in its frame */
};
typedef ARRAY(struct comparison) comparison_array;

/* The level that a frame of `now` had in `before`, if it is a call from the same place of the same
 * function; otherwise SIZE_MAX. */
static size_t match_frame(const stack_frame_array *now, size_t level,
                          const stack_frame_array *before)
{
    if (before->count == 0 || level >= now->count || now->count - level > before->count) {
        return SIZE_MAX;
    }
    const size_t match = before->count - (now->count - level);
    for (size_t above = 1; level + above < now->count; above++) {
        if (now->items[level + above].code != before->items[match + above].code) {
            return SIZE_MAX;
        }
    }
    return strcmp(now->items[level].function, before->items[match].function) == 0 ? match
                                                                                  : SIZE_MAX;
}

/* A living task of the process, or 0. */
static uint64_t find_task_in(struct query_session *session, uint64_t space)
{
    const task_facts_array *tasks = inspector_tasks(session->inspector, &error_ignored);
    for (size_t at = 0; tasks != NULL && at < tasks->count; at++) {
        if (tasks->items[at].space == space) {
            return tasks->items[at].task;
        }
    }
    return 0;
}

static void compare_with_tick_start(struct variable_tree *tree, struct query_session *session,
                                    const comparison_array *comparisons)
{
    const uint64_t task = tree->scope.task;
    const uint64_t space = query_space(session, task);
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) stack_frame_array now = {0};
    SCOPED(array_release) stack_frame_array before = {0};
    query_stack(session, task, &now, &pool, &error_ignored);
    SCOPED(excursion_end)
    __attribute__((unused)) struct excursion excursion = excursion_begin(session);
    query_note_move(session);
    if (!travel_move(session->inspector,
                     &(struct position){.ticks = inspector_tick(session->inspector)},
                     &error_ignored)) {
        return;
    }
    if (query_task(session, task) != NULL) {
        query_stack(session, task, &before, &pool, &error_ignored);
    }
    const struct scope frame = {task, match_frame(&now, tree->scope.level, &before)};
    const struct scope process = {before.count > 0 ? task : find_task_in(session, space), 0};
    ARRAY_EACH (comparison, comparisons) {
        struct variable_row *row = comparison->row;
        const bool is_anchored = comparison->anchored != NULL;
        const char *was =
            (is_anchored ? process.task == 0 : frame.level == SIZE_MAX)
                ? NULL
                : query_summary(session, is_anchored ? process : frame,
                                is_anchored ? comparison->anchored : row->named.expression,
                                &tree->pool, &error_ignored);
        row->is_new = was == NULL && row->named.is_in_frame;
        row->was = was != NULL && strcmp(was, row->value) != 0 ? was : NULL;
    }
}

static void read_row(struct variable_tree *tree, struct query_session *session,
                     struct variable_row *row, comparison_array *comparisons)
{
    struct error error;
    const char *expression = row->named.expression;
    row->value = query_summary(session, tree->scope, expression, &tree->pool, &error);
    if (row->value == NULL) {
        row->value = pool_format(&tree->pool, "<%s>", error.message);
        return;
    }
    row->has_parts = row->is_open || query_has_parts(session, tree->scope, expression, row->value);
    /* What a pointer leads to is compared with itself, wherever the pointer led before. */
    const char *anchored = row->named.is_in_frame ? NULL
                           : row->named.file != NULL
                               ? expression
                               : query_anchor(session, tree->scope, expression,
                                              FIRST_ANCHOR_SLOT + comparisons->count, &tree->pool);
    array_push(comparisons, (struct comparison){row, anchored});
}

bool variable_tree_read(struct variable_tree *tree, struct query_session *session, size_t first,
                        size_t count)
{
    SCOPED(array_release) comparison_array comparisons = {0};
    bool has_read = false;
    for (size_t at = first; at < smaller(first + count, tree->rows.count); at++) {
        if (tree->rows.items[at].value == NULL) {
            read_row(tree, session, &tree->rows.items[at], &comparisons);
            has_read = true;
        }
    }
    if (comparisons.count > 0) {
        compare_with_tick_start(tree, session, &comparisons);
    }
    return has_read;
}

void variable_tree_free(struct variable_tree *tree)
{
    array_free(&tree->rows);
    pool_free(&tree->pool);
    map_free(&tree->toggled);
    array_free(&tree->globals);
    pool_free(&tree->globals_pool);
    tree->modules_loaded = 0;
}
