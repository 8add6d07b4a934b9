/* Raft's guarantees, checked with knowledge that no server has. */
#include "cluster.h"

enum {
    TERMS_MAX = 1000
};

static const struct machine *leader_of[TERMS_MAX];

/* How each index was first applied. */
static struct commit {
    struct entry entry;
    const struct machine *by;
    raft_term in_term;
    unsigned copies; /* on disks */
} commits[LOG_MAX + 1];

static const char *name_of(const struct machine *machine)
{
    return bt_node_name(machine->node);
}

/* An entry can be lost in two ways. Each has its own check, so that --keep-going keeps both. */
static void check_leader_completeness(const struct server *leader)
{
    const raft_term term = leader->raft.current_term;
    for (unsigned index = 2; index <= LOG_MAX && commits[index].by != NULL; index++) {
        const struct commit *commit = &commits[index];
        if (commit->in_term < term &&
            entry_in_memory(leader, index).command != commit->entry.command) {
            BT_CHECK(commit->copies > machine_count / 2,
                     "%s leads term %llu without entry %u, which %s applied when only %u of %u "
                     "disks had it",
                     name_of(leader->machine), term, index, name_of(commit->by), commit->copies,
                     machine_count);
            BT_CHECK(
                false,
                "%s leads term %llu without entry %u of term %u, which %s applied in term %llu",
                name_of(leader->machine), term, index, commit->entry.term, name_of(commit->by),
                commit->in_term);
        }
    }
}

void check_role(const struct server *server)
{
    const struct machine *machine = server->machine;
    const raft_term term = server->raft.current_term;
    BT_CHECK(server->raft.state != RAFT_UNAVAILABLE, "%s has shut itself down", name_of(machine));
    BT_CHECK(term < TERMS_MAX);
    if (server->raft.state == RAFT_LEADER && leader_of[term] != machine) {
        BT_CHECK(leader_of[term] == NULL, "%s and %s both lead term %llu", name_of(leader_of[term]),
                 name_of(machine), term);
        bt_log("leading term %llu", term);
        leader_of[term] = machine;
        check_leader_completeness(server);
    }
}

void check_log_matching(const struct machine *machine)
{
    const struct log *ours = &machine->log;
    for (unsigned other = 0; other < machine_count; other++) {
        const struct log *theirs = &machines[other].log;
        bool must_match = false;
        for (unsigned index = ours->length < theirs->length ? ours->length : theirs->length;
             index > 0; index--) {
            must_match |= ours->entries[index].term == theirs->entries[index].term;
            BT_CHECK(!must_match || ours->entries[index].command == theirs->entries[index].command,
                     "the logs of %s and %s differ at %u, though they share a term from there on",
                     name_of(machine), name_of(&machines[other]), index);
        }
    }
}

static unsigned count_copies(raft_index index, unsigned command)
{
    unsigned copies = 0;
    for (unsigned at = 0; at < machine_count; at++) {
        const struct log *log = &machines[at].log;
        copies += index <= log->length && log->entries[index].command == command;
    }
    return copies;
}

void check_applied(const struct server *server, unsigned command)
{
    const raft_index index = server->applied;
    struct commit *commit = &commits[index];
    if (commit->by == NULL) {
        *commit = (struct commit){{entry_in_memory(server, index).term, command},
                                  server->machine,
                                  server->raft.current_term,
                                  count_copies(index, command)};
        bt_log("first to apply entry %llu, of term %u; copies on disk: %u", index,
               commit->entry.term, commit->copies);
#ifndef UNTIL_LOST
        check_commits_had_majorities();
#endif
    }
    BT_CHECK(command == commit->entry.command,
             "as entry %llu, %s applies command %u but %s applied %u", index,
             name_of(server->machine), command, name_of(commit->by), commit->entry.command);
}

void check_commits_had_majorities(void)
{
    for (unsigned index = 2; index <= LOG_MAX && commits[index].by != NULL; index++) {
        BT_CHECK(commits[index].copies > machine_count / 2,
                 "%s applied entry %u when only %u of %u disks had it", name_of(commits[index].by),
                 index, commits[index].copies, machine_count);
    }
}
