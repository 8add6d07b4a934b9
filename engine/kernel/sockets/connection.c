#include "engine/kernel/sockets/connection.h"

#include "engine/base/hash.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/sockets/capture.h"
#include "engine/kernel/sockets/payload.h"
#include "engine/kernel/sockets/ports.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/kernel/sockets/socket_options.h"
#include "engine/kernel/sockets/tcp.h"
#include "engine/kernel/user.h"
#include "engine/models/network/host.h"
#include "engine/models/network/message.h"
#include "engine/models/network/send.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <sys/param.h>

/* Linux's defaults: the send buffers that it starts a connection with, and how it retransmits. */
enum {
    SEND_BUFFER_LOOPBACK = 2626560,
    SEND_BUFFER_NETWORK = 87040,
    RETRY_FIRST_MS = 200,
    RETRY_LONGEST_SECONDS = 120,
    PATIENCE_MS = 924600,
    CONNECT_RETRY_FIRST_MS = 1000,
    CONNECT_PATIENCE_MS = 127000,
    /* Past this many in flight, a write joins the last. */
    SEGMENTS_MAX = 32,
};

struct connection {
    struct side sides[2];
    unsigned holds; /* by sockets and segments */
};

enum segment_kind {
    SEGMENT_SYN,
    SEGMENT_SYN_ACK,
    SEGMENT_ACK,
    SEGMENT_DATA,
    SEGMENT_FIN,
    SEGMENT_PROBE,
    SEGMENT_RESET,
    SEGMENT_REFUSAL, /* a reset that answers a segment */
};

struct segment {
    struct side *from;
    enum segment_kind kind;
    size_t size; /* of its bytes, which are in the receiver's queue already */
    uint32_t number, acknowledged;
};

static void transmit(struct side *from, enum segment_kind kind, size_t size, bt_time wait);

static void release(struct connection *connection)
{
    if (--connection->holds == 0) {
        byte_queue_free(&connection->sides[0].queue);
        byte_queue_free(&connection->sides[1].queue);
        arena_release(connection, sizeof *connection);
    }
}

static bool is_gone(const struct side *side)
{
    return side->is_over || side->power_losses != host_of(side->node)->power_losses;
}

static bool is_connecting(const struct side *side)
{
    return side->socket != NULL && side->socket->state == SOCKET_CONNECTING;
}

static bool keeps_alive(const struct side *side)
{
    return side->socket != NULL && side->socket->settings.of[SETTING_KEEPS_ALIVE] != 0;
}

static void end(struct side *side, int error)
{
    struct socket *socket = side->socket;
    side->is_over = true;
    if (socket != NULL && socket->state != SOCKET_IDLE) {
        socket->state = SOCKET_IDLE;
        socket->shut = DIRECTION_BOTH;
        socket->error = error;
        socket_notify_state(socket);
    }
}

/* Probes go only to a side that has gone. To send them for ever to one that is there would keep a
 * deadlock from being seen. */
void connection_keep_alive(struct side *side)
{
    if (keeps_alive(side) && side->socket->state == SOCKET_CONNECTED && !side->is_probing &&
        !is_gone(side) && is_gone(side->other)) {
        side->is_probing = true;
        transmit(side, SEGMENT_PROBE, 0,
                 BT_SECONDS(side->socket->settings.of[SETTING_KEEP_IDLE_SECONDS]));
    }
}

/* A side has had no answer. Returns how long it waits before it tries again; or ends it, and
 * returns BT_FOREVER. Each wait is twice the last. */
static bt_time back_off(struct side *side, enum segment_kind kind)
{
    side->stuck_since = MIN(side->stuck_since, run.now);
    const bt_time spent = run.now - side->stuck_since;
    const bool is_syn = kind == SEGMENT_SYN;
    bt_time wait = MIN(spent + BT_MS(is_syn ? CONNECT_RETRY_FIRST_MS : RETRY_FIRST_MS),
                       BT_SECONDS(RETRY_LONGEST_SECONDS));
    bt_time patience = BT_MS(is_syn ? CONNECT_PATIENCE_MS : PATIENCE_MS);
    if (side->socket != NULL) {
        const int *settings = side->socket->settings.of;
        if (kind == SEGMENT_PROBE && keeps_alive(side)) {
            wait = BT_SECONDS(settings[SETTING_KEEP_INTERVAL_SECONDS]);
            patience = wait * settings[SETTING_KEEP_COUNT];
        }
        const int limit_ms = settings[SETTING_USER_TIMEOUT_MS];
        patience = limit_ms != 0 ? BT_MS(limit_ms) : patience;
    }
    if (spent < patience) {
        return MIN(wait, patience - spent);
    }
    EMIT_NOTE("the connection from %s to %s times out", side->node->name, side->other->node->name);
    end(side, ETIMEDOUT);
    return BT_FOREVER;
}

