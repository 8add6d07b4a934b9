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
    return link->is_cut || link->from->is_isolated != link->to->is_isolated;
}

/* The search's partition, between the isolated hosts and the rest. */
bool link_has_partition(void);
void link_isolate(struct host *host);
/* Emits the list of isolated hosts. Call it after the last link_isolate. */
void link_show_partition(void);
void link_end_partition(void);
/* Ends the partition, and undoes every cut. */
void link_heal(void);
