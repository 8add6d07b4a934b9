#include "tui/invoking.h"

#include "engine/protocol/channel.h"
#include "formats/cluster/cluster.h"
#include "formats/support/file.h"
#include "tui/compiling.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* A name that is not set is passed over, since a build system sets some for only a few tests. */
static void pass_on(const char *name, word_array *environment, struct pool *pool)
{
    const char *value = getenv(name);
    if (value != NULL) {
        environment_set(environment, pool_format(pool, "%s=%s", name, value));
    }
}

static bool read_environment(const struct arguments *arguments, struct invocation *invocation,
                             struct pool *pool, struct error *error)
{
    word_array *environment = &invocation->environment;
    if (invocation->is_exec) {
        environment_add_fixed(environment);
        pass_on("PATH", environment, pool);
    }
    ARRAY_EACH (variable, flag_values(arguments, "env")) {
        const char *name = pool_copy(pool, *variable, strcspn(*variable, "="));
        if (strcmp(name, CHANNEL_VARIABLE) == 0) {
            return error_set(error, "--env: %s is backtick's own", name);
        }
        if (name[0] == '\0') {
            return error_set(error, "--env: '%s' is not of the form NAME=VALUE, nor a NAME",
                             *variable);
        }
        if (strchr(*variable, '=') != NULL) {
            environment_set(environment, *variable);
        } else {
            pass_on(name, environment, pool);
        }
    }
    return true;
}

static bool read_input(const char *path, struct invocation *invocation, struct pool *pool,
                       struct error *error)
{
    char real[PATH_MAX];
    if (!program_check_input(path, error)) {
        return error_prefix(error, "--stdin");
    }
    if (realpath(path, real) == NULL) {
        return error_set(error, "--stdin: %s: %s", path, strerror(errno));
    }
    invocation->input = pool_string(pool, file_path_from(invocation->folder, real));
    return true;
}

bool invoking_read(const struct arguments *arguments, const word_array *words,
                   struct invocation *invocation, struct pool *pool, struct error *error)
{
    *invocation = (struct invocation){.is_exec = words != NULL};
    if (words != NULL) {
        invocation->name = words->items[0];
        for (size_t at = 1; at < words->count; at++) {
            array_push(&invocation->arguments, words->items[at]);
        }
    } else {
        array_append(&invocation->arguments, flag_values(arguments, "arg"));
    }
    const char *input = flag_text(arguments, "stdin");
    if (!read_environment(arguments, invocation, pool, error)) {
        return false;
    }
    /* A bare test program is run wherever the user is. Any other may be given a relative path. */
    if (invocation_is_bare(invocation) && input == NULL) {
        return true;
    }
    char folder[PATH_MAX];
    if (getcwd(folder, sizeof folder) == NULL) {
        return error_set(error, "the current folder: %s", strerror(errno));
    }
    invocation->folder = pool_string(pool, folder);
    return input == NULL || read_input(input, invocation, pool, error);
}

bool invoking_read_cluster(const struct arguments *arguments, const char *path,
                           struct invocation *invocation, struct pool *pool, struct error *error)
{
    SCOPED(yaml_tree_free) struct yaml_tree tree = {0};
    if (!yaml_tree_read(&tree, path, error)) {
        return false;
    }
    if (!cluster_is_in(&tree)) {
        return true;
    }
    if (invocation->arguments.count > 0 || invocation->input != NULL ||
        compiling_has_flags(arguments)) {
        return error_set(error,
                         "%s is a cluster, so there is no use for --arg, --stdin or compiler flags",
                         path);
    }
    /* A link to the file has the folder that it lies in, as a script for sh would. */
    const char *name = basename(path);
    char folder[PATH_MAX];
    if (realpath(pool_format(pool, "%.*s.", (int)(name - path), path), folder) == NULL) {
        return error_set(error, "%s: %s", path, strerror(errno));
    }
    invocation_free(invocation);
    *invocation = (struct invocation){
        .is_exec = true, .is_cluster = true, .name = path, .folder = pool_string(pool, folder)};
    return read_environment(arguments, invocation, pool, error) &&
           cluster_read(&tree,
                        pool_format(pool, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name),
                        &invocation->arguments, pool, error);
}
