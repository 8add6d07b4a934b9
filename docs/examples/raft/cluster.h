/* libraft in a simulated cluster. ../README.md says how to run it and what it finds. */
#pragma once

#include <backtick.h>
#include <raft.h>

enum {
    SERVERS_MAX = 5,
    LOG_MAX = 40,
    SENDS_MAX = 16,
    /* The command of the first entry, which stands for the cluster's configuration. */
    CONFIGURATION = 0,
};

#define FAULTS_END BT_SECONDS(2)

/* No two proposals have the same command. */
struct entry {
    unsigned term, command;
};

/* As in Raft, indexes start at 1. */
struct log {
    unsigned length;
    struct entry entries[LOG_MAX + 1];
};

/* What outlasts a crash. */
struct machine {
    raft_id id;
    bt_node *node;
    raft_term term;
    raft_id voted_for;
    struct log log;
};

/* Node memory, which a crash zeroes. */
struct server {
    struct machine *machine;
    struct raft raft;
    struct raft_io io;
    struct raft_fsm fsm;
    raft_io_tick_cb tick;
    raft_io_recv_cb receive;
    struct raft_io_send *sends[SENDS_MAX]; /* whose callbacks are due */
    unsigned send_count;
    bt_time disk_busy_until;
    raft_index applied;
    /* For workarounds.c. */
    bool is_receiving;
    struct {
        raft_term term;
        raft_index index;
    } offered; /* how far the log is known to match that term's leader */
};

extern struct machine machines[SERVERS_MAX];
extern unsigned machine_count;

/* io.c: `struct raft_io` on the simulated network and clock. */
void io_init(struct server *server);
/* Hands messages to libraft for as long as the node is up. */
void io_serve(struct server *server);
/* To be called whenever libraft returns: completes its sends and checks its state. */
void io_finish_turn(struct server *server);

/* checks.c: what Raft promises (figure 3 of the paper). */
void check_role(const struct server *server);
void check_log_matching(const struct machine *machine);
void check_applied(const struct server *server, unsigned command);
/* Made at each commit, so that a failing run ends at its cause. With -DUNTIL_LOST it is left until
 * the end, and a run that goes on to lose the entry says so instead. */
void check_commits_had_majorities(void);
/* The entry at that index of the log in libraft's memory, or zeros if it has none. */
struct entry entry_in_memory(const struct server *server, raft_index index);

/* workarounds.c: these leave a message alone unless -DWORK_AROUND is given. */
void work_around_incoming(struct server *server, struct raft_message *message);
void work_around_outgoing(const struct server *server, struct raft_message *message);
