/* What TCP sockets answer. */
#include "tests/guests/sockets.h"

#include <pthread.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/uio.h>

static void try_making(void)
{
    int ends[2];
    SHOW(socket(AF_MAX, SOCK_STREAM, 0));
    SHOW(socket(AF_INET, 99, 0));
    SHOW(socket(AF_INET, SOCK_RDM, 0));
    SHOW(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP));
    SHOW(socketpair(AF_INET, SOCK_STREAM, 0, ends));
    SHOW(listen(STDOUT_FILENO, 1));
    SHOW(listen(99, 1));
    const int fresh = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct stat status;
    struct place place = place_at("127.0.0.1", 0);
    SHOW(fcntl(fresh, F_GETFL));
    SHOW(fcntl(fresh, F_GETFD));
    SHOW(fstat(fresh, &status) == 0 ? status.st_mode : 0);
    SHOW(lseek(fresh, 0, SEEK_SET));
    SHOW(events_of(fresh));
    SHOW(send(fresh, "x", 1, MSG_NOSIGNAL));
    show_received(fresh, 1, 0);
    SHOW(accept(fresh, NULL, NULL));
    SHOW(getpeername(fresh, &place.any, &place.size));
    SHOW(getsockname(fresh, BAD_POINTER, &place.size));
    SHOW(getsockname(fresh, &place.any, BAD_POINTER));
    SHOW(bind(fresh, BAD_POINTER, place.size));
    SHOW(bind(fresh, &place.any, 3));
    SHOW(bind(fresh, &place.any, 1000));
    SHOW(bind_to(fresh, place_at("::1", 0)));
    SHOW(bind_to(fresh, place));
    SHOW(bind_to(fresh, place));
    SHOW(shutdown(fresh, 7));
    SHOW(shutdown(fresh, SHUT_RDWR));
}

static void try_options(void)
{
    const int own = socket(AF_INET, SOCK_STREAM, 0);
    SHOW(option_of(own, SOL_SOCKET, SO_TYPE));
    SHOW(option_of(own, SOL_SOCKET, SO_DOMAIN));
    SHOW(option_of(own, SOL_SOCKET, SO_PROTOCOL));
    SHOW(option_of(own, SOL_SOCKET, SO_ACCEPTCONN));
    SHOW(option_of(own, SOL_SOCKET, 9999));
    SHOW(option_of(own, IPPROTO_IPV6, IPV6_V6ONLY));
    SHOW(set_option(own, IPPROTO_IPV6, IPV6_V6ONLY, 1));
    SHOW(set_option(own, SOL_SOCKET, SO_TYPE, 1));
    SHOW(set_option(own, SOL_SOCKET, SO_KEEPALIVE, 7));
    SHOW(option_of(own, SOL_SOCKET, SO_KEEPALIVE));
    SHOW(set_option(own, IPPROTO_TCP, TCP_KEEPIDLE, 0));
    SHOW(set_option(own, IPPROTO_TCP, TCP_KEEPIDLE, 30));
    SHOW(option_of(own, IPPROTO_TCP, TCP_KEEPIDLE));
    SHOW(set_option(own, SOL_SOCKET, SO_SNDBUF, 1));
    SHOW(option_of(own, SOL_SOCKET, SO_SNDBUF));
    SHOW(set_option(own, SOL_SOCKET, SO_RCVBUF, 10000));
    SHOW(option_of(own, SOL_SOCKET, SO_RCVBUF));
    SHOW(setsockopt(own, SOL_SOCKET, SO_REUSEADDR, "", 1));
    SHOW(setsockopt(own, SOL_SOCKET, SO_REUSEADDR, BAD_POINTER, sizeof(int)));
    SHOW(getsockopt(own, SOL_SOCKET, SO_REUSEADDR, &(int){0}, BAD_POINTER));
    struct timeval time = {0, 2000000};
    socklen_t size = sizeof time;
    SHOW(setsockopt(own, SOL_SOCKET, SO_RCVTIMEO, &time, size));
    time = (struct timeval){3, 500000};
    SHOW(setsockopt(own, SOL_SOCKET, SO_RCVTIMEO, &time, size));
    SHOW(getsockopt(own, SOL_SOCKET, SO_SNDTIMEO, &time, &size) + time.tv_sec);
    SHOW(getsockopt(own, SOL_SOCKET, SO_RCVTIMEO, &time, &size) + time.tv_sec + time.tv_usec);
}

