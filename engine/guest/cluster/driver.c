/* The test behind `backtick run CLUSTER.yaml`. It uses only backtick.h, and gives the lines of that
 * file as the sites of its calls. */
#include "engine/include/backtick.h"
#include "engine/protocol/cluster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A client that waits on a node which is down would otherwise wait until the limit of ticks. */
#define STANDARD_UNTIL BT_SECONDS(60)

/* It ends at a NULL. */
struct strings {
    const char **items;
    size_t count;
};

struct member {
    enum role role;
    const char *name;
    bt_site site;
    bt_exec_settings settings;
    struct strings words, variables, files;
};

static struct {
    const char *source;
    struct member *members;
    bt_node **nodes; /* of each member, once it has been started */
    size_t member_count;
    bt_link_settings network;
    bt_disk_kind disk;
    const char *history; /* its model, or NULL */
    bt_site history_site;
    bt_fault_offer faults;
    bt_site faults_site; /* NULL if there are none */
} cluster = {.faults.until = STANDARD_UNTIL};

static void add_string(struct strings *strings, const char *string)
{
    strings->items = realloc(strings->items, (strings->count + 2) * sizeof *strings->items);
    strings->items[strings->count++] = string;
    strings->items[strings->count] = NULL;
}

static bt_site site_at(const char *line)
{
    char *site = NULL;
    return asprintf(&site, "%s:%s", cluster.source, line) < 0 ? NULL : site;
}

/* The value, if the argument has this key; otherwise NULL. */
static const char *value_of(const char *argument, const char *key)
{
    const size_t size = strlen(key);
    return strncmp(argument, key, size) == 0 && argument[size] == '=' ? argument + size + 1 : NULL;
}

static void take(enum cluster_key key, const char *value, struct member *member)
{
    const long long number = strtoll(value, NULL, 10);
    switch (key) {
    case CLUSTER_SOURCE:
        cluster.source = value;
        break;
    case CLUSTER_LATENCY_MIN:
        cluster.network.latency_min = number;
        break;
    case CLUSTER_LATENCY_MAX:
        cluster.network.latency_max = number;
        break;
    case CLUSTER_DISK:
        cluster.disk = (bt_disk_kind)number;
        break;
    case CLUSTER_FAULTS_LINE:
        cluster.faults_site = site_at(value);
        break;
    case CLUSTER_HISTORY:
        cluster.history = value;
        break;
    case CLUSTER_HISTORY_LINE:
        cluster.history_site = site_at(value);
        break;
    case CLUSTER_LINE:
        member->site = site_at(value);
        break;
    case CLUSTER_RUN:
        member->settings.run = value;
        break;
    case CLUSTER_WORD:
        add_string(&member->words, value);
        break;
    case CLUSTER_VARIABLE:
        add_string(&member->variables, value);
        break;
    case CLUSTER_FILE:
        add_string(&member->files, value);
        break;
    case CLUSTER_PREEMPT:
        member->settings.is_preempted = number != 0;
        break;
    case CLUSTER_PORT:
        member->settings.ready_port = (int)number;
        break;
    case CLUSTER_OUTPUT:
        member->settings.ready_output = value;
        break;
    case CLUSTER_SAYS_READY:
        member->settings.says_ready = number != 0;
        break;
    case CLUSTER_WITHIN:
        member->settings.ready_within = number;
        break;
    case CLUSTER_KEY_COUNT:
        break;
    }
}

static void begin_member(enum role role, const char *name)
{
    struct member *member = &cluster.members[cluster.member_count++];
    *member = (struct member){role, name, .settings.is_client = role != ROLE_NODE};
    for (char **variable = environ; *variable != NULL; variable++) {
        add_string(&member->variables, *variable);
    }
}

static void set_fault(const struct fault_key *key, const char *value)
{
    const bt_time time = strtoll(value, NULL, 10);
    const int count = (int)time;
    memcpy((char *)&cluster.faults + key->offset, key->is_time ? (const void *)&time : &count,
           key->is_time ? sizeof time : sizeof count);
}

static bool read_argument(const char *argument)
{
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (value_of(argument, role_words[role]) != NULL) {
            begin_member(role, value_of(argument, role_words[role]));
            return true;
        }
    }
    for (enum cluster_key key = 0; key < CLUSTER_KEY_COUNT; key++) {
        if (value_of(argument, cluster_key_words[key]) != NULL) {
            take(key, value_of(argument, cluster_key_words[key]),
                 &cluster.members[cluster.member_count - (cluster.member_count > 0)]);
            return true;
        }
    }
    for (size_t at = 0; at < FAULT_KEY_COUNT; at++) {
        if (value_of(argument, fault_keys[at].word) != NULL) {
            set_fault(&fault_keys[at], value_of(argument, fault_keys[at].word));
            return true;
        }
    }
    return false;
}

