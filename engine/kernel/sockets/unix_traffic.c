#include "engine/kernel/sockets/unix_traffic.h"

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/sockets/ancillary.h"
#include "engine/kernel/sockets/packet.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/kernel/sockets/socket_options.h"
#include "engine/kernel/sockets/unix_names.h"
#include "engine/kernel/user.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>

/* As on Linux. */
enum {
    DATAGRAM_BACKLOG = 10,
    STREAM_PACKET_MAX = 36544,
    DATAGRAM_MARGIN = 32,
    STREAM_MARGIN = 64
};

void unix_join_crowd(struct socket *socket, struct socket *other)
{
    ARRAY_EACH (each, &other->crowd) {
        if (*each == socket) {
            return;
        }
    }
    array_push(&other->crowd, socket_refer(socket));
}

void unix_release_crowd(struct socket *socket)
{
    if (socket->crowd.count == 0) {
        return;
    }
    /* Whoever hears may poll, and so join again. */
    __typeof__(socket->crowd) crowd = socket->crowd;
    memset(&socket->crowd, 0, sizeof socket->crowd);
    ARRAY_EACH (each, &crowd) {
        open_file_notify(&(*each)->open, SOCKET_WRITABLE);
        socket_forget(*each);
    }
    array_free(&crowd);
}

static size_t send_buffer(const struct socket *socket)
{
    return (size_t)socket->settings.of[SETTING_SEND_BUFFER];
}

static bool is_writable(const struct socket *socket)
{
    return socket->state != SOCKET_LISTENING && socket->charged < send_buffer(socket) / 4;
}

static bool is_too_full_for(const struct socket *receiver, const struct socket *sender)
{
    return receiver->type == SOCK_DGRAM && receiver->peer != sender &&
           receiver->packets.count > DATAGRAM_BACKLOG;
}

static void post(struct socket *sender, struct socket *receiver, const struct envelope *envelope,
                 size_t size)
{
    const bool is_first = envelope->transfer->done == 0;
    struct packet *packet = packet_new(envelope->transfer, size);
    if (is_first) {
        ancillary_enclose_files(envelope, packet);
    }
    packet->sender = socket_refer(sender);
    packet->process = process_current()->id;
    sender->charged += packet_cost(packet);
    packet_enqueue(receiver, packet);
}

static void discard_first(struct socket *socket)
{
    struct packet *packet = packet_first(socket);
    struct socket *sender = packet->sender;
    list_remove(&socket->packets, &packet->link);
    sender->charged -= packet_cost(packet);
    if (is_writable(sender)) {
        open_file_notify(&sender->open, SOCKET_WRITABLE);
    }
    socket_forget(sender);
    packet_free(packet);
    unix_release_crowd(socket);
}

void unix_discard_packets(struct socket *socket)
{
    while (socket->packets.count > 0) {
        discard_first(socket);
    }
}

bool unix_may_send(const struct socket *sender, const struct socket *receiver)
{
    return receiver->peer == NULL || receiver->peer == sender;
}

void unix_set_peer(struct socket *socket, struct socket *peer)
{
    struct socket *old = socket->peer;
    socket->peer = peer == NULL ? NULL : socket_refer(peer);
    if (old != NULL && old != peer && socket->packets.count > 0) {
        unix_discard_packets(socket);
        if (old->peer == socket) {
            old->error = ECONNRESET;
            open_file_notify(&old->open, POLLERR);
        }
    }
    socket_forget(old);
}

/* Waits until the socket may have another packet under way. Returns 0 or a negative errno. */
static long await_room(struct socket *socket, const struct envelope *envelope)
{
    for (;;) {
        if (socket->error != 0 || (socket->shut & DIRECTION_OUT) != 0) {
            return socket->error != 0 ? socket_take_error(socket) : -EPIPE;
        }
        if (socket->charged < send_buffer(socket)) {
            return 0;
        }
        const long result = open_file_await(&socket->open, POLLOUT, envelope->deadline);
        if (result < 0) {
            return result;
        }
    }
}

long unix_send_bytes(struct socket *socket, struct envelope *envelope)
{
    if (envelope->address != NULL) {
        return socket->state == SOCKET_CONNECTED ? -EISCONN : -EOPNOTSUPP;
    }
    const struct transfer *transfer = envelope->transfer;
    long result = socket->peer == NULL                  ? -ENOTCONN
                  : (socket->shut & DIRECTION_OUT) != 0 ? -EPIPE
                                                        : 0;
    while (result == 0 && transfer->done < transfer->size) {
        result = await_room(socket, envelope);
        if (result == 0 && (socket->peer->shut & DIRECTION_IN) != 0) {
            result = -EPIPE;
        } else if (result == 0) {
            const size_t most = MIN(STREAM_PACKET_MAX, send_buffer(socket) / 2 - STREAM_MARGIN);
            post(socket, socket->peer, envelope, MIN(transfer->size - transfer->done, most));
        }
    }
    return transfer->done > 0 ? (long)transfer->done : result;
}

/* Whom a packet is for, if that socket will take it. */
static long find_receiver(struct socket *socket, const struct envelope *envelope,
                          struct socket **receiver)
{
    *receiver = socket->peer;
    const long result = envelope->address != NULL && socket->type == SOCK_DGRAM
                            ? unix_names_find(socket, envelope->address, receiver)
                        : *receiver == NULL ? -ENOTCONN
                                            : 0;
    if (result < 0 || !unix_may_send(socket, *receiver)) {
        return result < 0 ? result : -EPERM;
    }
    if ((*receiver)->is_closed && socket->type == SOCK_DGRAM) {
        unix_set_peer(socket, NULL);
        return -ECONNREFUSED;
    }
    return ((*receiver)->shut & DIRECTION_IN) != 0 ? -EPIPE : 0;
}

