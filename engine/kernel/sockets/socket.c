#include "engine/kernel/sockets/socket.h"

#include "engine/base/text.h"
#include "engine/core/clock.h"
#include "engine/core/node.h"
#include "engine/core/scratch.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/signal.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>

static struct socket *socket_of(struct open_file *file)
{
    return CONTAINER_OF(file, struct socket, open);
}

struct socket *socket_refer(struct socket *socket)
{
    socket->references++;
    return socket;
}

void socket_forget(struct socket *socket)
{
    if (socket != NULL && --socket->references == 0) {
        arena_release(socket, sizeof *socket);
    }
}

void socket_set_label(struct socket *socket, const char *text)
{
    struct text *label = scratch_text();
    text_append(label, socket->protocol->name);
    text_append(label, " ");
    text_append(label, text);
    socket->open.label = arena_string(label->bytes);
}

long socket_take_error(struct socket *socket)
{
    const long result = -socket->error;
    socket->error = 0;
    return result;
}

bt_time socket_deadline(const struct socket *socket, enum direction direction, int flags)
{
    if ((flags & MSG_DONTWAIT) != 0 || (socket->open.flags & O_NONBLOCK) != 0) {
        return -1;
    }
    const struct socket_options *settings = &socket->settings;
    return clock_after(direction == DIRECTION_IN ? settings->receive_timeout
                                                 : settings->send_timeout);
}

unsigned socket_poll_common(const struct socket *socket)
{
    return (socket->error != 0 ? POLLERR : 0) | (socket->shut == DIRECTION_BOTH ? POLLHUP : 0) |
           ((socket->shut & DIRECTION_IN) != 0 ? SOCKET_READABLE | POLLRDHUP : 0);
}

void socket_notify_state(struct socket *socket)
{
    open_file_notify(&socket->open, SOCKET_READABLE | SOCKET_WRITABLE | socket_poll_common(socket) |
                                        (socket->state == SOCKET_IDLE ? POLLHUP : 0));
}

size_t socket_receive_target(const struct socket *socket, const struct envelope *envelope)
{
    const size_t size = envelope->transfer->size;
    const size_t low_water = (size_t)socket->settings.of[SETTING_LOW_WATER];
    return MAX(1, (envelope->flags & MSG_WAITALL) != 0 ? size : MIN(size, low_water));
}

long socket_send(struct socket *socket, struct envelope *envelope)
{
    if ((envelope->flags & MSG_OOB) != 0 && socket->type == SOCK_STREAM) {
        call_refuse("out-of-band data is not simulated");
    }
    if ((envelope->flags & MSG_OOB) != 0) {
        return -EOPNOTSUPP;
    }
    envelope->deadline = socket_deadline(socket, DIRECTION_OUT, envelope->flags);
    const long result = socket->protocol->send(socket, envelope);
    if (result == -EPIPE && socket->type == SOCK_STREAM && (envelope->flags & MSG_NOSIGNAL) == 0) {
        signal_raise(SIGPIPE);
    }
    return result;
}

long socket_receive(struct socket *socket, struct envelope *envelope)
{
    if ((envelope->flags & MSG_ERRQUEUE) != 0 && socket->family != AF_UNIX) {
        return -EAGAIN;
    }
    if ((envelope->flags & MSG_OOB) != 0 && socket->protocol->number != IPPROTO_UDP) {
        return socket->type == SOCK_STREAM ? -EINVAL : -EOPNOTSUPP;
    }
    envelope->deadline = socket_deadline(socket, DIRECTION_IN, envelope->flags);
    return socket->protocol->receive(socket, envelope);
}

struct ucred socket_credentials(pid_t process)
{
    const uid_t user = process == 0 ? (uid_t)-1 : NODE_USER_ID;
    return (struct ucred){process, user, user};
}

static long read_socket(struct open_file *file, struct transfer *transfer)
{
    return transfer->size == 0
               ? 0
               : socket_receive(socket_of(file), &(struct envelope){.transfer = transfer});
}

static long write_socket(struct open_file *file, struct transfer *transfer)
{
    return socket_send(socket_of(file), &(struct envelope){.transfer = transfer});
}

static unsigned poll_socket(struct open_file *file)
{
    return socket_of(file)->protocol->poll(socket_of(file));
}

static long control(struct open_file *file, unsigned request, long argument)
{
    struct socket *socket = socket_of(file);
    if (request == FIONREAD || request == TIOCOUTQ) {
        if (socket->state == SOCKET_LISTENING &&
            (request == FIONREAD || socket->family != AF_UNIX)) {
            return -EINVAL;
        }
        int *count = USER_OUT(int, argument);
        *count = (int)socket->protocol->count_queued(socket, request == TIOCOUTQ);
    } else if (request == FIOASYNC) {
        /* nginx will not start without it, though it never needs the signal. */
        file->flags = (file->flags & ~O_ASYNC) | (*USER_IN(int, argument) != 0 ? O_ASYNC : 0);
    } else if (request == SIOCATMARK && socket->type == SOCK_STREAM) {
        *USER_OUT(int, argument) = 0;
    } else {
        return -ENOTTY;
    }
    return 0;
}

static void describe(struct open_file *file, struct stat *status)
{
    (void)file;
    status->st_mode = S_IFSOCK | ACCESSPERMS;
}

static void close_socket(struct open_file *file)
{
    struct socket *socket = socket_of(file);
    socket->is_closed = true;
    socket->protocol->close(socket);
    socket_forget(socket);
}

static const struct open_file_ops ops = {.points = POINTS_ALWAYS,
                                         .read = read_socket,
                                         .write = write_socket,
                                         .poll = poll_socket,
                                         .control = control,
                                         .describe = describe,
                                         .close = close_socket};

struct socket *socket_new(const struct protocol *protocol, int family, int type, bt_node *node)
{
    struct socket *socket = ARENA_NEW(struct socket);
    socket->open =
        (struct open_file){&ops, protocol->name, .flags = O_RDWR, .may_lag = family != AF_UNIX};
    socket->protocol = protocol;
    socket->family = family;
    socket->type = type;
    socket->node = node;
    socket->references = 1;
    socket->local = endpoint_any(family == AF_INET);
    socket_options_start(socket);
    return socket;
}

struct socket *socket_need(long number)
{
    struct open_file *file = descriptors_need(number);
    if (file->ops != &ops) {
        call_fail(-ENOTSOCK);
    }
    return socket_of(file);
}

struct socket *socket_new_unaccepted(struct socket *listener)
{
    struct socket *socket =
        socket_new(listener->protocol, listener->family, listener->type, listener->node);
    socket->state = SOCKET_CONNECTED;
    socket->is_unaccepted = true;
    list_append(&listener->unaccepted, &socket->accept_link);
    /* All that wait are woken, so the schedule decides who accepts. */
    open_file_notify(&listener->open, SOCKET_READABLE);
    return socket;
}

struct socket *socket_take_unaccepted(struct socket *listener)
{
    struct socket *socket = CONTAINER_OF(listener->unaccepted.first, struct socket, accept_link);
    list_remove(&listener->unaccepted, &socket->accept_link);
    return socket;
}

void socket_close_unaccepted(struct socket *listener)
{
    while (listener->unaccepted.count > 0) {
        close_socket(&socket_take_unaccepted(listener)->open);
    }
}
