/* Reads a cluster's YAML file into the arguments of its driver (engine/protocol/cluster.h). */
#pragma once

#include "formats/settings/invocation.h"
#include "formats/yaml/tree.h"

enum {
    CLUSTER_VERSION = 1,
    CLUSTER_MEMBERS_MAX = 200,
    CLUSTER_BYTES_MAX = 1 << 20, /* of all the arguments, once counts are multiplied out */
};

/* Whether it says that it is one. */
bool cluster_is_in(const struct yaml_tree *tree);
/* Appends the arguments, whose strings go in the pool. `source` is the file's absolute path. Every
 * error starts with path:line:column. */
bool cluster_read(const struct yaml_tree *tree, const char *source, word_array *arguments,
                  struct pool *pool, struct error *error);
