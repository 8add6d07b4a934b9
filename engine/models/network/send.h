/* The kernel's packets. They travel on the same links as a test's messages, and land in ticks of
 * their own, but go to a protocol and not to an inbox. So they reach a node whose process has been
 * killed, though not one that has no power. */
#pragma once

#include "engine/models/network/message.h"

#include <stdbool.h>
#include <stddef.h>

struct text;

/* What a protocol does with its packets. Each is called in the packet's tick. */
struct carrier {
    /* The packet is freed afterwards. */
    void (*arrive)(struct message *packet);
    /* It could not land. Returns how long until it is sent again, or BT_FOREVER to have it freed.
     * NULL for datagrams. */
    bt_time (*recover)(struct message *packet);
    void (*describe)(const struct message *packet, struct text *out);
    /* Only in a recording, as the packet lands or is lost. */
    void (*capture)(const struct message *packet, bool is_lost);
};

struct route *send_route(bt_node *from, bt_node *to, const char *label,
                         const struct carrier *carrier);

/* The link may lose it, duplicate it or let it be overtaken. */
void send_datagram(struct route *route, const void *data, size_t size);

/* The link only delays it, and it lands after all that are in `order`, which may be NULL. With a
 * `wait` of SEND_NOW its latency is a decision. Otherwise it leaves after that long and takes the
 * least time, so that it can be sent where no decision may be made. */
#define SEND_NOW ((bt_time)-1)
void send_segment(struct route *route, const void *data, size_t size, struct list *order,
                  bt_time wait);
