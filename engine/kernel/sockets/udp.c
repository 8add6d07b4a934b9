#include "engine/kernel/sockets/udp.h"

#include "engine/base/list.h"
#include "engine/base/text.h"
#include "engine/core/scratch.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/socket_address.h"
#include "engine/kernel/sockets/ancillary.h"
#include "engine/kernel/sockets/capture.h"
#include "engine/kernel/sockets/endpoint.h"
#include "engine/kernel/sockets/packet.h"
#include "engine/kernel/sockets/payload.h"
#include "engine/kernel/sockets/ports.h"
#include "engine/kernel/sockets/socket_options.h"
#include "engine/models/disk/caller.h"
#include "engine/models/network/message.h"
#include "engine/models/network/send.h"

#include <errno.h>
#include <poll.h>

enum {
    PAYLOAD_MAX_V4 = 65507,
    PAYLOAD_MAX_V6 = 65527,

    /* The numbers of the interfaces. */
    INTERFACE_LOOPBACK = 1,
    INTERFACE_NETWORK = 2
};

static const struct packet *packet_in(const struct message *message)
{
    return (const struct packet *)(const void *)message->data;
}

/* Only a connected socket hears that nobody had the port. */
static void hear_refusal(bt_node *node, const struct packet *refused)
{
    struct socket *socket = ports_find(node, &udp_protocol, &refused->to, &refused->from);
    if (socket != NULL && socket->state == SOCKET_CONNECTED) {
        socket->error = ECONNREFUSED;
        open_file_notify(&socket->open, POLLERR);
    }
}

static void arrive_refusal(struct message *message)
{
    hear_refusal(message->route->to->node, packet_in(message));
}

static void describe_refusal(const struct message *message, struct text *out)
{
    text_format(out, "port %u is unreachable", packet_in(message)->to.port);
}

static void capture_refusal(const struct message *message, bool is_lost)
{
    const struct packet *refused = packet_in(message);
    capture_packet(message->route, (struct captured){PACKET_UNREACHABLE, &refused->to,
                                                     &refused->from, .is_lost = is_lost});
}

static const struct carrier refusals = {arrive_refusal, NULL, describe_refusal, capture_refusal};

/* Takes over the packet. */
static void deliver(bt_node *from, bt_node *to, struct packet *packet)
{
    struct socket *socket = ports_find(to, &udp_protocol, &packet->from, &packet->to);
    if (socket == NULL && from == to) {
        hear_refusal(from, packet);
    } else if (socket == NULL) {
        send_datagram(send_route(to, from, "icmp", &refusals), packet, sizeof *packet);
    } else if (socket->charged > (size_t)socket->settings.of[SETTING_RECEIVE_BUFFER]) {
        EMIT_NOTE("drop a datagram: the buffer of %s is full", socket->open.label);
    } else {
        socket->charged += packet_cost(packet);
        packet_enqueue(socket, packet);
        return;
    }
    packet_free(packet);
}

static void arrive(struct message *message)
{
    struct packet *packet = packet_copy(packet_in(message));
    packet->lineage = message->lineage;
    deliver(message->route->from->node, message->route->to->node, packet);
}

static void describe(const struct message *message, struct text *out)
{
    const struct packet *packet = packet_in(message);
    payload_describe(packet->bytes, packet->size, out);
}

static void capture(const struct message *message, bool is_lost)
{
    const struct packet *packet = packet_in(message);
    capture_packet(message->route,
                   (struct captured){PACKET_DATAGRAM, &packet->from, &packet->to, packet->bytes,
                                     packet->size, .is_lost = is_lost});
}

static const struct carrier datagrams = {arrive, NULL, describe, capture};

/* An IPv6 socket takes IPv4 addresses too. */
static long route(const struct socket *socket, const struct socket_address *address,
                  struct path_taken *path)
{
    return ports_route(socket, address->family == AF_INET ? AF_INET : socket->family, address,
                       path);
}

static void disconnect(struct socket *socket)
{
    socket->state = SOCKET_IDLE;
    if (!socket->chose_host) {
        socket->local.host = endpoint_any(socket->family == AF_INET).host;
    }
}

static long connect_udp(struct socket *socket, const struct socket_address *address)
{
    if (address->family == AF_UNSPEC) {
        disconnect(socket);
        if (!socket->chose_port) {
            ports_release(socket, false);
            socket->local.port = 0;
        }
        return 0;
    }
    struct path_taken path;
    const long result = ports_bind_any(socket) ? route(socket, address, &path) : -EAGAIN;
    if (result == 0) {
        socket->state = SOCKET_CONNECTED;
        socket->local.host = path.from.host;
        socket->remote = path.to;
        ports_set_label(socket);
    }
    return result;
}

