#include "formats/cluster/cluster.h"

#include "engine/base/duration.h"
#include "engine/history/history.h"
#include "engine/protocol/cluster.h"
#include "formats/yaml/value.h"

#include <inttypes.h>
#include <string.h>

enum {
    NAME_BYTES_MAX = 60, /* a host's name has 63, with the number of a count */
    OUTPUT_BYTES_MAX = 1024,
    FAULTS_MAX = 1000000,
};

/* Far from where the sum of a few would overflow. */
#define TIME_MAX BT_SECONDS(INT64_C(365) * 24 * 60 * 60)

struct reader {
    const struct yaml_tree *tree;
    word_array *arguments;
    struct pool *pool;
    struct error *error;
    word_array names;
    size_t bytes;
};

PRINTF_LIKE(3, 4) static void add(struct reader *reader, const char *key, const char *format, ...)
{
    struct text argument = {0};
    text_format(&argument, "%s=", key);
    APPEND_ARGUMENTS(&argument, format);
    reader->bytes += argument.size + sizeof(char *);
    array_push(reader->arguments, pool_take(reader->pool, &argument));
}

static bool is_given(const struct yaml_node *node)
{
    return node != NULL && node->kind != YAML_NULL;
}

static bool check_size(struct reader *reader, const struct yaml_node *node)
{
    return reader->bytes <= CLUSTER_BYTES_MAX ||
           yaml_fail(reader->tree, node, reader->error,
                     "the commands, variables and names of files come to over %d bytes",
                     CLUSTER_BYTES_MAX);
}

/* Adds a scalar's text after `prefix`. */
static bool add_text(struct reader *reader, enum cluster_key key, const char *prefix,
                     const struct yaml_node *node, const char *what)
{
    if (!yaml_expect(reader->tree, node, what, YAML_SCALAR, reader->error)) {
        return false;
    }
    add(reader, cluster_key_words[key], "%s%s", prefix, node->text);
    return check_size(reader, node);
}

static bool parse_time(struct reader *reader, const struct yaml_node *node, const char *what,
                       const char *text, int64_t least, int64_t *time)
{
    return ((strcmp(text, "0") == 0 ? (*time = 0, true) : duration_parse(text, time)) &&
            *time >= least && *time <= TIME_MAX) ||
           yaml_fail(reader->tree, node, reader->error,
                     "%s must be a time %s, such as 250ms or 20s, and at most a year; not '%s'",
                     what, least > 0 ? "above 0" : "with its unit", text);
}

static bool add_time(struct reader *reader, const char *key, const struct yaml_node *node,
                     const char *what)
{
    int64_t time = 0;
    if (!is_given(node)) {
        return true;
    }
    if (!yaml_expect(reader->tree, node, what, YAML_SCALAR, reader->error) ||
        !parse_time(reader, node, what, node->text, 1, &time)) {
        return false;
    }
    add(reader, key, "%" PRId64, time);
    return true;
}

static bool add_number(struct reader *reader, const char *key, const struct yaml_node *node,
                       uint64_t least, uint64_t most)
{
    uint64_t number = 0;
    if (!is_given(node)) {
        return true;
    }
    if (!yaml_number(reader->tree, node, key, least, most, &number, reader->error)) {
        return false;
    }
    add(reader, key, "%" PRIu64, number);
    return true;
}

static bool read_command(struct reader *reader, const struct yaml_node *member,
                         const struct yaml_node *run)
{
    if (!is_given(run) || (run->kind == YAML_SCALAR ? run->text[strspn(run->text, " \t\n")] == '\0'
                                                    : run->count == 0)) {
        return yaml_fail(reader->tree, run != NULL ? run : member, reader->error,
                         "'run' must give a line for sh, or a list of words");
    }
    if (run->kind != YAML_LIST) {
        return add_text(reader, CLUSTER_RUN, "", run, "run");
    }
    for (size_t at = 0; at < run->count; at++) {
        if (!add_text(reader, CLUSTER_WORD, "", &run->items[at], "a word of run")) {
            return false;
        }
    }
    return true;
}

