/* The one-way connection from one node to another: its settings, and whether it is cut. */
#pragma once

#include "engine/models/network/host.h"

/* Rates are out of 2^64. */
struct link_settings {
    bt_time latency_min, latency_max;
    uint64_t drop_rate, duplicate_rate;
    bool reorders;
};

struct link {
    struct host *from, *to;
    struct name *name; /* "n1->n2" */
    struct link_settings own;
    uint64_t own_since; /* which bt_network its own settings came after, from 1 */
    bool is_cut;
    struct list in_order; /* messages in flight that keep their order */
    /* Of the others, copies aside, the one that is due last. */
    struct {
        const struct route *route;
        uint64_t number;
        bt_time due;
    } hindmost;
    struct message *hindmost_copy; /* the same among copies in flight, or NULL */
};

struct link *link_between(bt_node *from, bt_node *to);
const struct link_settings *link_settings(const struct link *link);

/* By the program, or by the search's partition. */
static inline bool link_is_cut(const struct link *link)
{
    const enum isolation from = link->from->isolation;
    const enum isolation to = link->to->isolation;
    return link->is_cut ||
           (to == ISOLATION_NONE ? (from & ISOLATION_MUTE) != 0
                                 : from == ISOLATION_NONE && (to & ISOLATION_DEAF) != 0);
}

/* What faults add to the delay of a message that is sent now. */
static inline bt_time link_slowness(const struct link *link)
{
    return link->from == link->to ? 0 : link->from->slowness + link->to->slowness;
}

/* The search's partition, between the isolated hosts and the rest. */
void link_isolate(struct host *host, enum isolation isolation);
/* Emits the list of isolated hosts. Call it after the last link_isolate. */
void link_show_partition(void);
void link_end_partition(void);
/* Makes every link from or to the host that much slower than its settings say. */
void link_slow(struct host *host, bt_time slowness);

/* Both are about the partition and slowness. */
bool link_has_faults(void);
void link_end_faults(void);
/* Undoes every cut as well. */
void link_heal(void);
