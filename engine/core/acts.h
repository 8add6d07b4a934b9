/* Names and counts what threads do (protocol/act.h), for a recording and for pins. Each tick of a
 * thread begins with an act. So does each scheduling point that ends no tick.
 *
 * Which plain accesses are points differs from search to search, so all of them are counted. One
 * that the job names is a point for that reason alone. Nothing else here can change a run. */
#pragma once

#include "engine/protocol/operation.h"

#include <stdint.h>

struct actor;
struct point;

/* A name's key and an occurrence of it. The key 0 is nothing's. */
struct occurrence {
    uint64_t key, count, part;
};

/* An act goes by its whole name, and by the same without its function. */
enum {
    ACT_NAME_COUNT = 2
};

struct act_identity {
    struct occurrence of[ACT_NAME_COUNT];
};

/* Unless this is set, call nothing after acts_want. */
extern bool acts_are_followed;

/* Begins a search. `on_progress` hears when an act begins, and again when it is done. */
void acts_load(void (*on_progress)(const struct act_identity *act, bool is_done));

/* A pin uses this name, so its acts must be counted. */
void acts_want(const char *name);

/* Whether acts_note_access must hear of every plain access, with none skipped. */
extern bool acts_watch_accesses;

/* For each plain access, at run.site. Returns whether the job makes it a point. */
bool acts_note_access(struct operation operation);

/* As a task comes to a scheduling point at run.site, and as it leaves. */
void acts_note_point(struct operation operation);
void acts_leave_point(void);

/* For each actor that is about to join the ready set, and each that begins a tick. */
void acts_note_ready(struct actor *actor);
void acts_note_tick(const struct actor *actor);

/* Call it once a tick is over, before relying on what is done. */
void acts_catch_up(void);

/* The act that a ready actor stands before. NULL if it is no thread. */
const struct act_identity *acts_next_of(const struct actor *actor);

/* Whether it is a thread that stands at a scheduling point, and has not asked to stop there. */
bool acts_is_at_point(const struct actor *thread);

/* For each decision but `schedule`. If it is the running thread's own, this gives it the name of
 * that thread's latest act, and returns true. */
bool acts_name_decision(const struct point *point, struct act_identity *identity);

/* The thread whose name has this key, or NULL if it has ended or is yet to be made. */
struct actor *acts_find_thread(uint64_t key);

/* Set by the kernel: with --races, tasks from bt_spawn are preempted as threads are. */
void acts_include_tasks(void);

/* Equal for two jobs that name and count the acts of points alike; 0 if acts are not followed. */
uint64_t acts_describe_job(void);
