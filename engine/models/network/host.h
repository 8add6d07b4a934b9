/* A node as a machine in the cluster: it boots, stalls, crashes and boots again. */
#pragma once

#include "engine/core/clock.h"
#include "engine/core/node.h"
#include "engine/protocol/ready.h"

enum host_state {
    HOST_UP,
    HOST_SPARED,  /* up, and out of the search's reach */
    HOST_DOWN,    /* until the test restarts it */
    HOST_CRASHED, /* by the search, which may restart it */
    HOST_STATE_COUNT
};

/* Which of its links to the rest the search's partition cuts, for a host on the far side. */
enum isolation {
    ISOLATION_NONE = 0,
    ISOLATION_MUTE = 1, /* those from it */
    ISOLATION_DEAF = 2, /* those to it */
    ISOLATION_BOTH_WAYS = ISOLATION_MUTE | ISOLATION_DEAF
};

struct host {
    struct ready_link link; /* among the hosts in its state */
    enum host_state state;
    size_t index;        /* in `hosts`; its address follows from this */
    size_t place_in_use; /* in `hosts_in_use` */
    bt_node *node;
    struct name *name;
    void (*boot)(void *);
    void *argument;
    bt_site site;
    uint64_t changes; /* crashes and restarts so far */
    bt_time changed_at;
    uint64_t power_losses;
    bool is_unpowered; /* down by a crash. After a kill its kernel still answers. */
    enum isolation isolation;
    bt_time slowness;   /* what a fault adds to the latency of its links */
    bt_time fault_skew; /* the part of its node's skew that a fault has added */
    bool is_paused;     /* stalled by a fault that healing ends */
    bool is_retired, has_links;
    bool is_spared;
    bool owes_disk_error; /* by an injection: its next file call that can fail does */
    void *memory;
    size_t memory_size;
    struct alarm stall;
    bt_time stalled_until;
    bt_time unhealed_until; /* the same, leaving out pauses */
    /* The inbox, and the tasks that wait for any label. */
    struct list inbox, receivers;
    size_t in_flight; /* messages on their way here */
};

/* Every node but "test", in the order of their starting. */
typedef ARRAY(struct host *) host_array;
extern host_array hosts;
/* The same, less those that have retired. */
extern host_array hosts_in_use;

struct host *host_of(bt_node *node);
/* The hosts in one state, as options. "test" is in none. */
size_t host_count(enum host_state state);
struct host *host_at(enum host_state state, uint64_t option);
uint64_t host_option(const struct host *host);

/* A kill ends the node's process, and a crash cuts its power too. The running task may be among
 * those that they end: see task_leave_if_ended. */
void host_kill(struct host *host, enum host_state state);
void host_crash(struct host *host, enum host_state state);
/* Crashes it first if it is up. */
void host_restart(struct host *host);
/* Takes time in proportion to the number of actors that are ready. */
void host_stall(struct host *host, bt_time duration);
/* The same, and sets is_paused while it lasts. */
void host_pause(struct host *host, bt_time duration);
/* Ends its pause early. */
void host_resume(struct host *host);
/* It has done its work, so until it restarts no fault on its links could matter. */
void host_retire(struct host *host);