static void ask_again(struct side *side)
{
    const enum segment_kind kind = is_connecting(side) ? SEGMENT_SYN : SEGMENT_PROBE;
    const bt_time wait = is_gone(side) || side->socket == NULL ? BT_FOREVER : back_off(side, kind);
    if (wait != BT_FOREVER) {
        transmit(side, kind, 0, wait);
    }
}

static void establish(struct side *side)
{
    struct socket *socket = side->socket;
    socket->state = SOCKET_CONNECTED;
    side->window = (size_t)socket->settings.of[SETTING_RECEIVE_BUFFER];
    if (!socket->settings.has_send_buffer) {
        socket->settings.of[SETTING_SEND_BUFFER] =
            side->node == side->other->node ? SEND_BUFFER_LOOPBACK : SEND_BUFFER_NETWORK;
    }
}

static void attach(struct side *side, struct socket *socket)
{
    side->connection->holds++;
    side->socket = socket;
    socket->side = side;
    socket->local = side->endpoint;
    socket->remote = side->other->endpoint;
    ports_set_label(socket);
}

static struct socket *listener_for(const struct side *server)
{
    return ports_find(server->node, &tcp_protocol, &server->other->endpoint, &server->endpoint);
}

static void refuse(struct side *side)
{
    side->is_over = true;
    transmit(side, SEGMENT_REFUSAL, 0, SEND_NOW);
}

static void hear_syn(struct side *server)
{
    const struct socket *listener = listener_for(server);
    server->power_losses = host_of(server->node)->power_losses;
    server->is_over = server->has_given_up = false;
    if (listener == NULL) {
        refuse(server);
    } else if (socket_backlog_is_full(listener)) {
        EMIT_NOTE("ignore a connection: the backlog of %s is full", listener->open.label);
        ask_again(server->other);
    } else {
        server->window = (size_t)listener->settings.of[SETTING_RECEIVE_BUFFER];
        transmit(server, SEGMENT_SYN_ACK, 0, SEND_NOW);
    }
}

static void hear_ack(struct side *server)
{
    struct socket *listener = listener_for(server);
    if (listener == NULL) {
        refuse(server);
        return;
    }
    struct socket *socket = socket_new_unaccepted(listener);
    socket->settings = listener->settings;
    socket->report = REPORTED_CONNECTED;
    ports_share(socket, listener);
    attach(server, socket);
    establish(server);
}

/* Changes what has arrived, which may give the writer room. */
static void set_arrived(struct side *side, size_t arrived, size_t dropped)
{
    struct socket *writer = side->other->socket;
    const bool was_full = writer != NULL && !connection_is_writable(side->other);
    byte_queue_drop(&side->queue, dropped);
    side->arrived = arrived;
    if (was_full && connection_is_writable(side->other)) {
        open_file_notify(&writer->open, SOCKET_WRITABLE);
    }
}

static void hear_data(struct side *side, size_t size)
{
    struct socket *socket = side->socket;
    /* Nobody will ever read it. */
    if (socket == NULL || (side->has_sent_end && (socket->shut & DIRECTION_IN) != 0)) {
        end(side, ECONNRESET);
        refuse(side);
        return;
    }
    set_arrived(side, side->arrived + size, 0);
    open_file_notify(&socket->open, SOCKET_READABLE);
}

static void hear_end(struct side *side)
{
    struct socket *socket = side->socket;
    side->has_heard_end = true;
    if (socket != NULL) {
        socket->shut |= DIRECTION_IN;
        socket->state = side->has_sent_end ? SOCKET_IDLE : socket->state;
        socket_notify_state(socket);
    }
}

