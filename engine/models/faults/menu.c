#include "engine/models/faults/menu.h"

#include "engine/core/scheduler.h"

const struct fault_kind fault_kinds[FAULT_COUNT] = {
    [FAULT_NONE] = {.verb = OPTION_NONE},
    [FAULT_CRASH] = {OPTION_CRASH, RATE_CRASH, TARGETS_UP, ""},
    [FAULT_RESTART] = {OPTION_RESTART, RATE_RESTART, TARGETS_CRASHED, ""},
    [FAULT_ISOLATE] = {OPTION_ISOLATE, RATE_PARTITION, TARGETS_IN_USE, ""},
    [FAULT_HEAL] = {OPTION_HEAL, RATE_HEAL, TARGETS_NONE, ""},
    [FAULT_STALL_ACTOR] = {OPTION_STALL, RATE_STALL, TARGETS_READY_ACTORS, ""},
    [FAULT_STALL_NODE] = {OPTION_STALL, RATE_STALL, TARGETS_UP, OPTION_NODE_PREFIX},
    [FAULT_KILL] = {OPTION_KILL, RATE_KILL, TARGETS_UP, ""},
    [FAULT_PAUSE] = {OPTION_PAUSE, RATE_PAUSE, TARGETS_UP, ""},
    [FAULT_MUTE] = {OPTION_MUTE, RATE_ONE_WAY_PARTITION, TARGETS_IN_USE, ""},
    [FAULT_DEAFEN] = {OPTION_DEAFEN, RATE_ONE_WAY_PARTITION, TARGETS_IN_USE, ""},
    [FAULT_SLOW] = {OPTION_SLOW, RATE_SLOW_LINK, TARGETS_IN_USE, ""},
    [FAULT_SKEW_FORWARD] = {OPTION_SKEW, RATE_SKEW, TARGETS_UP, OPTION_FORWARD_PREFIX},
    [FAULT_SKEW_BACK] = {OPTION_SKEW, RATE_SKEW, TARGETS_UP, OPTION_BACK_PREFIX},
};

void menu_fill(struct menu *menu, unsigned kinds)
{
    const uint64_t counts[] = {[TARGETS_NONE] = 1,
                               [TARGETS_READY_ACTORS] = scheduler_ready_count(),
                               [TARGETS_UP] = host_count(HOST_UP),
                               [TARGETS_CRASHED] = host_count(HOST_CRASHED),
                               [TARGETS_IN_USE] = hosts_in_use.count};
    *menu = (struct menu){.counts[FAULT_NONE] = 1, .total = 1};
    for (; kinds != 0; kinds &= kinds - 1) {
        const int fault = __builtin_ctz(kinds);
        menu->total += menu->counts[fault] = counts[fault_kinds[fault].targets];
    }
}

enum fault menu_split(const struct menu *menu, uint64_t *option)
{
    enum fault fault = FAULT_NONE;
    for (; *option >= menu->counts[fault]; fault++) {
        *option -= menu->counts[fault];
    }
    return fault;
}

uint64_t menu_join(const struct menu *menu, enum fault fault, uint64_t target)
{
    for (enum fault earlier = FAULT_NONE; earlier < fault; earlier++) {
        target += menu->counts[earlier];
    }
    return target;
}

static enum host_state state_of_targets(enum fault fault)
{
    return fault_kinds[fault].targets == TARGETS_CRASHED ? HOST_CRASHED : HOST_UP;
}

struct host *menu_host(enum fault fault, uint64_t target)
{
    return fault_kinds[fault].targets == TARGETS_IN_USE ? hosts_in_use.items[target]
                                                        : host_at(state_of_targets(fault), target);
}

bool menu_find_host(enum fault fault, const struct host *host, uint64_t *target)
{
    const enum targets targets = fault_kinds[fault].targets;
    if (host->node == node_of_test || targets == TARGETS_NONE || targets == TARGETS_READY_ACTORS ||
        (targets == TARGETS_IN_USE ? host->is_retired : host->state != state_of_targets(fault))) {
        return false;
    }
    *target = targets == TARGETS_IN_USE ? host->place_in_use : host_option(host);
    return true;
}

enum option_verb menu_describe(const struct point *point, uint64_t option, struct text *operand)
{
    const enum fault fault = menu_split(point->context, &option);
    const struct fault_kind *kind = &fault_kinds[fault];
    if (kind->targets == TARGETS_READY_ACTORS) {
        text_append(operand, scheduler_ready_at(option)->name->text);
    } else if (kind->targets != TARGETS_NONE) {
        text_append(operand, kind->prefix);
        text_append(operand, menu_host(fault, option)->node->name);
    }
    return kind->verb;
}

enum rate menu_rate_of(const struct point *point, uint64_t option)
{
    return fault_kinds[menu_split(point->context, &option)].rate;
}
