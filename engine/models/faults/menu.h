/* The options of the `fault` decision that follows a tick: one for each kind and target. */
#pragma once

#include "engine/core/decide.h"
#include "engine/models/network/host.h"

/* Options are numbered in this order, and traces store the numbers, so it only grows at its end. */
enum fault {
    FAULT_NONE,
    FAULT_CRASH,
    FAULT_RESTART,
    FAULT_ISOLATE,
    FAULT_HEAL,
    FAULT_STALL_ACTOR,
    FAULT_STALL_NODE,
    FAULT_KILL,
    FAULT_PAUSE,
    FAULT_MUTE,
    FAULT_DEAFEN,
    FAULT_SLOW,
    FAULT_SKEW_FORWARD,
    FAULT_SKEW_BACK,
    FAULT_COUNT
};

enum targets {
    TARGETS_NONE, /* the kind is one option, with no operand */
    TARGETS_READY_ACTORS,
    TARGETS_UP,
    TARGETS_CRASHED,
    TARGETS_IN_USE,
};

extern const struct fault_kind {
    enum option_verb verb;
    enum rate rate;
    enum targets targets;
    const char *prefix; /* of the operand */
} fault_kinds[FAULT_COUNT];

struct menu {
    uint64_t counts[FAULT_COUNT]; /* of each kind's options */
    uint64_t total;
    unsigned last_ones; /* a bit for each kind of which the offer has only one left */
};

/* `kinds` has a bit for each kind that is allowed now. */
void menu_fill(struct menu *menu, unsigned kinds);
/* The kind of an option, which becomes its target: its number within that kind. */
enum fault menu_split(const struct menu *menu, uint64_t *option);
uint64_t menu_join(const struct menu *menu, enum fault fault, uint64_t target);

/* For the kinds whose targets are hosts. */
struct host *menu_host(enum fault fault, uint64_t target);
/* Returns false if the host is no target of that kind. */
bool menu_find_host(enum fault fault, const struct host *host, uint64_t *target);

/* For a point whose context is a menu. */
enum option_verb menu_describe(const struct point *point, uint64_t option, struct text *operand);
enum rate menu_rate_of(const struct point *point, uint64_t option);