static bt_node *start(const struct member *member, bool is_preloaded)
{
    bt_exec_settings settings = member->settings;
    settings.argv = member->words.items;
    settings.environment = member->variables.items;
    settings.files = member->files.items;
    settings.is_preloaded = is_preloaded;
    return bt_node_exec_at(member->site, member->name, &settings);
}

static void start_all(enum role role, bt_node **nodes)
{
    for (size_t at = 0; at < cluster.member_count; at++) {
        if (cluster.members[at].role == role) {
            nodes[at] = start(&cluster.members[at], false);
        }
    }
}

/* The boot's schedule is plain, so those whose threads are to be searched start after it. */
static void start_workloads(bool is_in_boot)
{
    for (size_t at = 0; at < cluster.member_count; at++) {
        const struct member *member = &cluster.members[at];
        if (member->role == ROLE_WORKLOAD && member->settings.is_preempted != is_in_boot) {
            cluster.nodes[at] = start(member, is_in_boot);
        }
    }
}

/* Until nodes are ready, or until clients have ended. */
static void await_all(enum role role, bt_node *const *nodes)
{
    for (size_t at = 0; at < cluster.member_count; at++) {
        if (cluster.members[at].role == role) {
            bt_node_await_at(cluster.members[at].site, nodes[at]);
        }
    }
}

static void boot_cluster(void)
{
    bt_node **nodes = cluster.nodes;
    bt_network_at(cluster.members[0].site, cluster.network);
    bt_disk_at(cluster.members[0].site, cluster.disk);
    if (cluster.history != NULL) {
        bt_history_at(cluster.history_site, cluster.history);
    }
    start_all(ROLE_NODE, nodes);
    await_all(ROLE_NODE, nodes);
    start_all(ROLE_SETUP, nodes);
    await_all(ROLE_SETUP, nodes);
    start_workloads(true);
    for (size_t at = 0; at < cluster.member_count; at++) {
        if (cluster.members[at].role == ROLE_WORKLOAD && nodes[at] != NULL) {
            bt_node_await_at(cluster.members[at].site, nodes[at]);
        }
    }
}

static void run_cluster(void)
{
    bt_node **nodes = cluster.nodes;
    start_workloads(false);
    if (cluster.faults_site != NULL) {
        bt_fault_offer offer = cluster.faults;
        offer.until += bt_now_at(cluster.faults_site);
        bt_offer_faults_at(cluster.faults_site, offer);
    }
    await_all(ROLE_WORKLOAD, nodes);
    bt_end_faults_at(cluster.faults_site);

    await_all(ROLE_NODE, nodes);
    start_all(ROLE_CHECK, nodes);
    await_all(ROLE_CHECK, nodes);
}

/* The test has the name of the file, less its extension. */
static const char *test_name(void)
{
    const char *name = basename(cluster.source);
    const char *dot = strrchr(name, '.');
    return dot == NULL || dot == name ? name : strndup(name, (size_t)(dot - name));
}

/* glibc gives a constructor the program's arguments. */
__attribute__((constructor)) static void declare(int count, char **arguments)
{
    cluster.members = calloc((size_t)count, sizeof *cluster.members);
    cluster.nodes = calloc((size_t)count, sizeof(bt_node *));
    for (int at = 1; at < count; at++) {
        if (!read_argument(arguments[at]) || cluster.source == NULL) {
            fprintf(stderr, "this backtick does not know the cluster's setting %s\n",
                    arguments[at]);
            exit(EXIT_FAILURE);
        }
    }
    if (cluster.member_count == 0) {
        fputs("this is a part of backtick; try `backtick run CLUSTER.yaml`\n", stderr);
        exit(EXIT_FAILURE);
    }
    /* No cluster is small enough for an exhaustive search. */
    static const struct bt_option option = {.mode = BT_FUZZ, .boot = boot_cluster};
    static struct bt_declaration test = {BT_DECLARES_TEST, .unit = "", .body = run_cluster,
                                         .options = &option, .option_count = 1};
    test.name = test_name();
    test.site = cluster.members[0].site;
    bt_declare(&test);
}
