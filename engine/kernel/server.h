/* A node that runs an executable (bt_node_exec). It lives while any of its processes does. */
#pragma once

#include "engine/base/list.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/core/run.h"

struct process;

struct server {
    bt_node *node;
    bt_site site;
    bt_exec_settings settings; /* the engine's own copy, with `argv` and `environment` complete */
    uint64_t boots;
    bool has_files;

    /* Of the current boot. */
    struct node_resource boot;
    struct process *first;
    int first_status;
    bool has_printed, has_said_ready; /* what its settings ask for */
    bool is_ready, has_ended;
    struct text output; /* the end of it */

    struct list waiters; /* for it to be ready or to end */
};

/* Whether the node's threads run on until they wait, or have used up a slice of time. Its locks and
 * calls then make no ticks, of which a server has hundreds for each request. */
static inline bool server_runs_to_waits(const bt_node *node)
{
    return node->server != NULL && !node->server->settings.is_preempted;
}

static inline bool server_is_held(const struct server *server)
{
    return server != NULL && server->settings.is_preloaded && run.is_in_prologue;
}

/* Sleeps for a moment that the seed draws. */
void server_stagger(const struct server *server);

/* Before a call does what a held one may not. Loading a program costs more than most of its runs,
 * and this keeps all of that, and no more, before the snapshot. */
void server_wait_if_held(void);
void server_release_held(void);

void server_note_output(struct server *server, const char *bytes, size_t size);
/* Comes before one of its processes ends, unless the node is being killed. It may end the run. */
void server_note_exit(struct server *server, struct process *process, int status);

/* Ends the run over what the node has done or failed to do, with the end of its output. That is an
 * `error` if it has never been ready, since no fault is then to blame. */
_Noreturn void server_fail(const struct server *server, enum failure_kind failure,
                           const char *deed);
