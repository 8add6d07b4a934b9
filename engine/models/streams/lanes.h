/* Buffered items, as a set of first-in, first-out lanes. Only the front of a lane can leave. */
#pragma once

#include "engine/base/list.h"
#include "engine/base/map.h"
#include "engine/core/value.h"
#include "engine/protocol/ready.h"

enum lane_rule {
    LANES_ONE = BT_ORDERED,
    LANES_PER_ITEM = BT_UNORDERED,
    LANES_PER_KEY = BT_KEYED,
    LANES_PER_VALUE, /* unordered, for when equal items need not be told apart */
};

struct item {
    struct list_link arrival;
    struct item *next; /* in its lane */
    struct lane *lane;
    const void *value;
};

struct lane {
    struct ready_link link;
    struct item *first, *last;
    size_t count;
    uint64_t number; /* from 1, in order of first use */
    /* For planning a batch: how many items it takes, and the last of them. */
    size_t taking;
    const struct item *taken;
};

struct lanes {
    const bt_type *type;
    enum lane_rule rule;
    struct list items;   /* in order of arrival */
    struct ready fronts; /* the lanes that are not empty */
    struct map by_key;
    uint64_t lanes_made;
};

#define LANES_EACH(lane, lanes)                                                                    \
    for (struct lane *lane = (struct lane *)(lanes)->fronts.ends.newer;                            \
         &lane->link != &(lanes)->fronts.ends; lane = (struct lane *)lane->link.newer)

static inline struct item *item_of(const struct list_link *link)
{
    return CONTAINER_OF(link, struct item, arrival);
}

/* They must not move afterwards. */
void lanes_start(struct lanes *lanes, const bt_type *type, enum lane_rule rule);
/* The value must last for the run. */
void lanes_add(struct lanes *lanes, const void *value);
const void *lanes_take(struct lanes *lanes, struct lane *lane);

/* Whether a buffered value equals another. Their types may differ if both are made by BT_TYPE. */
bool lanes_match(const struct lanes *lanes, const void *buffered, const bt_type *type,
                 const void *value);
/* The lane in which an equal item would be next after those being taken, or NULL. With a lane per
 * item it is one that holds such an item. */
struct lane *lanes_find(const struct lanes *lanes, const bt_type *type, const void *value);

/* Numbers the lanes as the options of an order point, the oldest item's first, and returns how many
 * there are. The numbers hold until the lanes change. */
size_t lanes_number(struct lanes *lanes);
struct lane *lanes_at(const struct lanes *lanes, uint64_t option);
uint64_t lanes_option_of(const struct lanes *lanes, const struct lane *lane);

/* The first few items, as a list. */
void lanes_print(const struct lanes *lanes, struct text *out);
const char *lanes_text(const struct lanes *lanes);
