/* A recorded run, paused at any moment of it. It moves both ways, and hands out tasks, registers,
 * memory and libraries. Nothing here changes the run. One that has failed or been cancelled stays
 * usable, and stands where it did. */
#pragma once

#include "engine/base/array.h"
#include "engine/protocol/inspection.h"
#include "formats/support/error.h"
#include "recorder/worker/worker.h"

struct inspector;
struct program;
struct trace;

/* Starts the program, which must be trusted, and pauses it before tick 0. If it is not the trace's
 * build, it must repeat the run as far as `tick`. The trace and the program must outlast it. */
struct inspector *inspector_open(struct trace *trace, const struct program *program, uint64_t tick,
                                 struct error *error);
/* Accepts NULL. */
void inspector_close(struct inspector *inspector);
/* It is polled during every move and scan. Returns the one that it replaces. */
struct cancel inspector_cancel_with(struct inspector *inspector, struct cancel cancel);

/* To the moment after a tick; or, if the run ends in that tick, to its end. */
bool inspector_go_after(struct inspector *inspector, uint64_t tick, struct error *error);
/* To the first of the user's code from the start of a tick on, or else to the end of the run. */
bool inspector_go_into(struct inspector *inspector, uint64_t tick, struct error *error);

/* Appends lines that say, fit for a terminal, where that has led. */
void inspector_describe_arrival(const struct inspector *inspector, uint64_t tick, struct text *out);

/* At the end of a run that went wrong, its message; otherwise NULL. */
const char *inspector_failure(const struct inspector *inspector);
/* The tick that it stands in or just after. */
uint64_t inspector_tick(const struct inspector *inspector);
/* The rest of where it stands. Valid until it next moves. */
const struct pause *inspector_pause(const struct inspector *inspector);

typedef ARRAY(struct task_facts) task_facts_array;
typedef ARRAY(struct module_facts) module_facts_array;

/* These last until it next moves, and are NULL on failure. There is always a task, and the
 * executable is the first module. The modules are those that any process has loaded so far, less
 * those whose addresses a later one has taken. Listing the tasks moves the trace's current tick. */
const task_facts_array *inspector_tasks(struct inspector *inspector, struct error *error);
const module_facts_array *inspector_modules(struct inspector *inspector, struct error *error);
/* Among servers, the modules are listed as this space has them, with its executable second. */
void inspector_focus(struct inspector *inspector, uint64_t space);
/* Of the task's innermost frame that is not backtick's. */
bool inspector_registers(struct inspector *inspector, uint64_t task, struct registers *registers,
                         struct error *error);
/* From a task's `space`. Returns how many bytes could be read. */
size_t inspector_read(struct inspector *inspector, uint64_t space, uint64_t address, void *bytes,
                      size_t size);

typedef ARRAY(struct probe) probe_array;

/* One replay of the whole run, which calls `listen` for each event of these probes, in order, until
 * it returns false. Set only a probe's kind, address, size, space and module. An event and its
 * bytes last for the call, in which the inspector must not be used. It then stands where it did. */
bool inspector_scan(struct inspector *inspector, const probe_array *probes,
                    bool (*listen)(void *context, const struct sighting *event), void *context,
                    struct error *error);
/* To an event that a scan gave for this probe. */
bool inspector_go_to_event(struct inspector *inspector, const struct probe *probe,
                           const struct sighting *event, struct error *error);

/* Why a move stopped. */
struct halt {
    enum halt_kind {
        HALT_STEP,
        HALT_PROBE,
        HALT_START, /* of the run, or of the task that was stepped back */
        HALT_END,
        HALT_CANCELLED,
    } kind;
    struct probe probe; /* with HALT_PROBE */
};

/* To the next event of any probe. Unless `stepped` is 0, at most one instruction of that task. */
bool inspector_forward(struct inspector *inspector, const probe_array *probes, uint64_t stepped,
                       struct halt *halt, struct error *error);
/* The same, backwards. For a write it stops before the instruction that makes it. */
bool inspector_backward(struct inspector *inspector, const probe_array *probes, uint64_t stepped,
                        struct halt *halt, struct error *error);
