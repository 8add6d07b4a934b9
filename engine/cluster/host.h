/* A node as a machine in the cluster: it boots, stalls, crashes and boots again. */
#pragma once

#include "engine/core/clock.h"
#include "engine/core/node.h"
#include "engine/protocol/ready.h"

struct host {
    struct ready_link link; /* among the hosts that are up, or those that are down */
    bt_node *node;
    struct name *name;
    void (*boot)(void *);
    void *argument;
    bt_site site;
    uint64_t changes; /* crashes and restarts so far */
    bt_time changed_at;
    bool was_crashed_by_search;
    bool is_isolated; /* on the far side of the search's partition */
    void *memory;
    size_t memory_size;
    struct alarm stall;
    bt_time stalled_until;
    /* The inbox, and the tasks that wait for any label. */
    struct list inbox, receivers;
};

/* Every node but "test", in the order of their starting. */
typedef ARRAY(struct host *) host_array;
extern host_array hosts;

struct host *host_of(bt_node *node);
/* Those that are up or down, as options. "test" is in neither. */
size_t host_count(bool is_down);
struct host *host_at(bool is_down, uint64_t option);

/* The running task may be among those that a crash ends: see task_leave_if_ended. */
void host_crash(struct host *host);
void host_restart(struct host *host);
void host_stall(struct host *host, bt_time duration);
