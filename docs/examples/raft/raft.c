/* Three or five libraft servers take commands while messages are lost and reordered, the network
 * splits, disks lag and servers crash. Then all is healed, and every server must apply a new one.
 *
 *     backtick run raft.c io.c checks.c workarounds.c -- -lraft                      fails
 *     backtick run raft.c io.c checks.c workarounds.c -- -lraft -DWORK_AROUND=ALL    passes
 */
#include "cluster.h"

#include <stdlib.h>

enum {
    ELECTION_TIMEOUT_MS = 100, /* and up to as much again */
    HEARTBEAT_MS = 40,
    COMMANDS_MAX = 24, /* while there are faults */
    ROUNDS_AFTER_HEALING = 10,
};

struct machine machines[SERVERS_MAX];
unsigned machine_count;

static const char *const names[SERVERS_MAX] = {"n1", "n2", "n3", "n4", "n5"};
static unsigned last_command;
static unsigned last_applied_by[SERVERS_MAX];

static struct server *server_on(bt_node *node)
{
    return bt_node_memory(node, sizeof(struct server));
}

static int apply(struct raft_fsm *fsm, const struct raft_buffer *payload, void **result)
{
    struct server *server = fsm->data;
    const unsigned command = (unsigned)*(const uint64_t *)payload->base;
    server->applied++;
    check_applied(server, command);
    last_applied_by[server->machine->id - 1] = command;
    *result = NULL;
    return 0;
}

static void print_status(char *text, size_t size, void *its_server)
{
    static const char *const states[] = {"down", "follower", "candidate", "leader"};
    const struct raft *raft = &((const struct server *)its_server)->raft;
    snprintf(text, size, "%s, term %llu, commit %llu", states[raft->state], raft->current_term,
             raft->commit_index);
}

static void print_terms(char *text, size_t size, void *its_log)
{
    const struct log *log = its_log;
    size_t used = (size_t)snprintf(text, size, "terms");
    for (unsigned index = 1; index <= log->length && used < size; index++) {
        used += (size_t)snprintf(text + used, size - used, " %u", log->entries[index].term);
    }
}

static void bootstrap(struct raft *raft)
{
    struct raft_configuration voters;
    raft_configuration_init(&voters);
    for (unsigned at = 0; at < machine_count; at++) {
        BT_CHECK(raft_configuration_add(&voters, at + 1, names[at], RAFT_VOTER) == 0);
    }
    BT_CHECK(raft_bootstrap(raft, &voters) == 0);
    raft_configuration_close(&voters);
}

static void run_server(void *its_machine)
{
    struct machine *machine = its_machine;
    /* Servers that tick in step would split their votes again and again. */
    bt_sleep(BT_MS((bt_time)bt_random("boot", HEARTBEAT_MS)));
    struct server *server = server_on(machine->node);
    server->machine = machine;
    server->applied = 1; /* the configuration */
    server->fsm = (struct raft_fsm){.version = 1, .data = server, .apply = apply};
    io_init(server);
    struct raft *raft = &server->raft;
    BT_CHECK(raft_init(raft, &server->io, &server->fsm, machine->id, names[machine->id - 1]) == 0);
    raft_set_election_timeout(raft, ELECTION_TIMEOUT_MS);
    raft_set_heartbeat_timeout(raft, HEARTBEAT_MS);
    if (machine->term == 0) {
        bootstrap(raft);
    }
    BT_CHECK(raft_start(raft) == 0, "%s", raft_errmsg(raft));
    bt_watch_with("status", print_status, server);
    bt_watch_with("disk", print_terms, &machine->log);
    io_serve(server);
}

static void forget_request(struct raft_apply *request, int status, void *result)
{
    (void)result;
    BT_SOMETIMES(status == RAFT_LEADERSHIPLOST, "a leader is deposed with a command pending");
    free(request);
}

static void propose(void *its_server)
{
    struct server *server = its_server;
    if (raft_state(&server->raft) != RAFT_LEADER) {
        return;
    }
    const struct raft_buffer payload = {raft_malloc(sizeof(uint64_t)), sizeof(uint64_t)};
    *(uint64_t *)payload.base = ++last_command;
    bt_log("proposing command %u", last_command);
    struct raft_apply *request = malloc(sizeof *request);
    BT_CHECK(raft_apply(&server->raft, request, &payload, 1, forget_request) == 0);
    io_finish_turn(server);
}

/* More than one server may believe that it leads. */
static void propose_to_leaders(void)
{
    for (unsigned at = 0; at < machine_count; at++) {
        struct server *server = server_on(machines[at].node);
        if (raft_state(&server->raft) == RAFT_LEADER) {
            bt_spawn_on(machines[at].node, "propose", propose, server);
        }
    }
}

static bool all_have_applied_after(unsigned command)
{
    for (unsigned at = 0; at < machine_count; at++) {
        if (last_applied_by[at] <= command) {
            return false;
        }
    }
    return true;
}

static void set_network(double drop)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(15), .drop = drop, .duplicate = 0.01,
               .reorder = true);
}

BT_TEST(libraft, .mode = BT_FUZZ)
{
    machine_count = (unsigned)bt_choose("servers", 3, 5);
    for (unsigned at = 0; at < machine_count; at++) {
        machines[at].id = at + 1;
        machines[at].node = bt_node_start(names[at], run_server, &machines[at]);
    }
    set_network(0.05);
    bt_offer_faults(.crashes = 6, .partitions = 8, .until = FAULTS_END);
    while (bt_now() < FAULTS_END) {
        bt_sleep(BT_MS((bt_time)bt_random("pause", 300)));
        if (last_command < COMMANDS_MAX) {
            propose_to_leaders();
        }
    }

    set_network(0);
    const unsigned before_healing = last_command;
    for (int round = 0; !all_have_applied_after(before_healing); round++) {
        BT_CHECK(round < ROUNDS_AFTER_HEALING, "no progress in %d rounds after healing", round);
        propose_to_leaders();
        for (int wait = 0; wait < 10 && !all_have_applied_after(before_healing); wait++) {
            bt_sleep(BT_MS(ELECTION_TIMEOUT_MS));
        }
    }
    check_commits_had_majorities();
}
