/* How the supervisor describes a cluster to its driver (guest/cluster), which is an ordinary test
 * program. Each of its arguments is KEY=VALUE. Traces store them, so a key keeps its meaning.
 *
 * A role's key, such as `node=primary`, begins a member, and the keys of members then apply to it.
 * Times are in nanoseconds. */
#pragma once

#include "engine/include/backtick.h"

#include <stdbool.h>
#include <stddef.h>

/* Under the folder that also holds lib/libbacktick.a. */
#define CLUSTER_DRIVER "lib/backtick/cluster"

/* In the order in which they start. */
enum role {
    ROLE_NODE,
    ROLE_SETUP,
    ROLE_WORKLOAD,
    ROLE_CHECK,
    ROLE_COUNT
};
static const char *const role_words[ROLE_COUNT] = {"node", "setup", "workload", "check"};

/* clang-format off */
#define CLUSTER_KEYS(X) \
    X(SOURCE, "source")           /* the file's absolute path; it comes first */ \
    X(LATENCY_MIN, "latency_min") \
    X(LATENCY_MAX, "latency_max") \
    X(DISK, "disk")               /* a bt_disk_kind */ \
    X(FAULTS_LINE, "faults_line") \
    X(HISTORY, "history")         /* its model */ \
    X(HISTORY_LINE, "history_line") \
    /* Of members. */ \
    X(LINE, "line") \
    X(RUN, "run")                 /* a line for sh */ \
    X(WORD, "word")               /* the next of a command that needs no shell */ \
    X(VARIABLE, "variable") \
    X(FILE, "file")               /* a name on its disk, and then the file to put there */ \
    X(PREEMPT, "preempt") \
    X(PORT, "port") \
    X(OUTPUT, "output") \
    X(SAYS_READY, "says_ready") \
    X(WITHIN, "within")
/* clang-format on */

#define CLUSTER_KEY_CONSTANT(constant, word) CLUSTER_##constant,
#define CLUSTER_KEY_WORD(constant, word) word,
enum cluster_key {
    CLUSTER_KEYS(CLUSTER_KEY_CONSTANT) CLUSTER_KEY_COUNT
};
static const char *const cluster_key_words[CLUSTER_KEY_COUNT] = {CLUSTER_KEYS(CLUSTER_KEY_WORD)};

/* The keys under `faults:`, which are the driver's too. Each sets a field of a bt_fault_offer. */
#define FAULT_COUNT_KEY(word, field)                                                               \
    {                                                                                              \
        word, offsetof(bt_fault_offer, field), false                                               \
    }
#define FAULT_TIME_KEY(word, field)                                                                \
    {                                                                                              \
        word, offsetof(bt_fault_offer, field), true                                                \
    }
static const struct fault_key {
    const char *word;
    size_t offset;
    bool is_time; /* and otherwise an int */
} fault_keys[] = {
    FAULT_COUNT_KEY("kills", kills),
    FAULT_COUNT_KEY("crashes", crashes),
    FAULT_COUNT_KEY("down_max", down_max),
    FAULT_COUNT_KEY("partitions", partitions),
    FAULT_COUNT_KEY("disk_errors", disk_errors),
    FAULT_COUNT_KEY("one_way_partitions", one_way_partitions),
    FAULT_COUNT_KEY("pauses", pauses),
    FAULT_TIME_KEY("pause_max", pause_max),
    FAULT_COUNT_KEY("skews", skews),
    FAULT_TIME_KEY("skew_max", skew_max),
    FAULT_COUNT_KEY("slow_links", slow_links),
    FAULT_TIME_KEY("slow_max", slow_max),
    FAULT_TIME_KEY("until", until),
};

enum {
    FAULT_KEY_COUNT = sizeof fault_keys / sizeof *fault_keys
};