static bool read_ready(struct reader *reader, const struct yaml_node *ready)
{
    static const char *const keys[] = {"port", "output", "says", "within"};
    const struct yaml_node *values[ARRAY_LENGTH(keys)] = {0};
    bool says = false;
    if (ready != NULL && ready->kind == YAML_SCALAR) {
        return yaml_fail(reader->tree, ready, reader->error,
                         "ready must say what to wait for, as in {port: 8000} or {output: TEXT}");
    }
    if (!yaml_fields(reader->tree, ready, "ready", keys, ARRAY_LENGTH(keys), values,
                     reader->error) ||
        !add_number(reader, cluster_key_words[CLUSTER_PORT], values[0], 1, UINT16_MAX) ||
        (values[1] != NULL && !add_text(reader, CLUSTER_OUTPUT, "", values[1], "output")) ||
        !yaml_truth(reader->tree, values[2], "says", &says, reader->error)) {
        return false;
    }
    if (values[1] != NULL &&
        (values[1]->text[0] == '\0' || strlen(values[1]->text) > OUTPUT_BYTES_MAX)) {
        return yaml_fail(reader->tree, values[1], reader->error, "output must have 1 to %d bytes",
                         OUTPUT_BYTES_MAX);
    }
    if (says) {
        add(reader, cluster_key_words[CLUSTER_SAYS_READY], "1");
    }
    return add_time(reader, cluster_key_words[CLUSTER_WITHIN], values[3], "within");
}

static bool read_environment(struct reader *reader, const struct yaml_node *env)
{
    if (!yaml_expect(reader->tree, env, "env", YAML_MAPPING, reader->error)) {
        return false;
    }
    for (size_t at = 0; env != NULL && at < env->count; at++) {
        const char *name = yaml_key(env, at)->text;
        if (name[0] == '\0' || strchr(name, '=') != NULL) {
            return yaml_fail(reader->tree, yaml_key(env, at), reader->error,
                             "'%s' cannot name a variable", name);
        }
        if (!add_text(reader, CLUSTER_VARIABLE, pool_format(reader->pool, "%s=", name),
                      yaml_value(env, at), name)) {
            return false;
        }
    }
    return true;
}

static bool read_files(struct reader *reader, const struct yaml_node *files)
{
    if (!yaml_expect(reader->tree, files, "files", YAML_MAPPING, reader->error)) {
        return false;
    }
    for (size_t at = 0; files != NULL && at < files->count; at++) {
        if (!add_text(reader, CLUSTER_FILE, "", yaml_key(files, at), "a name of a file") ||
            !add_text(reader, CLUSTER_FILE, "", yaml_value(files, at), yaml_key(files, at)->text)) {
            return false;
        }
    }
    return true;
}

static bool claim_name(struct reader *reader, const struct yaml_node *place, const char *name)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const struct yaml_tree *tree = reader->tree;
    if (name[strspn(name, letters)] != '\0' || strlen(name) > NAME_BYTES_MAX ||
        strspn(name, "0123456789_-") > 0 || name[0] == '\0') {
        return yaml_fail(tree, place, reader->error,
                         "'%s' cannot name a host: begin with a letter, and use up to %d letters, "
                         "digits, - and _",
                         name, NAME_BYTES_MAX);
    }
    /* Names of hosts know no case. */
    bool is_taken = strcasecmp(name, "test") == 0 || strcasecmp(name, "localhost") == 0;
    ARRAY_EACH (other, &reader->names) {
        is_taken = is_taken || strcasecmp(*other, name) == 0;
    }
    array_push(&reader->names, name);
    return is_taken ? yaml_fail(tree, place, reader->error, "the name '%s' is taken", name)
                    : reader->names.count <= CLUSTER_MEMBERS_MAX ||
                          yaml_fail(tree, place, reader->error,
                                    "a cluster has at most %d nodes, clients included",
                                    CLUSTER_MEMBERS_MAX);
}

