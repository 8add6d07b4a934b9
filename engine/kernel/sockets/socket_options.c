#include "engine/kernel/sockets/socket_options.h"

#include "engine/base/array.h"
#include "engine/core/run.h"
#include "engine/core/trace_emit.h"
#include "engine/kernel/call.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/sockets/connection.h"
#include "engine/kernel/sockets/socket.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"

#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

/* Linux's defaults. It doubles the size that a program asks for, to allow for its own overhead. */
enum {
    BUFFER_USUAL = 212992,
    SEND_BUFFER_LEAST = 4608,
    RECEIVE_BUFFER_LEAST = 2304,
    TCP_SEND_BUFFER = 16384,
    TCP_RECEIVE_BUFFER = 131072,
    FLAG = -1, /* as a row's `most`: any value but 0 means 1 */
};

static const struct row {
    int level, name;
    int usual, least, most;
} rows[] = {
    [SETTING_REUSES_ADDRESS] = {SOL_SOCKET, SO_REUSEADDR, .most = FLAG},
    [SETTING_REUSES_PORT] = {SOL_SOCKET, SO_REUSEPORT, .most = FLAG},
    [SETTING_SEND_BUFFER] = {SOL_SOCKET, SO_SNDBUF, BUFFER_USUAL, INT_MIN, INT_MAX},
    [SETTING_RECEIVE_BUFFER] = {SOL_SOCKET, SO_RCVBUF, BUFFER_USUAL, INT_MIN, INT_MAX},
    [SETTING_LOW_WATER] = {SOL_SOCKET, SO_RCVLOWAT, 1, INT_MIN, INT_MAX},
    [SETTING_PASSES_CREDENTIALS] = {SOL_SOCKET, SO_PASSCRED, .most = FLAG},
    [SETTING_IS_V6_ONLY] = {SOL_IPV6, IPV6_V6ONLY, .most = FLAG},
    [SETTING_TELLS_V4_DESTINATION] = {SOL_IP, IP_PKTINFO, .most = FLAG},
    [SETTING_TELLS_V6_DESTINATION] = {SOL_IPV6, IPV6_RECVPKTINFO, .most = FLAG},
    [SETTING_KEEPS_ALIVE] = {SOL_SOCKET, SO_KEEPALIVE, .most = FLAG},
    [SETTING_KEEP_IDLE_SECONDS] = {SOL_TCP, TCP_KEEPIDLE, 7200, 1, INT16_MAX},
    [SETTING_KEEP_INTERVAL_SECONDS] = {SOL_TCP, TCP_KEEPINTVL, 75, 1, INT16_MAX},
    [SETTING_KEEP_COUNT] = {SOL_TCP, TCP_KEEPCNT, 9, 1, INT8_MAX},
    [SETTING_USER_TIMEOUT_MS] = {SOL_TCP, TCP_USER_TIMEOUT, 0, 0, INT_MAX},
    [SETTING_FIRST_REMEMBERED] = {SOL_SOCKET, SO_BROADCAST, .most = FLAG},
    {SOL_SOCKET, SO_DONTROUTE, .most = FLAG},
    {SOL_SOCKET, SO_OOBINLINE, .most = FLAG},
    {SOL_SOCKET, SO_PRIORITY, 0, 0, INT_MAX},
    {SOL_TCP, TCP_NODELAY, .most = FLAG},
    {SOL_TCP, TCP_CORK, .most = FLAG},
    {SOL_TCP, TCP_QUICKACK, 1, .most = FLAG},
    {SOL_TCP, TCP_MAXSEG, 536, 0, INT16_MAX},
    {SOL_TCP, TCP_SYNCNT, 6, 1, INT8_MAX},
    {SOL_TCP, TCP_LINGER2, 60, INT_MIN, INT_MAX},
    {SOL_TCP, TCP_DEFER_ACCEPT, 0, INT_MIN, INT_MAX},
    {SOL_TCP, TCP_FASTOPEN, 0, 0, INT_MAX},
    {SOL_TCP, TCP_NOTSENT_LOWAT, 0, INT_MIN, INT_MAX},
    {SOL_IP, IP_TOS, 0, INT_MIN, INT_MAX},
    {SOL_IP, IP_TTL, 64, 1, UINT8_MAX},
    {SOL_IP, IP_RECVERR, .most = FLAG},
    {SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT},
    {SOL_IP, IP_BIND_ADDRESS_NO_PORT, .most = FLAG},
    {SOL_IP, IP_MULTICAST_TTL, 1, -1, UINT8_MAX},
    {SOL_IP, IP_MULTICAST_LOOP, 1, .most = FLAG},
    {SOL_IPV6, IPV6_TCLASS, 0, -1, UINT8_MAX},
    {SOL_IPV6, IPV6_UNICAST_HOPS, 64, -1, UINT8_MAX},
    {SOL_IPV6, IPV6_RECVERR, .most = FLAG},
    {SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_WANT, 0, IPV6_PMTUDISC_OMIT},
};
_Static_assert(ARRAY_LENGTH(rows) == SETTING_COUNT, "each setting has a row");