static long find_path(struct socket *socket, const struct envelope *envelope,
                      struct path_taken *path)
{
    if (!ports_bind_any(socket)) {
        return -EAGAIN;
    }
    if (envelope->address != NULL) {
        const long result = route(socket, envelope->address, path);
        path->from.port = socket->local.port;
        return result == 0 && path->to.port == 0 ? -EINVAL : result;
    }
    *path = (struct path_taken){socket->local, socket->remote,
                                endpoint_node(&socket->remote, socket->node)};
    return socket->state == SOCKET_CONNECTED ? 0 : -EDESTADDRREQ;
}

static long send_udp(struct socket *socket, struct envelope *envelope)
{
    if ((envelope->flags & MSG_MORE) != 0) {
        call_refuse("MSG_MORE is not simulated for UDP");
    }
    const size_t size = envelope->transfer->size;
    struct path_taken path;
    const long result = find_path(socket, envelope, &path);
    if (result < 0 || size > (endpoint_is_v4(&path.to) ? PAYLOAD_MAX_V4 : PAYLOAD_MAX_V6)) {
        return result < 0 ? result : -EMSGSIZE;
    }
    if (socket->error != 0 || (socket->shut & DIRECTION_OUT) != 0) {
        return socket->error != 0 ? socket_take_error(socket) : -EPIPE;
    }
    struct packet *packet = packet_new(envelope->transfer, size);
    packet->from = path.from;
    packet->to = path.to;
    if (path.node == socket->node) {
        deliver(socket->node, socket->node, packet);
    } else {
        const char *label = scratch_format("udp:%u", path.to.port);
        send_datagram(send_route(socket->node, path.node, label, &datagrams), packet,
                      sizeof *packet + size);
        packet_free(packet);
    }
    return (long)size;
}

static void tell_destination(const struct socket *socket, const struct endpoint *to,
                             struct envelope *envelope)
{
    const unsigned interface = endpoint_is_loopback(to) ? INTERFACE_LOOPBACK : INTERFACE_NETWORK;
    if (socket->settings.of[SETTING_TELLS_V6_DESTINATION] != 0) {
        const struct in6_pktinfo info = {to->host, interface};
        ancillary_put(envelope, SOL_IPV6, IPV6_PKTINFO, &info, sizeof info);
    }
    if (socket->settings.of[SETTING_TELLS_V4_DESTINATION] != 0 && endpoint_is_v4(to)) {
        const struct in_addr host = {to->host.s6_addr32[3]};
        const struct in_pktinfo info = {(int)interface, host, host};
        ancillary_put(envelope, SOL_IP, IP_PKTINFO, &info, sizeof info);
    }
}

static void discard_first(struct socket *socket)
{
    struct packet *packet = packet_first(socket);
    list_remove(&socket->packets, &packet->link);
    socket->charged -= packet_cost(packet);
    packet_free(packet);
}

static long receive_udp(struct socket *socket, struct envelope *envelope)
{
    long result = packet_await(socket, envelope);
    if (result > 0) {
        const struct packet *packet = packet_first(socket);
        result = packet_read(packet, envelope);
        if (envelope->address != NULL) {
            endpoint_spell(&packet->from, socket->family, envelope->address);
        }
        tell_destination(socket, &packet->to, envelope);
        task_current()->prompt = packet->lineage;
        if ((envelope->flags & MSG_PEEK) == 0) {
            discard_first(socket);
        }
    }
    return result;
}

static long shut_down(struct socket *socket, unsigned directions)
{
    socket->shut |= directions;
    socket_notify_state(socket);
    return socket->state == SOCKET_CONNECTED ? 0 : -ENOTCONN;
}

static unsigned poll_udp(struct socket *socket)
{
    return socket_poll_common(socket) | (socket->packets.count > 0 ? SOCKET_READABLE : 0) |
           SOCKET_WRITABLE | POLLWRBAND;
}

static size_t count_queued(struct socket *socket, bool is_outgoing)
{
    return is_outgoing || socket->packets.count == 0 ? 0 : packet_first(socket)->size;
}

static void close_udp(struct socket *socket)
{
    ports_release(socket, false);
    while (socket->packets.count > 0) {
        discard_first(socket);
    }
}

const struct protocol udp_protocol = {.name = "udp",
                                      .number = IPPROTO_UDP,
                                      .bind = ports_bind,
                                      .connect = connect_udp,
                                      .shut_down = shut_down,
                                      .send = send_udp,
                                      .receive = receive_udp,
                                      .poll = poll_udp,
                                      .get_name = ports_get_name,
                                      .count_queued = count_queued,
                                      .close = close_udp};
