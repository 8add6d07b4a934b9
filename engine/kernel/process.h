/* Processes: what threads share, and how they end.
 *
 * The process *under test* is the first. In a program that links libbacktick each node has one
 * more, which shares its memory and is under test too. Their end is a verdict. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/core/node.h"
#include "engine/include/backtick.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/signal.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

struct space;

/* Embedded in whatever a process has that its end, or an exec, must undo. */
struct process_resource {
    struct list_link link;
    bool survives_exec;
    /* It has been taken off the list. */
    void (*release)(struct process_resource *resource);
};

struct process {
    struct node_resource resource;
    struct list_link link; /* in `processes` */
    bt_node *node;
    pid_t id, group, session;
    struct process *parent; /* NULL for one under test, and for an orphan */
    struct list threads, resources;
    struct thread *leader; /* whose id it has, even once that has ended; NULL for a node's */
    struct space *space;
    bt_time forked_at; /* its processor time counts from then */
    bool is_under_test;
    bool lives_on; /* with no thread, as a node does */

    bool has_ended, is_stopped, has_executed;
    bool has_failed; /* an assertion */
    int status;      /* as wait gives it */
    bool has_news;   /* that its parent has not waited for */
    int exit_signal; /* for its parent */
    struct list child_waiters, stop_waiters, vfork_waiters;

    struct descriptor_table descriptors;
    struct inode *working; /* NULL for the home */
    mode_t creation_mask;
    struct rlimit limits[RLIMIT_NLIMITS];

    struct signal_action *actions; /* by number; NULL while all are the default */
    ARRAY(struct pending_signal) pending;
    int fatal_signal; /* that ends it as soon as any of its threads runs, or 0 */
    int timers_made;

    const char *executable;                /* its absolute path */
    const char *words, *environment, *end; /* in its memory: the strings that it began with */
    bt_site exit_site;                     /* its main, once that has returned */
    void *generators;                      /* libbacktick's state for rand */
};

/* Those that have not been waited for, oldest first, by `link`. */
extern struct list processes;

#define PROCESSES_EACH(each)                                                                       \
    for (struct process *each = process_at(processes.first); each != NULL;                         \
         each = process_at(each->link.next))

static inline struct process *process_at(const struct list_link *link)
{
    return link == NULL ? NULL : CONTAINER_OF(link, struct process, link);
}

struct process *process_current(void);

/* The one of this id on the running node, or NULL. */
struct process *process_find(pid_t id);
/* The same, of a thread. */
struct thread *process_find_thread(pid_t id);
/* The same, among one process's own. */
struct thread *process_thread_of(const struct process *process, pid_t id);

/* For a thread or a process. */
pid_t process_next_id(void);

struct process *process_new_first(void);
/* One with no parent, no thread and no program yet. */
struct process *process_new_on(bt_node *node);
/* A node's, which is made when it is first needed. */
struct process *process_of(bt_node *node);
/* It has no thread yet, and takes over a hold of the space. */
struct process *process_fork(struct process *parent, struct space *space);

void process_add_resource(struct process *process, struct process_resource *resource);
void process_release_resources(struct process *process, bool is_exec);

/* `judge` is given the wait status of a process under test, and ends the run. */
void process_judge_with(void (*judge)(int status));

/* If it is set, this is called whenever clone has made a task. */
extern void (*process_on_clone)(void);

/* Ends it with a wait status. If it is the running one, this does not return. */
void process_end(struct process *process, int status);

/* Tells its parent that it has stopped, gone on or ended. */
void process_report(struct process *process, int status);

/* Forgets one that has ended. */
void process_reap(struct process *process);

/* Notes why the running process, which is not under test, is about to die; and gives the latest
 * such note, or NULL. */
void process_note_failure(const char *message);
const char *process_latest_failure(void);