/* `key` has its name. */
static bool read_member(struct reader *reader, enum role role, const struct yaml_node *key,
                        const struct yaml_node *member)
{
    enum {
        RUN,
        COUNT,
        ENV,
        FILES,
        PREEMPT,
        READY,
        KEY_COUNT
    };
    static const char *const keys[KEY_COUNT] = {"run", "count", "env", "files", "preempt", "ready"};
    const struct yaml_node *values[KEY_COUNT] = {0};
    uint64_t count = 1;
    bool is_preempted = false;
    /* A client is never waited for to be ready. */
    if (!yaml_fields(reader->tree, member, key->text, keys, role == ROLE_NODE ? KEY_COUNT : READY,
                     values, reader->error) ||
        !yaml_truth(reader->tree, values[PREEMPT], "preempt", &is_preempted, reader->error) ||
        !yaml_number(reader->tree, values[COUNT], "count", 1, CLUSTER_MEMBERS_MAX, &count,
                     reader->error)) {
        return false;
    }
    for (uint64_t index = 1; index <= count; index++) {
        const char *name = values[COUNT] == NULL
                               ? key->text
                               : pool_format(reader->pool, "%s%" PRIu64, key->text, index);
        if (!claim_name(reader, key, name)) {
            return false;
        }
        add(reader, role_words[role], "%s", name);
        add(reader, cluster_key_words[CLUSTER_LINE], "%" PRIu32,
            (values[RUN] != NULL ? values[RUN] : key)->line);
        add(reader, cluster_key_words[CLUSTER_VARIABLE], "NODE=%s", name);
        add(reader, cluster_key_words[CLUSTER_VARIABLE], "NODE_INDEX=%" PRIu64, index);
        if (is_preempted) {
            add(reader, cluster_key_words[CLUSTER_PREEMPT], "1");
        }
        if (!read_command(reader, key, values[RUN]) || !read_environment(reader, values[ENV]) ||
            !read_files(reader, values[FILES]) || !read_ready(reader, values[READY])) {
            return false;
        }
    }
    return true;
}

static bool read_members(struct reader *reader, enum role role, const char *what,
                         const struct yaml_node *members)
{
    const struct yaml_node *root = &reader->tree->root;
    if (!yaml_expect(reader->tree, members, what, YAML_MAPPING, reader->error)) {
        return false;
    }
    if (!is_given(members) || members->count == 0) {
        return yaml_fail(
            reader->tree, members != NULL ? members : root, reader->error,
            "a cluster needs '%s', with a name and a command: %s: {NAME: {run: COMMAND}}", what,
            what);
    }
    for (size_t at = 0; at < members->count; at++) {
        const struct yaml_node *key = yaml_key(members, at);
        if (strcmp(key->text, "run") == 0 && yaml_value(members, at)->kind != YAML_MAPPING) {
            return yaml_fail(reader->tree, key, reader->error,
                             "each entry of '%s' needs a name: %s: {NAME: {run: COMMAND}}", what,
                             what);
        }
        if (!read_member(reader, role, key, yaml_value(members, at))) {
            return false;
        }
    }
    return true;
}

/* One that the file gives no name. */
static bool read_lone_member(struct reader *reader, enum role role, const struct yaml_node *member)
{
    return !is_given(member) ||
           read_member(reader, role,
                       &(struct yaml_node){YAML_SCALAR, member->line, member->column,
                                           .text = role_words[role]},
                       member);
}

static bool read_network(struct reader *reader, const struct yaml_node *network)
{
    static const char *const keys[] = {"latency"};
    const struct yaml_node *latency = NULL;
    if (!yaml_fields(reader->tree, network, "network", keys, 1, &latency, reader->error) ||
        !yaml_expect(reader->tree, latency, "latency", YAML_SCALAR, reader->error)) {
        return false;
    }
    const char *text = latency == NULL ? "100us..500us" : latency->text;
    const char *dots = strstr(text, "..");
    size_t size = dots == NULL ? strlen(text) : (size_t)(dots - text);
    while (size > 0 && text[size - 1] == ' ') {
        size--;
    }
    int64_t least = 0;
    int64_t most = 0;
    if (!parse_time(reader, latency, "latency", pool_copy(reader->pool, text, size), 0, &least) ||
        !parse_time(reader, latency, "latency",
                    dots == NULL ? text : dots + 2 + strspn(dots + 2, " "), 0, &most)) {
        return false;
    }
    add(reader, cluster_key_words[CLUSTER_LATENCY_MIN], "%" PRId64, least);
    add(reader, cluster_key_words[CLUSTER_LATENCY_MAX], "%" PRId64, most);
    return least <= most || yaml_fail(reader->tree, latency, reader->error,
                                      "latency must go from the least to the most, as in 1ms..5ms");
}

