/* The copies of an inspected worker, and the orders that they take (protocol/inspection.h). */
#pragma once

#include "recorder/inspect/inspector.h"

enum {
    DEBUG_REGISTER_COUNT = 4
};

struct debug_registers {
    uint64_t addresses[DEBUG_REGISTER_COUNT], control;
};

/* A zeroed one does not exist. */
struct copy {
    pid_t id;
    struct pause pause;
    struct debug_registers hardware;
};

/* What they have in common. */
struct copies {
    struct worker worker;
    struct inspection *shared;
    const struct trace_summary *summary;
    struct cancel cancel;
    bool was_cancelled; /* the last run was */
    bool lacks_hardware;
};

/* `first` pauses before tick 0, and lasts until copies_stop. Call that whatever the result. */
bool copies_start(struct copies *copies, struct trace *trace, const struct program *program,
                  struct copy *first, struct error *error);
void copies_stop(struct copies *copies);

bool copy_fork(struct copies *copies, struct copy *parent, struct copy *child, struct error *error);
void copy_end(struct copy *copy);
/* What it holds that no file does. */
uint64_t copy_resident_bytes(const struct copy *copy);

/* The order's operands must be in place. A copy that fails to answer has been ended. */
bool copy_order(struct copies *copies, struct copy *copy, enum order_kind order,
                struct error *error);

struct listener {
    bool (*listen)(void *context, const struct sighting *event); /* may be NULL */
    void *context;
};

/* Until a goal is reached, `last_tick` ticks have ended, the run ends, the listener returns false
 * or it is cancelled. The counts are then in `shared`. */
bool copy_run(struct copies *copies, struct copy *copy, const probe_array *probes,
              uint64_t last_tick, struct listener listener, struct error *error);
