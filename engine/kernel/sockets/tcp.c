#include "engine/kernel/sockets/tcp.h"

#include "engine/kernel/byte_queue.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/socket_address.h"
#include "engine/kernel/sockets/connection.h"
#include "engine/kernel/sockets/endpoint.h"
#include "engine/kernel/sockets/ports.h"
#include "engine/kernel/sockets/short_read.h"
#include "engine/kernel/sockets/socket_options.h"
#include "engine/kernel/user.h"

#include <errno.h>
#include <poll.h>
#include <sys/param.h>

/* Makes it as good as new, apart from what bind has chosen. */
static void disconnect(struct socket *socket)
{
    if (socket->state == SOCKET_LISTENING) {
        ports_set_receiver(socket, false);
        socket_close_unaccepted(socket);
    } else if (socket->state != SOCKET_IDLE) {
        socket->error = ECONNRESET;
    }
    if (socket->side != NULL) {
        connection_leave(socket->side, true);
    }
    if (!socket->chose_port) {
        ports_release(socket, false);
    }
    if (!socket->chose_host) {
        socket->local.host = endpoint_any(socket->family == AF_INET).host;
    }
    socket->state = SOCKET_IDLE;
    socket->report = REPORTED_NOTHING;
    socket->shut = 0;
    socket_notify_state(socket);
}

static long begin_connecting(struct socket *socket, const struct socket_address *address)
{
    struct path_taken path;
    const long result = socket->state != SOCKET_IDLE
                            ? -EISCONN
                            : ports_route(socket, socket->family, address, &path);
    if (result < 0 || !ports_bind_any(socket)) {
        return result < 0 ? result : -EADDRNOTAVAIL;
    }
    socket->error = 0;
    socket->report = REPORTED_IN_PROGRESS;
    connection_open(socket, &path);
    return 0;
}

static long connect_tcp(struct socket *socket, const struct socket_address *address)
{
    if (address->family == AF_UNSPEC) {
        disconnect(socket);
        return 0;
    }
    if (socket->report == REPORTED_CONNECTED) {
        return -EISCONN;
    }
    const bt_time deadline = socket_deadline(socket, DIRECTION_OUT, 0);
    const bool is_first = socket->report == REPORTED_NOTHING;
    long result = is_first ? begin_connecting(socket, address) : 0;
    /* Even over loopback, Linux leaves the outcome for a later call to find. */
    if (result == 0 && is_first && deadline < 0) {
        return -EINPROGRESS;
    }
    while (result == 0 && socket->state == SOCKET_CONNECTING) {
        result = open_file_await(&socket->open, POLLOUT, deadline);
    }
    if (result < 0) {
        return result != -EAGAIN ? result : is_first ? -EINPROGRESS : -EALREADY;
    }
    if (socket->state == SOCKET_IDLE) {
        result = socket->error != 0 ? socket_take_error(socket) : -ECONNABORTED;
        disconnect(socket);
        return result;
    }
    socket->report = REPORTED_CONNECTED;
    return 0;
}

static long start_listening(struct socket *socket)
{
    if (socket->report != REPORTED_NOTHING || socket->state == SOCKET_LISTENING) {
        return socket->report != REPORTED_NOTHING ? -EINVAL : 0;
    }
    if (!ports_bind_any(socket) || !ports_is_clear(socket)) {
        return -EADDRINUSE;
    }
    ports_set_receiver(socket, true);
    ports_set_label(socket);
    return 0;
}

static long shut_down(struct socket *socket, unsigned directions)
{
    if (socket->state == SOCKET_LISTENING || socket->state == SOCKET_CONNECTING) {
        if (socket->state == SOCKET_CONNECTING || (directions & DIRECTION_IN) != 0) {
            disconnect(socket);
        }
        return 0;
    }
    const bool is_connected = socket->state == SOCKET_CONNECTED;
    socket->shut |= directions;
    if (is_connected) {
        socket->report = REPORTED_CONNECTED;
    }
    if (is_connected && (directions & DIRECTION_OUT) != 0) {
        connection_send_end(socket->side);
    }
    socket_notify_state(socket);
    return is_connected ? 0 : -ENOTCONN;
}

static long send_tcp(struct socket *socket, struct envelope *envelope)
{
    struct transfer *transfer = envelope->transfer;
    long result = (envelope->flags & MSG_FASTOPEN) != 0 ? -EOPNOTSUPP : 0;
    while (result == 0) {
        const bool is_connected = socket->state == SOCKET_CONNECTED;
        if (socket->state != SOCKET_CONNECTING &&
            (!is_connected || socket->error != 0 || (socket->shut & DIRECTION_OUT) != 0)) {
            result = socket->error != 0 && transfer->done == 0 ? socket_take_error(socket) : -EPIPE;
            break;
        }
        const size_t left = transfer->size - transfer->done;
        const size_t size = is_connected ? MIN(left, connection_room(socket->side)) : 0;
        if (size > 0) {
            connection_write(socket->side, transfer, size);
        } else if (left > 0 || !is_connected) {
            result = open_file_await(&socket->open, POLLOUT, envelope->deadline);
        }
        if (is_connected && size == left) {
            break;
        }
    }
    return transfer->done > 0 ? (long)transfer->done : result;
}