static void try_refusal(void)
{
    const struct place deaf = place_of(bound("127.0.0.1", SOCK_STREAM));
    const int blocking = socket(AF_INET, SOCK_STREAM, 0);
    SHOW(connect_to(blocking, deaf));
    SHOW(connect_to(blocking, deaf));
    SHOW(events_of(blocking));
    const int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    SHOW(connect_to(client, deaf));
    SHOW(events_of(client));
    SHOW(connect_to(client, deaf));
    SHOW(connect_to(client, deaf));
    SHOW(option_of(client, SOL_SOCKET, SO_ERROR));
    SHOW(events_of(client));
    SHOW(connect_to(client, deaf));
}

static void try_listening(void)
{
    const int listener = bound("127.0.0.1", SOCK_STREAM | SOCK_NONBLOCK);
    const struct place place = place_of(listener);
    SHOW(listen(listener, 1));
    SHOW(accept(listener, NULL, NULL));
    SHOW(events_of(listener));
    SHOW(queued_at(listener));
    SHOW(connect_to(listener, place));
    int clients[3];
    for (int at = 0; at < 3; at++) {
        clients[at] = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
        SHOW(connect_to(clients[at], place));
        SHOW(events_of(clients[at]));
        SHOW(connect_to(clients[at], place));
        SHOW(connect_to(clients[at], place));
    }
    close(clients[2]);
    SHOW(events_of(listener));
    SHOW(accept4(listener, NULL, NULL, 1));
    struct place peer = {.size = sizeof peer.storage};
    const int accepted = accept4(listener, &peer.any, &peer.size, SOCK_CLOEXEC);
    show_host(peer);
    SHOW(peer.in.sin_port == place_of(clients[0]).in.sin_port);
    SHOW(fcntl(accepted, F_GETFL));
    SHOW(fcntl(accepted, F_GETFD));
    SHOW(listen(accepted, 1));
    close(listener);
    SHOW(events_of(clients[0]));
    SHOW(events_of(clients[1]));
    show_received(clients[1], 1, 0);
}

static int bind_with(struct place place, int option)
{
    const int own = socket(place.any.sa_family, SOCK_STREAM, 0);
    need(set_option(own, SOL_SOCKET, option, 1));
    return bind_to(own, place) < 0 ? -1 : own;
}

static void try_sharing_a_port(int option)
{
    const int listener = bind_with(place_at("127.0.0.1", 0), option);
    const struct place place = place_of(listener);
    const int client = socket(AF_INET, SOCK_STREAM, 0);
    listen(listener, 1);
    connect_to(client, place);
    const int accepted = accept(listener, NULL, NULL);
    SHOW(close(bind_with(place, option)) == 0);
    SHOW(close(bind_with(place_at("127.0.0.2", place.in.sin_port), option)) == 0);
    /* The side that closes first keeps the port for a while. */
    close(listener);
    close(accepted);
    close(client);
    SHOW(close(bind_with(place, option)) == 0);
}

static void try_both_families(void)
{
    const struct pair pair = tcp_pair("::1");
    show_host(place_of(pair.near));
    SHOW(set_option(pair.near, IPPROTO_IPV6, IPV6_V6ONLY, 1));
    const int listener = bound("::ffff:127.0.0.1", SOCK_STREAM);
    const struct place mapped = place_of(listener);
    listen(listener, 4);
    SHOW(connect_to(socket(AF_INET, SOCK_STREAM, 0), place_at("127.0.0.1", mapped.in6.sin6_port)));
    struct place peer = {.size = sizeof peer.storage};
    accept(listener, &peer.any, &peer.size);
    show_host(peer);
    SHOW(connect_to(socket(AF_INET6, SOCK_STREAM, 0), mapped));
    const int only = socket(AF_INET6, SOCK_STREAM, 0);
    SHOW(set_option(only, IPPROTO_IPV6, IPV6_V6ONLY, 1));
    SHOW(connect_to(only, mapped));
    SHOW(bind_to(only, place_at("::ffff:127.0.0.1", 0)));
    SHOW(connect_to(only, place_at("127.0.0.1", mapped.in6.sin6_port)));
}