void socket_options_start(struct socket *socket)
{
    struct socket_options *settings = &socket->settings;
    *settings = (struct socket_options){.send_timeout = BT_FOREVER, .receive_timeout = BT_FOREVER};
    for (size_t at = 0; at < SETTING_COUNT; at++) {
        settings->of[at] = rows[at].usual;
    }
    if (socket->protocol->number == IPPROTO_TCP) {
        settings->of[SETTING_SEND_BUFFER] = TCP_SEND_BUFFER;
        settings->of[SETTING_RECEIVE_BUFFER] = TCP_RECEIVE_BUFFER;
    }
}

static bool has_level(const struct socket *socket, int level)
{
    return level == SOL_SOCKET ||
           (socket->family != AF_UNIX && (level == SOL_IP || level == socket->protocol->number ||
                                          (level == SOL_IPV6 && socket->family == AF_INET6)));
}

/* Fails the call being served if there is none. */
static size_t need_setting(int level, int name)
{
    for (size_t at = 0; at < SETTING_COUNT; at++) {
        if (rows[at].level == level && rows[at].name == name) {
            return at;
        }
    }
    call_fail(-ENOPROTOOPT);
}

static long set_number(struct socket *socket, size_t setting, int value)
{
    const struct row *row = &rows[setting];
    if ((row->most != FLAG && (value < row->least || value > row->most)) ||
        (setting == SETTING_IS_V6_ONLY && socket->port != NULL)) {
        return -EINVAL;
    }
    if (setting == SETTING_SEND_BUFFER || setting == SETTING_RECEIVE_BUFFER) {
        const int least = setting == SETTING_SEND_BUFFER ? SEND_BUFFER_LEAST : RECEIVE_BUFFER_LEAST;
        value = MAX(2 * (int)MIN((unsigned)value, BUFFER_USUAL), least);
        socket->settings.has_send_buffer |= setting == SETTING_SEND_BUFFER;
    } else if (setting == SETTING_LOW_WATER) {
        /* More than a buffer holds could never arrive. */
        const int most = socket->settings.of[SETTING_RECEIVE_BUFFER] / 2;
        value = value < 0 ? most : MAX(1, MIN(value, most));
    }
    socket->settings.of[setting] = row->most == FLAG ? value != 0 : value;
    if (setting == SETTING_SEND_BUFFER || setting == SETTING_LOW_WATER) {
        socket_notify_state(socket);
    } else if (setting == SETTING_KEEPS_ALIVE && socket->side != NULL) {
        connection_keep_alive(socket->side);
    }
    return 0;
}

static bool is_timeout(int level, int name)
{
    return level == SOL_SOCKET && (name == SO_SNDTIMEO || name == SO_RCVTIMEO);
}

static bt_time *timeout_named(struct socket *socket, int name)
{
    return name == SO_SNDTIMEO ? &socket->settings.send_timeout : &socket->settings.receive_timeout;
}