static size_t arrived_at(const struct socket *socket)
{
    return socket->side == NULL ? 0 : socket->side->arrived;
}

/* Reads from what has arrived: at least `least` bytes, if there are that many. */
static void read_arrived(struct socket *socket, const struct envelope *envelope, size_t least)
{
    struct side *side = socket->side;
    struct transfer *transfer = envelope->transfer;
    const size_t most = MIN(side->arrived, transfer->size - transfer->done);
    const size_t size = short_read_decide(side, least, most);
    if ((envelope->flags & MSG_TRUNC) != 0) {
        transfer->done += size;
    } else {
        transfer_put(transfer, byte_queue_front(&side->queue), size);
    }
    if ((envelope->flags & MSG_PEEK) != 0) {
        side->promised = MAX(side->promised, size);
    } else {
        connection_consume(side, size);
    }
    /* The rest arrives now, which is an edge for whoever took a short read to mean "no more". */
    if (size < most) {
        open_file_notify(&socket->open, SOCKET_READABLE);
    }
}

static bool has_no_more(const struct socket *socket)
{
    return socket->error != 0 || socket->state == SOCKET_IDLE || (socket->shut & DIRECTION_IN) != 0;
}

static long report_end(struct socket *socket)
{
    if (socket->side != NULL && socket->side->has_heard_end) {
        return 0;
    }
    return socket->error != 0                   ? socket_take_error(socket)
           : (socket->shut & DIRECTION_IN) != 0 ? 0
                                                : -ENOTCONN;
}

static long receive_tcp(struct socket *socket, struct envelope *envelope)
{
    const struct transfer *transfer = envelope->transfer;
    const size_t target = socket_receive_target(socket, envelope);
    long result = socket->state == SOCKET_LISTENING ? -ENOTCONN : 0;
    for (;;) {
        const bool is_last = result < 0 || has_no_more(socket);
        /* A peek consumes nothing, so it has only one go. */
        const size_t enough = (envelope->flags & MSG_PEEK) != 0 && !is_last ? target : 1;
        if (arrived_at(socket) >= enough) {
            read_arrived(socket, envelope, target - transfer->done);
            if (transfer->done >= MIN(target, transfer->size)) {
                return (long)transfer->done;
            }
        }
        if (is_last) {
            return transfer->done > 0 ? (long)transfer->done
                   : result < 0       ? result
                                      : report_end(socket);
        }
        result = open_file_await(&socket->open, POLLIN, envelope->deadline);
    }
}

static unsigned poll_tcp(struct socket *socket)
{
    if (socket->state == SOCKET_LISTENING) {
        return socket->unaccepted.count > 0 ? SOCKET_READABLE : 0;
    }
    struct side *side = socket->side;
    /* Whoever sees that the stream has ended knows that all of it has arrived. */
    if (side != NULL && has_no_more(socket)) {
        side->promised = side->arrived;
    }
    const bool is_writable =
        socket->state == SOCKET_IDLE ||
        (socket->state == SOCKET_CONNECTED &&
         ((socket->shut & DIRECTION_OUT) != 0 || connection_is_writable(side)));
    const bool is_readable = arrived_at(socket) >= (size_t)socket->settings.of[SETTING_LOW_WATER];
    return socket_poll_common(socket) | (socket->state == SOCKET_IDLE ? POLLHUP : 0) |
           (is_readable ? SOCKET_READABLE : 0) | (is_writable ? SOCKET_WRITABLE : 0);
}

static size_t count_queued(struct socket *socket, bool is_outgoing)
{
    struct side *side = socket->side;
    if (side == NULL || is_outgoing) {
        return side == NULL ? 0 : connection_unsent(side);
    }
    side->promised = side->arrived;
    return side->arrived;
}

static void close_tcp(struct socket *socket)
{
    const struct linger linger = socket->settings.linger;
    socket_close_unaccepted(socket);
    if (socket->side != NULL) {
        connection_leave(socket->side, socket->is_unaccepted || arrived_at(socket) > 0 ||
                                           (linger.l_onoff != 0 && linger.l_linger == 0));
    }
    ports_release(socket, false);
}

const struct protocol tcp_protocol = {.name = "tcp",
                                      .number = IPPROTO_TCP,
                                      .bind = ports_bind,
                                      .connect = connect_tcp,
                                      .listen = start_listening,
                                      .shut_down = shut_down,
                                      .send = send_tcp,
                                      .receive = receive_tcp,
                                      .poll = poll_tcp,
                                      .get_name = ports_get_name,
                                      .count_queued = count_queued,
                                      .close = close_tcp};
