/* The inside of an inspector: where it stands, and how it gets anywhere.
 *
 * Nothing is ever undone. A moment is reached by running a fork of the nearest earlier
 * *checkpoint*, which is a copy that has been left paused between two ticks. */
#pragma once

#include "recorder/inspect/copies.h"

/* A moment: so many whole ticks, and then each leg in turn, to its goal. */
struct position {
    uint64_t ticks;
    probe_array legs;
};

void position_assign(struct position *position, const struct position *other);
/* Adds the leg to a probe's event of this number. If that is in a later tick, it is the only one.
 */
void position_extend(struct position *position, uint64_t tick, struct probe probe, uint64_t number);
void position_free(struct position *position);

struct step {
    uint64_t code, stack_pointer;
    bool is_ours;
};

/* The instructions that a task ran after a position, up to the one that the inspector stands at. */
struct trail {
    struct position start;
    uint64_t task;
    ARRAY(struct step) steps;
};

enum {
    RECENT_CHECKPOINT_COUNT = 2,
    CACHED_PAGE_COUNT = 64,
    CACHED_PAGE_BYTES = 4096
};

struct cached_page {
    uint64_t space, start; /* a space of 0 if it is not in use */
    size_t size;
    uint8_t bytes[CACHED_PAGE_BYTES];
};

struct inspector {
    struct trace *trace;
    struct copies copies;
    ARRAY(struct copy) checkpoints; /* the first is the worker itself */
    struct copy recent[RECENT_CHECKPOINT_COUNT];
    size_t next_recent;

    struct position position;
    /* An interrupt left it somewhere after `position`, where only the runner is. */
    bool is_adrift;
    /* Between two ticks, it is shown as in the later one, whose task `pause` then names. */
    bool is_before_tick;
    struct pause pause;
    struct copy runner;
    bool runner_is_here;
    struct trail trail;

    /* What has been asked of this moment. */
    struct copy viewer; /* a fork of the runner, for the orders after which a copy may not run */
    task_facts_array tasks;
    module_facts_array modules;
    uint64_t focus; /* the space that those are listed for */
    struct cached_page pages[CACHED_PAGE_COUNT];
};

/* These move only the runner, and fail if they are cancelled. It stops short if the run ends. */
bool travel_to_tick(struct inspector *inspector, uint64_t ticks, struct error *error);
bool travel_to(struct inspector *inspector, const struct position *position, struct error *error);
bool travel_on(struct inspector *inspector, const probe_array *probes, uint64_t last_tick,
               struct listener listener, struct error *error);

/* Brings the runner back to where the inspector stands. */
bool travel_back(struct inspector *inspector, struct error *error);
/* Makes the inspector stand where the runner does, which is at this position. */
void travel_arrive(struct inspector *inspector, const struct position *position);
/* Both travel_to and travel_arrive. */
bool travel_move(struct inspector *inspector, const struct position *position, struct error *error);