static void hear(const struct segment *segment)
{
    struct side *side = segment->from->other;
    const enum segment_kind kind = segment->kind;
    if (kind == SEGMENT_RESET || kind == SEGMENT_REFUSAL) {
        end(side, is_connecting(side) ? ECONNREFUSED : side->has_heard_end ? EPIPE : ECONNRESET);
        return;
    }
    if (segment->from->has_given_up) {
        return;
    }
    if (kind != SEGMENT_PROBE) {
        side->expected_number =
            segment->number + (uint32_t)segment->size +
            (kind == SEGMENT_SYN || kind == SEGMENT_SYN_ACK || kind == SEGMENT_FIN);
    }
    if (kind == SEGMENT_SYN) {
        hear_syn(side);
        return;
    }
    if (is_gone(side)) {
        refuse(side);
        return;
    }
    segment->from->stuck_since = BT_FOREVER;
    if (kind == SEGMENT_SYN_ACK) {
        side->stuck_since = BT_FOREVER;
        establish(side);
        socket_notify_state(side->socket);
        transmit(side, SEGMENT_ACK, 0, SEND_NOW);
    } else if (kind == SEGMENT_ACK) {
        hear_ack(side);
    } else if (kind == SEGMENT_DATA) {
        hear_data(side, segment->size);
    } else if (kind == SEGMENT_FIN) {
        hear_end(side);
    }
}

static struct segment *segment_in(const struct message *packet)
{
    return (struct segment *)(uintptr_t)packet->data;
}

/* They end where those of the later segments begin. */
static const char *bytes_of(const struct segment *segment)
{
    const struct side *from = segment->from;
    const struct byte_queue *queue = &from->other->queue;
    const uint32_t from_end = from->next_number - from->has_sent_end - segment->number;
    INVARIANT(segment->size <= from_end && from_end <= byte_queue_size(queue));
    return byte_queue_front(queue) + byte_queue_size(queue) - from_end;
}

static void capture(const struct message *packet, bool is_lost)
{
    static const enum packet_kind kinds[] = {
        [SEGMENT_SYN] = PACKET_SYN,     [SEGMENT_SYN_ACK] = PACKET_SYN_ACK,
        [SEGMENT_ACK] = PACKET_ACK,     [SEGMENT_DATA] = PACKET_DATA,
        [SEGMENT_FIN] = PACKET_FIN,     [SEGMENT_PROBE] = PACKET_PROBE,
        [SEGMENT_RESET] = PACKET_RESET, [SEGMENT_REFUSAL] = PACKET_RESET};
    const struct segment *segment = segment_in(packet);
    const struct side *from = segment->from;
    /* What waited behind a segment that was given up on never left its sender. */
    if (!from->has_given_up || kinds[segment->kind] == PACKET_RESET) {
        capture_packet(
            packet->route,
            (struct captured){kinds[segment->kind], &from->endpoint, &from->other->endpoint,
                              segment->kind == SEGMENT_DATA ? bytes_of(segment) : NULL,
                              segment->size, segment->number, segment->acknowledged, is_lost});
    }
}

static void arrive(struct message *packet)
{
    hear(segment_in(packet));
    release(segment_in(packet)->from->connection);
}

static bt_time recover(struct message *packet)
{
    const struct segment *segment = segment_in(packet);
    struct side *from = segment->from;
    if (segment->kind == SEGMENT_SYN_ACK || segment->kind == SEGMENT_REFUSAL) {
        /* An answer is only ever sent again because the question is. */
        ask_again(from->other);
    } else {
        const bt_time wait = is_gone(from) ? BT_FOREVER : back_off(from, segment->kind);
        if (wait != BT_FOREVER) {
            return wait;
        }
        from->has_given_up = true;
        connection_keep_alive(from->other);
    }
    release(from->connection);
    return BT_FOREVER;
}

static void describe(const struct message *packet, struct text *out)
{
    static const char *const words[] = {
        [SEGMENT_SYN] = "SYN",    [SEGMENT_SYN_ACK] = "SYN-ACK", [SEGMENT_ACK] = "ACK",
        [SEGMENT_FIN] = "FIN",    [SEGMENT_PROBE] = "probe",     [SEGMENT_RESET] = "RST",
        [SEGMENT_REFUSAL] = "RST"};
    const struct segment *segment = segment_in(packet);
    if (segment->kind == SEGMENT_DATA) {
        payload_describe(bytes_of(segment), segment->size, out);
    } else {
        text_append(out, words[segment->kind]);
    }
}

static const struct carrier segments = {arrive, recover, describe, capture};