long unix_send_packet(struct socket *socket, struct envelope *envelope)
{
    if (socket->type == SOCK_SEQPACKET && (socket->error != 0 || socket->peer == NULL)) {
        return socket->error != 0 ? socket_take_error(socket) : -ENOTCONN;
    }
    if (envelope->transfer->size > send_buffer(socket) - DATAGRAM_MARGIN) {
        return -EMSGSIZE;
    }
    for (;;) {
        struct socket *receiver = NULL;
        long result = await_room(socket, envelope);
        result = result < 0 ? result : find_receiver(socket, envelope, &receiver);
        if (result == 0 && !is_too_full_for(receiver, socket)) {
            post(socket, receiver, envelope, envelope->transfer->size);
            return (long)envelope->transfer->size;
        }
        if (result == 0) {
            unix_join_crowd(socket, receiver);
            result = open_file_await(&socket->open, POLLOUT, envelope->deadline);
        }
        if (result < 0) {
            return result;
        }
    }
}

static bool passes_credentials(const struct socket *socket)
{
    return socket->settings.of[SETTING_PASSES_CREDENTIALS] != 0;
}

static void tell_sender(const struct socket *socket, const struct packet *packet,
                        struct envelope *envelope)
{
    if (envelope->address != NULL && packet->sender->name != NULL) {
        *envelope->address = *packet->sender->name;
    }
    if (passes_credentials(socket)) {
        const struct ucred sender = socket_credentials(packet->process);
        ancillary_put(envelope, SOL_SOCKET, SCM_CREDENTIALS, &sender, sizeof sender);
    }
}

long unix_receive_packet(struct socket *socket, struct envelope *envelope)
{
    long result = socket->type == SOCK_SEQPACKET && socket->state != SOCKET_CONNECTED
                      ? -ENOTCONN
                      : packet_await(socket, envelope);
    if (result > 0) {
        const struct packet *packet = packet_first(socket);
        result = packet_read(packet, envelope);
        tell_sender(socket, packet, envelope);
        ancillary_put_files(envelope, packet);
        if ((envelope->flags & MSG_PEEK) == 0) {
            discard_first(socket);
        }
    }
    return result;
}

/* Reads what is queued. Returns whether the read must end here: files mark a boundary, and so does
 * a change of sender for a reader that asks who it is. */
static bool read_queued(struct socket *socket, struct envelope *envelope, pid_t *process)
{
    struct transfer *transfer = envelope->transfer;
    for (struct list_link *link = socket->packets.first; link != NULL;) {
        struct packet *packet = CONTAINER_OF(link, struct packet, link);
        link = link->next;
        if (*process == 0) {
            *process = packet->process;
            tell_sender(socket, packet, envelope);
        } else if (passes_credentials(socket) && packet->process != *process) {
            return true;
        }
        const bool has_files = packet->files.count > 0;
        const size_t size = MIN(packet->size - packet->taken, transfer->size - transfer->done);
        transfer_put(transfer, packet->bytes + packet->taken, size);
        ancillary_put_files(envelope, packet);
        if ((envelope->flags & MSG_PEEK) == 0) {
            packet->taken += size;
            while (packet->files.count > 0) {
                open_file_release(packet->files.items[--packet->files.count]);
            }
            if (packet->taken == packet->size) {
                discard_first(socket);
            }
        }
        if (has_files || transfer->done == transfer->size) {
            return true;
        }
    }
    return (envelope->flags & MSG_PEEK) != 0 && transfer->done > 0;
}

long unix_receive_bytes(struct socket *socket, struct envelope *envelope)
{
    const struct transfer *transfer = envelope->transfer;
    const size_t target = socket_receive_target(socket, envelope);
    long result = socket->state == SOCKET_CONNECTED ? 0 : -EINVAL;
    pid_t process = 0;
    while (result == 0 && !read_queued(socket, envelope, &process) && transfer->done < target) {
        if (socket->error != 0 || (socket->shut & DIRECTION_IN) != 0) {
            result = socket_take_error(socket);
            break;
        }
        result = open_file_await(&socket->open, POLLIN, envelope->deadline);
    }
    return transfer->done > 0 ? (long)transfer->done : result;
}

unsigned unix_poll(struct socket *socket)
{
    const bool is_held_up = socket->peer != NULL && is_too_full_for(socket->peer, socket);
    if (is_held_up) {
        unix_join_crowd(socket, socket->peer);
    }
    return socket_poll_common(socket) |
           (socket->packets.count + socket->unaccepted.count > 0 ? SOCKET_READABLE : 0) |
           (socket->type != SOCK_DGRAM && socket->state == SOCKET_IDLE ? POLLHUP : 0) |
           (is_writable(socket) && !is_held_up ? SOCKET_WRITABLE | POLLWRBAND : 0);
}

size_t unix_count_queued(struct socket *socket, bool is_outgoing)
{
    if (is_outgoing) {
        return socket->charged;
    }
    size_t count = 0;
    LIST_EACH (link, &socket->packets) {
        const struct packet *packet = CONTAINER_OF(link, struct packet, link);
        count += packet->size - packet->taken;
        if (socket->type == SOCK_DGRAM) {
            break;
        }
    }
    return count;
}
