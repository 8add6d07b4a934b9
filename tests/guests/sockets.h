/* What the programs that try sockets share. They use loopback only, on ports that the kernel picks,
 * and send only to sockets of their own. */
#pragma once

#include "tests/guests/answers.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define BAD_POINTER ((void *)8)

struct place {
    union {
        struct sockaddr any;
        struct sockaddr_in in;
        struct sockaddr_in6 in6;
        struct sockaddr_un un;
        struct sockaddr_storage storage;
    };
    socklen_t size;
};

struct pair {
    int near, far;
};

static inline int need(long result)
{
    if (result < 0) {
        perror("setting up");
        exit(1);
    }
    return (int)result;
}

static inline struct place place_at(const char *host, in_port_t port)
{
    struct place place = {.in = {AF_INET, .sin_port = port}, .size = sizeof place.in};
    if (inet_pton(AF_INET, host, &place.in.sin_addr) != 1) {
        place = (struct place){.in6 = {AF_INET6, .sin6_port = port}, .size = sizeof place.in6};
        inet_pton(AF_INET6, host, &place.in6.sin6_addr);
    }
    return place;
}

static inline struct place place_of(int socket)
{
    struct place place = {.size = sizeof place.storage};
    need(getsockname(socket, &place.any, &place.size));
    return place;
}

static inline int bind_to(int socket, struct place place)
{
    return bind(socket, &place.any, place.size);
}

static inline int connect_to(int socket, struct place place)
{
    return connect(socket, &place.any, place.size);
}

static inline int bound(const char *host, int type)
{
    const struct place place = place_at(host, 0);
    const int made = need(socket(place.any.sa_family, type, 0));
    need(bind_to(made, place));
    return made;
}

static inline int set_option(int socket, int level, int name, int value)
{
    return setsockopt(socket, level, name, &value, sizeof value);
}

static inline int option_of(int socket, int level, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(socket, level, name, &value, &size) < 0 ? -1 : value;
}

static inline int queued_at(int socket)
{
    int count = 0;
    return ioctl(socket, FIONREAD, &count) < 0 ? -1 : count;
}

static inline int events_of(int socket)
{
    struct pollfd asked = {socket, POLLIN | POLLOUT | POLLRDHUP, 0};
    need(poll(&asked, 1, 0));
    return asked.revents;
}

static inline struct pair tcp_pair(const char *host)
{
    const int listener = bound(host, SOCK_STREAM);
    const struct place place = place_of(listener);
    const int near = need(socket(place.any.sa_family, SOCK_STREAM, 0));
    need(set_option(listener, IPPROTO_TCP, TCP_NODELAY, 1));
    need(set_option(near, IPPROTO_TCP, TCP_NODELAY, 1));
    need(listen(listener, 1));
    need(connect_to(near, place));
    const int far = need(accept(listener, NULL, NULL));
    close(listener);
    return (struct pair){near, far};
}

static inline struct pair unix_pair(int type)
{
    int ends[2];
    need(socketpair(AF_UNIX, type, 0, ends));
    return (struct pair){ends[0], ends[1]};
}

static inline void show_host(struct place place)
{
    char text[INET6_ADDRSTRLEN];
    const void *host =
        place.any.sa_family == AF_INET ? (void *)&place.in.sin_addr : (void *)&place.in6.sin6_addr;
    printf("%s, in %u bytes\n", inet_ntop(place.any.sa_family, host, text, sizeof text),
           place.size);
}

static inline void show_received(int socket, size_t size, int flags)
{
    char bytes[64] = "";
    SHOW(recv(socket, bytes, size, flags));
    printf("of %zu with flags %#x: \"%s\"\n", size, (unsigned)flags, bytes);
}

/* Writes without blocking until the socket is full. Returns how much it took. */
static inline long fill(int socket)
{
    static const char bytes[4000];
    long total = 0;
    for (long sent = 0; sent >= 0; sent = send(socket, bytes, sizeof bytes, MSG_DONTWAIT)) {
        total += sent;
    }
    return errno == EAGAIN ? total : -1;
}

static volatile sig_atomic_t signals_caught;

static inline void count_signal(int number)
{
    (void)number;
    signals_caught++;
}