static bool read_disk(struct reader *reader, const struct yaml_node *disk)
{
    static const char *const words[] = {[BT_DISK_POSIX] = "posix", [BT_DISK_EXT4] = "ext4"};
    size_t kind = BT_DISK_EXT4;
    if (!yaml_word(reader->tree, disk, "disk", words, ARRAY_LENGTH(words), &kind, reader->error)) {
        return false;
    }
    add(reader, cluster_key_words[CLUSTER_DISK], "%zu", kind);
    return true;
}

static bool read_faults(struct reader *reader, const struct yaml_node *faults)
{
    const char *keys[FAULT_KEY_COUNT];
    const struct yaml_node *values[FAULT_KEY_COUNT] = {0};
    for (size_t at = 0; at < FAULT_KEY_COUNT; at++) {
        keys[at] = fault_keys[at].word;
    }
    if (!yaml_fields(reader->tree, faults, "faults", keys, FAULT_KEY_COUNT, values,
                     reader->error)) {
        return false;
    }
    if (is_given(faults)) {
        add(reader, cluster_key_words[CLUSTER_FAULTS_LINE], "%" PRIu32, faults->line);
    }
    for (size_t at = 0; at < FAULT_KEY_COUNT; at++) {
        if (!(fault_keys[at].is_time ? add_time(reader, keys[at], values[at], keys[at])
                                     : add_number(reader, keys[at], values[at], 0, FAULTS_MAX))) {
            return false;
        }
    }
    return true;
}

static bool read_history(struct reader *reader, const struct yaml_node *history)
{
    size_t model = 0;
    if (history == NULL) {
        return true;
    }
    if (!yaml_word(reader->tree, history, "history", history_model_words,
                   ARRAY_LENGTH(history_model_words), &model, reader->error)) {
        return false;
    }
    add(reader, cluster_key_words[CLUSTER_HISTORY], "%s", history_model_words[model]);
    add(reader, cluster_key_words[CLUSTER_HISTORY_LINE], "%" PRIu32, history->line);
    return true;
}

bool cluster_is_in(const struct yaml_tree *tree)
{
    return yaml_find(&tree->root, "cluster") != NULL || yaml_find(&tree->root, "nodes") != NULL;
}

static bool read_version(struct reader *reader, const struct yaml_node *node)
{
    uint64_t version = 0;
    if (node == NULL) {
        return yaml_fail(reader->tree, &reader->tree->root, reader->error,
                         "a cluster's file must have 'cluster: %d'", CLUSTER_VERSION);
    }
    return yaml_number(reader->tree, node, "cluster", 1, UINT64_MAX, &version, reader->error) &&
           (version <= CLUSTER_VERSION ||
            yaml_fail(reader->tree, node, reader->error,
                      "this backtick reads clusters up to format %d; a later one is needed",
                      CLUSTER_VERSION));
}

bool cluster_read(const struct yaml_tree *tree, const char *source, word_array *arguments,
                  struct pool *pool, struct error *error)
{
    enum {
        VERSION,
        NODES,
        SETUP,
        WORKLOAD,
        CHECK,
        NETWORK,
        DISK,
        FAULTS,
        HISTORY,
        KEY_COUNT
    };
    static const char *const keys[KEY_COUNT] = {"cluster", "nodes", "setup",  "workload", "check",
                                                "network", "disk",  "faults", "history"};
    const struct yaml_node *values[KEY_COUNT] = {0};
    struct reader reader = {tree, arguments, pool, .error = error};
    add(&reader, cluster_key_words[CLUSTER_SOURCE], "%s", source);
    /* A later format may have other keys. */
    const struct yaml_node *version = yaml_find(&tree->root, keys[VERSION]);
    const bool is_read =
        (version == NULL || read_version(&reader, version)) &&
        yaml_fields(tree, &tree->root, "a cluster", keys, KEY_COUNT, values, error) &&
        read_version(&reader, version) && read_network(&reader, values[NETWORK]) &&
        read_disk(&reader, values[DISK]) && read_faults(&reader, values[FAULTS]) &&
        read_history(&reader, values[HISTORY]) &&
        read_members(&reader, ROLE_NODE, keys[NODES], values[NODES]) &&
        read_lone_member(&reader, ROLE_SETUP, values[SETUP]) &&
        read_members(&reader, ROLE_WORKLOAD, keys[WORKLOAD], values[WORKLOAD]) &&
        read_lone_member(&reader, ROLE_CHECK, values[CHECK]);
    array_free(&reader.names);
    return is_read;
}