static long set_timeout(bt_time *timeout, struct timeval given)
{
    if (given.tv_usec < 0 || given.tv_usec >= BT_SECONDS(1) / BT_US(1)) {
        return -EDOM;
    }
    const bt_time duration =
        clocks_duration_of(&(struct timespec){given.tv_sec, BT_US(given.tv_usec)});
    *timeout = duration == 0 ? BT_FOREVER : MAX(duration, 0);
    return 0;
}

static const void *need_value(const long *arguments, size_t size)
{
    if ((int)arguments[4] < (int)size) {
        call_fail(-EINVAL);
    }
    return user_readable(arguments[3], size);
}

SYSCALL(setsockopt, "fdd", CALL_ON_DESCRIPTOR)
{
    struct socket *socket = socket_need(arguments[0]);
    const int level = (int)arguments[1];
    const int name = (int)arguments[2];
    if (!has_level(socket, level)) {
        return socket->family == AF_UNIX ? -EOPNOTSUPP : -ENOPROTOOPT;
    }
    if (is_timeout(level, name)) {
        return set_timeout(timeout_named(socket, name),
                           *(const struct timeval *)need_value(arguments, sizeof(struct timeval)));
    }
    if (level == SOL_SOCKET && name == SO_LINGER) {
        const struct linger *given = need_value(arguments, sizeof *given);
        struct linger *linger = &socket->settings.linger;
        *linger = given->l_onoff != 0 ? (struct linger){1, given->l_linger}
                                      : (struct linger){0, linger->l_linger};
        return 0;
    }
    const bool is_byte = level == SOL_IP && (unsigned)arguments[4] < sizeof(int);
    const int value = is_byte ? *(const unsigned char *)need_value(arguments, 1)
                              : *(const int *)need_value(arguments, sizeof value);
    return set_number(socket, need_setting(level, name), value);
}

static int get_number(struct socket *socket, int level, int name)
{
    switch (level == SOL_SOCKET ? name : 0) {
    case SO_ERROR:
        return (int)-socket_take_error(socket);
    case SO_TYPE:
        return socket->type;
    case SO_DOMAIN:
        return socket->family;
    case SO_PROTOCOL:
        return socket->protocol->number;
    case SO_ACCEPTCONN:
        return socket->state == SOCKET_LISTENING;
    case SO_SNDLOWAT:
        return 1;
    default:
        return socket->settings.of[need_setting(level, name)];
    }
}

static long give(const long *arguments, const void *value, size_t size)
{
    int *room = USER_OUT(int, arguments[4]);
    size = MIN(size, (size_t)*room);
    if (size > 0) {
        memcpy(user_writable(arguments[3], size), value, size);
    }
    *room = (int)size;
    return 0;
}

SYSCALL(getsockopt, "fdd", CALL_ON_DESCRIPTOR)
{
    struct socket *socket = socket_need(arguments[0]);
    const int level = (int)arguments[1];
    const int name = (int)arguments[2];
    if (!has_level(socket, level)) {
        return socket->family == AF_INET6 ? -ENOPROTOOPT : -EOPNOTSUPP;
    }
    if (*USER_OUT(int, arguments[4]) < 0) {
        return -EINVAL;
    }
    if (is_timeout(level, name)) {
        const bt_time timeout = *timeout_named(socket, name);
        const struct timespec time = clocks_timespec_of(timeout == BT_FOREVER ? 0 : timeout);
        const struct timeval value = {time.tv_sec, time.tv_nsec / BT_US(1)};
        return give(arguments, &value, sizeof value);
    }
    if (level == SOL_SOCKET && name == SO_LINGER) {
        return give(arguments, &socket->settings.linger, sizeof(struct linger));
    }
    if (level == SOL_SOCKET && name == SO_PEERCRED) {
        const struct ucred peer = socket_credentials(socket->peer_process);
        return give(arguments, &peer, sizeof peer);
    }
    const int value = get_number(socket, level, name);
    if (level == SOL_SOCKET && name == SO_ERROR && call_hush()) {
        run_note((uint64_t)value);
        EMIT_NOTE("getsockopt(%d <%s>, SO_ERROR) gives %s", (int)arguments[0], socket->open.label,
                  value == 0 ? "0" : strerrorname_np(value));
    }
    return give(arguments, &value, sizeof value);
}
