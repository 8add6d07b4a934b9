/* Each bug that the search finds in libraft 0.15 can be masked from outside, by lowering the index
 * in a follower's acknowledgement. That pins a failure on its cause, and lets the search go on to
 * the next. Build with -DWORK_AROUND=ALL, or a set such as '-DWORK_AROUND=ALL-LATE_WRITE'. */
#include "cluster.h"

enum {
    OLD_TERM = 1,
    STALE_TAIL = 2,
    LATE_WRITE = 4,
    ALL = 7,
};

#ifndef WORK_AROUND
#define WORK_AROUND 0
#endif

static bool is_on(int workaround)
{
    return ((WORK_AROUND)&workaround) != 0;
}

static bool is_acknowledgement(const struct raft_message *message)
{
    return message->type == RAFT_IO_APPEND_ENTRIES_RESULT &&
           message->append_entries_result.rejected == 0;
}

void work_around_incoming(struct server *server, struct raft_message *message)
{
    const struct raft *raft = &server->raft;
    if (message->type == RAFT_IO_APPEND_ENTRIES) {
        const struct raft_append_entries *append = &message->append_entries;
        const raft_index end = append->prev_log_index + append->n_entries;
        const bool fits =
            entry_in_memory(server, append->prev_log_index).term == append->prev_log_term;
        if (fits && append->term >= raft->current_term &&
            (append->term > server->offered.term || end > server->offered.index)) {
            server->offered.term = append->term;
            server->offered.index = end;
        }
    }
    /* A leader may count only the copies of an entry of its own term. */
    if (is_on(OLD_TERM) && is_acknowledgement(message)) {
        raft_index *last = &message->append_entries_result.last_log_index;
        const raft_index shared = *last < raft->last_stored ? *last : raft->last_stored;
        if (entry_in_memory(server, shared).term != raft->current_term) {
            *last = 0;
        }
    }
}

/* A follower may vouch only for entries that it has matched with this term's leader. It answers at
 * once if a message leaves it nothing to write, and otherwise when the write ends. */
void work_around_outgoing(const struct server *server, struct raft_message *message)
{
    if (is_on(server->is_receiving ? STALE_TAIL : LATE_WRITE) && is_acknowledgement(message)) {
        struct raft_append_entries_result *result = &message->append_entries_result;
        const raft_index matched = result->term == server->offered.term ? server->offered.index : 0;
        if (result->last_log_index > matched) {
            result->last_log_index = matched;
        }
    }
}
