#include "engine/kernel/sockets/unix.h"

#include "engine/core/scratch.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/socket_address.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/kernel/sockets/socket_options.h"
#include "engine/kernel/sockets/unix_names.h"
#include "engine/kernel/sockets/unix_traffic.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <poll.h>

void unix_pair(struct socket *first, struct socket *second, pid_t second_process)
{
    first->state = second->state = SOCKET_CONNECTED;
    first->peer = socket_refer(second);
    second->peer = socket_refer(first);
    first->peer_process = second_process;
    second->peer_process = process_current()->id;
}

static long connect_to_listener(struct socket *socket, const struct socket_address *address)
{
    const bt_time deadline = socket_deadline(socket, DIRECTION_OUT, 0);
    struct socket *listener = NULL;
    long result = 0;
    while ((result = unix_names_find(socket, address, &listener)) == 0) {
        if (listener->state != SOCKET_LISTENING || (listener->shut & DIRECTION_IN) != 0) {
            return -ECONNREFUSED;
        }
        if (!socket_backlog_is_full(listener)) {
            break;
        }
        unix_join_crowd(socket, listener);
        result = open_file_await(&socket->open, POLLOUT, deadline);
        if (result < 0) {
            break;
        }
    }
    if (result < 0 || socket->state != SOCKET_IDLE) {
        return result < 0 ? result : socket->state == SOCKET_CONNECTED ? -EISCONN : -EINVAL;
    }
    struct socket *other = socket_new_unaccepted(listener);
    other->name = listener->name;
    other->open.label =
        arena_string(scratch_format("%s from %s", listener->open.label, socket->open.label));
    other->settings.of[SETTING_PASSES_CREDENTIALS] =
        listener->settings.of[SETTING_PASSES_CREDENTIALS];
    unix_pair(socket, other, listener->peer_process);
    return 0;
}

static long connect_datagrams(struct socket *socket, const struct socket_address *address)
{
    struct socket *other = NULL;
    const long result = address->family == AF_UNSPEC ? 0 : unix_names_find(socket, address, &other);
    if (result < 0 || (other != NULL && !unix_may_send(socket, other))) {
        return result < 0 ? result : -EPERM;
    }
    unix_set_peer(socket, other);
    return 0;
}

static long start_listening(struct socket *socket)
{
    if (socket->name == NULL || socket->state == SOCKET_CONNECTED) {
        return -EINVAL;
    }
    socket->peer_process = process_current()->id;
    return 0;
}

static long shut_down(struct socket *socket, unsigned directions)
{
    socket->shut |= directions;
    socket_notify_state(socket);
    unix_release_crowd(socket);
    struct socket *peer = socket->peer;
    if (peer != NULL && socket->type != SOCK_DGRAM) {
        peer->shut |= ((directions & DIRECTION_IN) != 0 ? DIRECTION_OUT : 0) |
                      ((directions & DIRECTION_OUT) != 0 ? DIRECTION_IN : 0);
        socket_notify_state(peer);
    }
    return 0;
}

static void close_unix(struct socket *socket)
{
    struct socket *peer = socket->peer;
    unix_names_release(socket);
    socket_close_unaccepted(socket);
    if (peer != NULL && socket->type != SOCK_DGRAM &&
        (socket->packets.count > 0 || socket->is_unaccepted)) {
        peer->error = ECONNRESET;
    }
    shut_down(socket, DIRECTION_BOTH);
    socket->peer = NULL;
    socket_forget(peer);
    unix_discard_packets(socket);
}

#define UNIX_PROTOCOL                                                                              \
    .name = "unix", .bind = unix_names_bind, .shut_down = shut_down, .poll = unix_poll,            \
    .get_name = unix_names_get, .count_queued = unix_count_queued, .close = close_unix

const struct protocol *unix_protocol(int type)
{
    static const struct protocol stream = {UNIX_PROTOCOL, .connect = connect_to_listener,
                                           .listen = start_listening, .send = unix_send_bytes,
                                           .receive = unix_receive_bytes};
    static const struct protocol sequence = {UNIX_PROTOCOL, .connect = connect_to_listener,
                                             .listen = start_listening, .send = unix_send_packet,
                                             .receive = unix_receive_packet};
    static const struct protocol datagram = {UNIX_PROTOCOL, .connect = connect_datagrams,
                                             .send = unix_send_packet,
                                             .receive = unix_receive_packet};
    return type == SOCK_STREAM      ? &stream
           : type == SOCK_SEQPACKET ? &sequence
           : type == SOCK_DGRAM     ? &datagram
                                    : NULL;
}
