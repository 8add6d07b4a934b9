/* The system calls that make sockets, name them and connect them. */
#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/server.h"
#include "engine/kernel/socket_address.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/kernel/sockets/tcp.h"
#include "engine/kernel/sockets/udp.h"
#include "engine/kernel/sockets/unix.h"
#include "engine/kernel/sockets/unix_traffic.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/syscall.h>

enum {
    CREATION_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC,
    TYPE_MASK = 0xf,
    BACKLOG_MAX = 4096
};

/* Fails the call being served unless the first three arguments describe a socket. */
static const struct protocol *need_protocol(const long *arguments)
{
    const int family = (int)arguments[0];
    const int type = (int)arguments[1] & ~CREATION_FLAGS;
    const int number = (int)arguments[2];
    if (type < 0 || type > SOCK_PACKET) {
        call_fail(-EINVAL);
    }
    if (family != AF_UNIX && family != AF_INET && family != AF_INET6) {
        call_fail(-EAFNOSUPPORT);
    }
    const struct protocol *protocol = family == AF_UNIX     ? unix_protocol(type)
                                      : type == SOCK_STREAM ? &tcp_protocol
                                      : type == SOCK_DGRAM  ? &udp_protocol
                                                            : NULL;
    if (protocol == NULL) {
        call_fail(type == SOCK_RAW ? -EPERM : -ESOCKTNOSUPPORT);
    }
    if (number != 0 && number != (family == AF_UNIX ? PF_UNIX : protocol->number)) {
        call_fail(-EPROTONOSUPPORT);
    }
    return protocol;
}

static struct socket *make(const struct protocol *protocol, const long *arguments)
{
    static unsigned made;
    struct socket *socket =
        socket_new(protocol, (int)arguments[0], (int)arguments[1] & TYPE_MASK, run.node);
    socket_set_label(socket, scratch_format("socket %u", ++made));
    return socket;
}

static int add_descriptor(struct socket *socket, long flags)
{
    socket->open.flags |= (flags & SOCK_NONBLOCK) != 0 ? O_NONBLOCK : 0;
    return (int)descriptors_add(&socket->open, 0, (flags & SOCK_CLOEXEC) != 0);
}

SYSCALL(socket, "dxd", CALL_ON_PATH)
{
    server_wait_if_held();
    const struct protocol *protocol = need_protocol(arguments);
    descriptors_need_room(1);
    struct socket *socket = make(protocol, arguments);
    const int number = add_descriptor(socket, arguments[1]);
    call_hush();
    EMIT_NOTE("socket() = %d <%s>", number, socket->open.label);
    return number;
}

SYSCALL(socketpair, "dxd", CALL_ON_PATH)
{
    const struct protocol *protocol = need_protocol(arguments);
    int *numbers = user_writable(arguments[3], 2 * sizeof(int));
    if ((int)arguments[0] != AF_UNIX) {
        return -EOPNOTSUPP;
    }
    descriptors_need_room(2);
    struct socket *first = make(protocol, arguments);
    struct socket *second = make(protocol, arguments);
    unix_pair(first, second, process_current()->id);
    numbers[0] = add_descriptor(first, arguments[1]);
    numbers[1] = add_descriptor(second, arguments[1]);
    call_hush();
    EMIT_NOTE("socketpair() gives %d <%s> and %d <%s>", numbers[0], first->open.label, numbers[1],
              second->open.label);
    return 0;
}

SYSCALL(bind, "fa", CALL_ON_DESCRIPTOR)
{
    struct socket *socket = socket_need(arguments[0]);
    struct socket_address address;
    socket_address_get(&address, arguments[1], arguments[2]);
    return socket->protocol->bind(socket, &address);
}

SYSCALL(connect, "fa", CALL_ON_DESCRIPTOR)
{
    struct socket *socket = socket_need(arguments[0]);
    struct socket_address address;
    socket_address_get(&address, arguments[1], arguments[2]);
    return address.size < sizeof address.family ? -EINVAL
                                                : socket->protocol->connect(socket, &address);
}

SYSCALL(listen, "fd", CALL_ON_DESCRIPTOR)
{
    struct socket *socket = socket_need(arguments[0]);
    const long result =
        socket->protocol->listen == NULL ? -EOPNOTSUPP : socket->protocol->listen(socket);
    if (result == 0) {
        socket->state = SOCKET_LISTENING;
        socket->backlog = MIN((unsigned)arguments[1], BACKLOG_MAX);
        unix_release_crowd(socket);
    }
    return result;
}

static long await_connection(struct socket *listener)
{
    const bt_time deadline = socket_deadline(listener, DIRECTION_IN, 0);
    long result = 0;
    while (result == 0 && listener->unaccepted.count == 0) {
        const bool is_shut =
            listener->family == AF_UNIX && (listener->shut & DIRECTION_IN) != 0 && deadline >= 0;
        result = listener->state != SOCKET_LISTENING || is_shut
                     ? -EINVAL
                     : open_file_await(&listener->open, POLLIN, deadline);
    }
    return result;
}

SYSCALL(accept4, "fA", CALL_ON_DESCRIPTOR)
{
    struct socket *listener = socket_need(arguments[0]);
    if (((int)arguments[3] & ~CREATION_FLAGS) != 0) {
        return -EINVAL;
    }
    descriptors_need_room(1);
    const long result =
        listener->protocol->listen == NULL ? -EOPNOTSUPP : await_connection(listener);
    if (result < 0) {
        return result;
    }
    descriptors_need_room(1);
    if (arguments[1] != 0) {
        struct socket_address address;
        listener->protocol->get_name(
            CONTAINER_OF(listener->unaccepted.first, struct socket, accept_link), true, &address);
        socket_address_put(&address, arguments[1], arguments[2]);
    }
    struct socket *socket = socket_take_unaccepted(listener);
    socket->is_unaccepted = false;
    unix_release_crowd(listener);
    thread_note_progress();
    return add_descriptor(socket, arguments[3]);
}

SYSCALL_AS(accept, "fA", CALL_ON_DESCRIPTOR, sys_accept4, arguments[0], arguments[1], arguments[2]);

SYSCALL(shutdown, "fd", CALL_ON_DESCRIPTOR)
{
    static const unsigned directions[] = {
        [SHUT_RD] = DIRECTION_IN, [SHUT_WR] = DIRECTION_OUT, [SHUT_RDWR] = DIRECTION_BOTH};
    struct socket *socket = socket_need(arguments[0]);
    const unsigned how = (unsigned)arguments[1];
    return how < ARRAY_LENGTH(directions) ? socket->protocol->shut_down(socket, directions[how])
                                          : -EINVAL;
}

static long get_name(const long *arguments)
{
    const struct socket *socket = socket_need(arguments[0]);
    const bool is_of_peer = arguments[3] != 0;
    const bool has_peer =
        socket->family == AF_UNIX ? socket->peer != NULL : socket->state == SOCKET_CONNECTED;
    if (is_of_peer && !has_peer) {
        return -ENOTCONN;
    }
    struct socket_address address;
    socket->protocol->get_name(socket, is_of_peer, &address);
    socket_address_put(&address, arguments[1], arguments[2]);
    return 0;
}

SYSCALL_AS(getsockname, "fA", CALL_ON_DESCRIPTOR, get_name, arguments[0], arguments[1],
           arguments[2], false);
SYSCALL_AS(getpeername, "fA", CALL_ON_DESCRIPTOR, get_name, arguments[0], arguments[1],
           arguments[2], true);
