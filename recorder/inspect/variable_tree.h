/* A frame's variables and the globals, as the rows of a tree. What has been opened stays open from
 * one moment to the next. Listing the rows is quick, and their values are read only when wanted. */
#pragma once

#include "engine/base/map.h"
#include "recorder/inspect/query_variables.h"

enum variable_row_kind {
    ROW_VALUE,
    ROW_FILE, /* its globals are its parts */
    ROW_REST, /* says how many parts are not listed */
};

struct variable_row {
    enum variable_row_kind kind;
    int depth;
    struct named_value named;
    uint64_t key; /* the same at every moment */
    bool has_parts, is_open;
    const char *value; /* NULL until it is read; where it has none, the reason in angle brackets */
    const char *was;   /* before this tick; NULL if it was the same, or is new */
    bool is_new;       /* a local that was not there before this tick */
};

/* A zeroed one is empty. */
struct variable_tree {
    ARRAY(struct variable_row) rows;
    bool has_asked; /* as its first row */
    struct scope scope;
    struct pool pool;
    struct map toggled; /* by key, the rows that were opened or closed */

    named_value_array globals;
    struct pool globals_pool;
    uint64_t modules_loaded, space; /* when those were listed, and for which */
};

/* Replaces the rows: `asked` unless that is NULL or has a name that the scope lacks, the scope's
 * locals, and each file's globals. Only the file `open_path` starts open. */
bool variable_tree_list(struct variable_tree *tree, struct query_session *session,
                        struct scope scope, const struct named_value *asked, const char *open_path,
                        struct error *error);
/* Reads those rows of a range that are unread. Returns whether there were any. */
bool variable_tree_read(struct variable_tree *tree, struct query_session *session, size_t first,
                        size_t count);
/* It shows once the rows are listed again. */
void variable_tree_set_open(struct variable_tree *tree, const struct variable_row *row,
                            bool is_open);
void variable_tree_free(struct variable_tree *tree);