static void try_reading(void)
{
    const struct pair pair = tcp_pair("127.0.0.1");
    show_received(pair.far, 4, MSG_DONTWAIT);
    SHOW(write(pair.near, "", 0));
    SHOW(writev(pair.near, (struct iovec[]){{"hello, ", 7}, {"world", 5}}, 2));
    SHOW(queued_at(pair.far));
    show_received(pair.far, 5, MSG_PEEK);
    show_received(pair.far, 0, 0);
    show_received(pair.far, 2, MSG_TRUNC);
    show_received(pair.far, 3, MSG_WAITALL);
    SHOW(recv(pair.far, BAD_POINTER, 1, 0));
    SHOW(send(pair.near, BAD_POINTER, 1, 0));
    SHOW(sendmsg(pair.near, BAD_POINTER, 0));
    show_received(pair.far, 1, MSG_OOB);
    SHOW(set_option(pair.far, SOL_SOCKET, SO_RCVLOWAT, 8));
    SHOW(events_of(pair.far));
    const struct timeval brief = {0, 20000};
    setsockopt(pair.far, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief);
    show_received(pair.far, 20, MSG_WAITALL | MSG_PEEK);
    show_received(pair.far, 20, MSG_WAITALL);
    show_received(pair.far, 20, 0);
    SHOW(shutdown(pair.near, SHUT_WR));
    SHOW(events_of(pair.far));
    show_received(pair.far, 20, 0);
    SHOW(write(pair.near, "x", 1));
    SHOW(write(pair.far, "reply", 5));
    show_received(pair.near, 5, MSG_WAITALL);
    close(pair.near);
    SHOW(write(pair.far, "x", 1));
    SHOW(events_of(pair.far));
    SHOW(write(pair.far, "x", 1));
    SHOW(send(pair.far, "x", 1, MSG_NOSIGNAL));
    SHOW(signals_caught);
}

static void try_resetting(int lingers)
{
    const struct pair pair = tcp_pair("127.0.0.1");
    SHOW(write(pair.far, "last", 4));
    SHOW(lingers ? setsockopt(pair.far, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                              sizeof(struct linger))
                 : write(pair.near, "unread", 6));
    close(pair.far);
    SHOW(events_of(pair.near));
    for (int at = 0; at < 3; at++) {
        show_received(pair.near, 8, 0);
    }
}

enum {
    BULK_BYTES = 1 << 20
};

static void *write_bulk(void *socket)
{
    static unsigned char bytes[BULK_BYTES];
    for (size_t at = 0; at < sizeof bytes; at++) {
        bytes[at] = (unsigned char)(at % 251);
    }
    const long written = write(*(int *)socket, bytes, sizeof bytes);
    close(*(int *)socket);
    return (void *)written;
}

static void try_pushing_back(void)
{
    struct pair pair = tcp_pair("127.0.0.1");
    SHOW(fill(pair.near) > BULK_BYTES / 8);
    pair = tcp_pair("127.0.0.1");
    set_option(pair.near, SOL_SOCKET, SO_SNDBUF, 1 << 16);
    pthread_t writer;
    pthread_create(&writer, NULL, write_bulk, &pair.near);
    static unsigned char bytes[50000];
    long intact = 0;
    for (long size = 0; (size = read(pair.far, bytes, sizeof bytes)) > 0;) {
        for (long at = 0; at < size; at++) {
            intact += bytes[at] == intact % 251;
        }
    }
    void *written = NULL;
    pthread_join(writer, &written);
    SHOW(written);
    SHOW(intact);
}

int main(void)
{
    signal(SIGPIPE, count_signal);
    try_making();
    try_options();
    try_refusal();
    try_listening();
    try_sharing_a_port(SO_KEEPALIVE);
    try_sharing_a_port(SO_REUSEADDR);
    try_sharing_a_port(SO_REUSEPORT);
    try_both_families();
    try_reading();
    try_resetting(0);
    try_resetting(1);
    try_pushing_back();
    return 0;
}