static struct segment number_segment(struct side *from, enum segment_kind kind, size_t size)
{
    const uint32_t number = kind == SEGMENT_SYN || kind == SEGMENT_SYN_ACK ? from->first_number
                            : kind == SEGMENT_PROBE                        ? from->next_number - 1
                                                                           : from->next_number;
    from->next_number += (uint32_t)size + (kind == SEGMENT_FIN);
    return (struct segment){from, kind, size, number, from->expected_number};
}

/* `wait` is as for send_segment. */
static void transmit(struct side *from, enum segment_kind kind, size_t size, bt_time wait)
{
    struct segment segment = number_segment(from, kind, size);
    if (from->node == from->other->node && wait <= 0) {
        hear(&segment);
        return;
    }
    if (kind == SEGMENT_DATA && from->in_flight.count >= SEGMENTS_MAX) {
        struct segment *last = segment_in(CONTAINER_OF(from->in_flight.last, struct message, link));
        if (last->kind == SEGMENT_DATA) {
            last->size += size;
            return;
        }
    }
    if (from->route == NULL) {
        const uint16_t port = (from->is_server ? from : from->other)->endpoint.port;
        from->route =
            send_route(from->node, from->other->node, scratch_format("tcp:%u", port), &segments);
    }
    from->connection->holds++;
    send_segment(from->route, &segment, sizeof segment,
                 kind == SEGMENT_PROBE ? NULL : &from->in_flight, wait);
}

void connection_open(struct socket *socket, const struct path_taken *path)
{
    struct connection *connection = ARENA_NEW(struct connection);
    struct side *client = &connection->sides[0];
    struct side *server = &connection->sides[1];
    *client = (struct side){connection,
                            server,
                            .node = socket->node,
                            .power_losses = host_of(socket->node)->power_losses,
                            .endpoint = {path->from.host, socket->local.port},
                            .stuck_since = BT_FOREVER};
    *server = (struct side){connection,         client,
                            .node = path->node, .endpoint = path->to,
                            .is_server = true,  .stuck_since = BT_FOREVER};
    /* A new first number is how a dissector tells a port's next connection from its last. */
    static uint64_t sides_made;
    for (struct side *side = client; side <= server; side++) {
        side->first_number = (uint32_t)hash_mix(++sides_made);
        side->next_number = side->first_number + 1;
    }
    socket->state = SOCKET_CONNECTING;
    attach(client, socket);
    transmit(client, SEGMENT_SYN, 0, SEND_NOW);
}

size_t connection_unsent(const struct side *side)
{
    const struct side *reader = side->other;
    return byte_queue_size(&reader->queue) - MIN(reader->arrived, reader->window);
}

static size_t send_buffer(const struct side *side)
{
    return (size_t)side->socket->settings.of[SETTING_SEND_BUFFER];
}

size_t connection_room(const struct side *side)
{
    return send_buffer(side) - MIN(connection_unsent(side), send_buffer(side));
}

bool connection_is_writable(const struct side *side)
{
    return connection_room(side) >= connection_unsent(side) / 2;
}

void connection_write(struct side *side, struct transfer *transfer, size_t size)
{
    byte_queue_fill(&side->other->queue, transfer, size);
    transmit(side, SEGMENT_DATA, size, SEND_NOW);
}

void connection_consume(struct side *side, size_t size)
{
    side->promised -= MIN(side->promised, size);
    set_arrived(side, side->arrived - size, size);
}

void connection_send_end(struct side *side)
{
    if (!side->has_sent_end && !is_gone(side)) {
        side->has_sent_end = true;
        side->has_ended_first = !side->has_heard_end;
        side->socket->state = side->has_heard_end ? SOCKET_IDLE : side->socket->state;
        transmit(side, SEGMENT_FIN, 0, 0);
    }
}

void connection_leave(struct side *side, bool resets)
{
    struct socket *socket = side->socket;
    if (is_gone(side)) {
        connection_keep_alive(side->other);
    } else if (socket->state == SOCKET_CONNECTING) {
        side->is_over = true;
    } else if (socket->state == SOCKET_CONNECTED && resets) {
        side->is_over = true;
        transmit(side, SEGMENT_RESET, 0, 0);
    } else {
        connection_send_end(side);
    }
    /* Only a port that a program could ask for again is worth keeping from it. */
    if (socket->is_closed) {
        ports_release(socket, side->has_ended_first && !is_gone(side) &&
                                  (side->is_server || socket->chose_port));
    }
    side->socket = NULL;
    socket->side = NULL;
    release(side->connection);
}
