/* A TCP connection, and the segments that pass along it.
 *
 * Written bytes go straight into the reader's queue, and a segment only says how many of them have
 * arrived. On one node it arrives at once. Between nodes it takes the link's time, and one that
 * cannot land is sent again as Linux would, with all that follow it waiting behind it. There are no
 * acknowledgements: a writer knows at once how much the reader has yet to read. */
#pragma once

#include "engine/base/list.h"
#include "engine/include/backtick.h"
#include "engine/kernel/byte_queue.h"
#include "engine/kernel/sockets/endpoint.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct path_taken;
struct socket;
struct transfer;

/* One end. It outlives its socket while the other end, or a segment, needs it. */
struct side {
    struct connection *connection;
    struct side *other;
    struct socket *socket; /* NULL before the handshake has ended, and once it has left */
    bt_node *node;
    uint64_t power_losses; /* its node's when it began */
    struct endpoint endpoint;
    bool is_server;

    /* What comes in. */
    struct byte_queue queue;
    size_t arrived; /* of those bytes */
    size_t window;  /* how many of them do not count against the writer's buffer */
    bool has_heard_end;
    /* For short_read.c. */
    size_t promised; /* the bytes that the program knows to have arrived */
    unsigned short_reads;
    struct name *read_name;

    /* What goes out. */
    struct route *route;
    struct list in_flight;
    bt_time stuck_since; /* BT_FOREVER while its segments get through */
    bool has_sent_end, has_ended_first;
    bool is_over;      /* by a reset or a timeout */
    bool has_given_up; /* on a segment, so that those behind it count for nothing */
    bool is_probing;

    /* TCP's sequence numbers, which only a capture shows: its SYN's, the next that it will send,
     * and the next that it expects. */
    uint32_t first_number, next_number, expected_number;
};

/* Begins the handshake, which on one node may have ended when this returns. */
void connection_open(struct socket *socket, const struct path_taken *path);

/* How many bytes have been written and are not yet the reader's concern. */
size_t connection_unsent(const struct side *side);
/* How many more can be written, and whether that is enough to say so. */
size_t connection_room(const struct side *side);
bool connection_is_writable(const struct side *side);

void connection_write(struct side *side, struct transfer *transfer, size_t size);
/* Drops bytes that have arrived. */
void connection_consume(struct side *side, size_t size);

/* These make no decision. */
void connection_send_end(struct side *side);
/* The socket gives up its side, in an orderly way or with a reset. */
void connection_leave(struct side *side, bool resets);
/* If the other side has gone without a word and this one's socket has SO_KEEPALIVE, begins to find
 * that out. */
void connection_keep_alive(struct side *side);
