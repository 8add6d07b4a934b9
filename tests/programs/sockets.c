/* Sockets between nodes. A test named passes_* checks itself under every schedule. */
#include <backtick.h>

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define LATENCY BT_MS(10)
#define PORT "7000"

static bt_node *server;
static int bind_error, boots;
static bool reuses_address = true;

static void set(int socket, int level, int name, int value)
{
    BT_CHECK(setsockopt(socket, level, name, &value, sizeof value) == 0);
}

/* Binds to every address if `host` is NULL, and otherwise connects. Gives -errno for a failure. */
static int open_socket(const char *host, int family, int type)
{
    const struct addrinfo hints = {host == NULL ? AI_PASSIVE : 0, family, .ai_socktype = type};
    struct addrinfo *found = NULL;
    BT_CHECK(getaddrinfo(host, PORT, &hints, &found) == 0);
    const int made = socket(found->ai_family, type, 0);
    set(made, SOL_SOCKET, SO_REUSEADDR, reuses_address);
    const int result = host == NULL ? bind(made, found->ai_addr, found->ai_addrlen)
                                    : connect(made, found->ai_addr, found->ai_addrlen);
    const int error = errno;
    freeaddrinfo(found);
    if (result < 0) {
        close(made);
        return -error;
    }
    BT_CHECK(host != NULL || type == SOCK_DGRAM || listen(made, 8) == 0);
    return made;
}

static int dial(void)
{
    return open_socket("server", AF_UNSPEC, SOCK_STREAM);
}

static void echo(void *connection)
{
    const int own = (int)(intptr_t)connection;
    char bytes[4096];
    for (ssize_t size = 0; (size = read(own, bytes, sizeof bytes)) > 0;) {
        send(own, bytes, (size_t)size, MSG_NOSIGNAL);
    }
    close(own);
}

static void serve_echoes(void *unused)
{
    (void)unused;
    boots++;
    const int listener = open_socket(NULL, AF_INET6, SOCK_STREAM);
    bind_error = listener < 0 ? -listener : 0;
    while (listener >= 0) {
        bt_spawn("echo", echo, (void *)(intptr_t)accept(listener, NULL, NULL));
    }
}

static void serve_nothing(void *unused)
{
    (void)unused;
    open_socket(NULL, AF_INET, SOCK_STREAM);
}

static void start(void (*serve)(void *))
{
    server = bt_node_start("server", serve, NULL);
    bt_network(.latency_min = LATENCY);
    bt_settle();
}

/* 0, or the error that ended it; EPIPE for the end of the stream. */
static int ping(int connection)
{
    char bytes[4];
    if (send(connection, "ping", 4, MSG_NOSIGNAL) < 0) {
        return errno;
    }
    const ssize_t size = recv(connection, bytes, 4, MSG_WAITALL);
    BT_CHECK(size <= 0 || memcmp(bytes, "ping", (size_t)size) == 0);
    return size < 0 ? errno : size < 4 ? EPIPE : 0;
}

static int start_and_dial(void)
{
    start(serve_echoes);
    const int connection = dial();
    BT_CHECK(ping(connection) == 0);
    return connection;
}

static int read_error(int connection)
{
    char byte = 0;
    return read(connection, &byte, 1) < 0 ? errno : 0;
}

static void expect_host(const char *name, int family, const char *expected)
{
    struct addrinfo *found = NULL;
    char text[INET6_ADDRSTRLEN];
    const struct addrinfo hints = {.ai_flags = AI_ADDRCONFIG, .ai_family = family};
    BT_CHECK(getaddrinfo(name, NULL, &hints, &found) == 0);
    getnameinfo(found->ai_addr, found->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST);
    BT_CHECK(strcmp(text, expected) == 0, "%s is %s", name, text);
    freeaddrinfo(found);
}

BT_TEST(passes_names)
{
    struct addrinfo *found = NULL;
    expect_host("localhost", AF_UNSPEC, "127.0.0.1");
    expect_host("localhost", AF_INET6, "::1");
    expect_host("test", AF_UNSPEC, "10.0.0.1");
    BT_CHECK(getaddrinfo("server", NULL, NULL, &found) == EAI_NONAME);
    start(NULL);
    expect_host("server", AF_UNSPEC, "10.0.0.2");
    expect_host("server", AF_INET6, "fd00::2");
    BT_CHECK(memcmp(gethostbyname("server")->h_addr, "\x0a\0\0\x02", 4) == 0);
    BT_CHECK(socket(AF_NETLINK, SOCK_RAW, 0) < 0 && errno == EAFNOSUPPORT);
}

/* libc tries a socket before it reads the file. */
BT_TEST(passes_user_lookup)
{
    const struct passwd *root = getpwnam("root");
    BT_CHECK(root != NULL && root->pw_uid == 0);
}

BT_TEST(passes_latency)
{
    start(serve_echoes);
    const int connection = dial();
    BT_CHECK(bt_now() == 2 * LATENCY);
    BT_CHECK(ping(connection) == 0 && bt_now() == 4 * LATENCY);
    BT_CHECK(ping(open_socket("server", AF_INET6, SOCK_STREAM)) == 0);
}

BT_TEST(passes_loopback_is_each_nodes_own)
{
    start(serve_echoes);
    BT_CHECK(open_socket("localhost", AF_INET, SOCK_STREAM) == -ECONNREFUSED);
    BT_CHECK(open_socket(NULL, AF_INET, SOCK_STREAM) >= 0);
    BT_CHECK(open_socket("test", AF_INET, SOCK_STREAM) >= 0 && bt_now() == 0);
}

static void heal_later(void *unused)
{
    (void)unused;
    bt_sleep(BT_SECONDS(5));
    bt_heal();
}

BT_TEST(passes_a_partition_delays)
{
    const int connection = start_and_dial();
    bt_partition(bt_node_self(), server);
    bt_spawn("healer", heal_later, NULL);
    BT_CHECK(ping(connection) == 0);
    BT_CHECK(bt_now() > BT_SECONDS(5) && bt_now() < BT_SECONDS(7));
}

BT_TEST(passes_a_cut_of_the_answers_delays_a_connection)
{
    start(serve_echoes);
    bt_cut(server, bt_node_self());
    bt_spawn("healer", heal_later, NULL);
    BT_CHECK(ping(dial()) == 0 && bt_now() > BT_SECONDS(5));
}

BT_TEST(passes_a_lasting_partition_times_out)
{
    const int connection = start_and_dial();
    bt_partition(bt_node_self(), server);
    BT_CHECK(dial() == -ETIMEDOUT && bt_now() / BT_SECONDS(1) == 127);
    set(connection, IPPROTO_TCP, TCP_USER_TIMEOUT, 3000);
    BT_CHECK(ping(connection) == ETIMEDOUT && bt_now() / BT_SECONDS(1) == 130);
    BT_CHECK(ping(connection) == EPIPE);
}

BT_TEST(passes_a_kill_closes)
{
    const int connection = start_and_dial();
    bt_node_kill(server);
    BT_CHECK(read_error(connection) == 0);
    BT_CHECK(dial() == -ECONNREFUSED);
    bt_node_restart(server);
    BT_CHECK(ping(dial()) == 0);
}

BT_TEST(passes_a_kill_resets_what_was_not_accepted)
{
    start(serve_nothing);
    const int connection = dial();
    bt_sleep(2 * LATENCY);
    bt_node_kill(server);
    BT_CHECK(read_error(connection) == ECONNRESET);
}

BT_TEST(passes_a_port_outlives_a_kill_but_not_a_crash)
{
    reuses_address = false;
    start_and_dial();
    bt_node_kill(server);
    bt_node_restart(server);
    bt_settle();
    BT_CHECK(bind_error == EADDRINUSE);
    bt_node_restart(server);
    bt_settle();
    BT_CHECK(boots == 3 && bind_error == 0);
}

BT_TEST(passes_a_crash_is_silent_until_the_restart)
{
    const int connection = start_and_dial();
    bt_node_crash(server);
    BT_CHECK(send(connection, "x", 1, 0) == 1);
    BT_CHECK(poll(&(struct pollfd){connection, POLLIN, 0}, 1, 10000) == 0);
    bt_node_restart(server);
    BT_CHECK(read_error(connection) == ECONNRESET);
}

BT_TEST(passes_a_crash_times_out)
{
    const int connection = start_and_dial();
    bt_node_crash(server);
    BT_CHECK(ping(connection) == ETIMEDOUT && bt_now() / BT_SECONDS(60) == 15);
}

BT_TEST(passes_keepalive_finds_a_crash)
{
    const int connection = start_and_dial();
    set(connection, SOL_SOCKET, SO_KEEPALIVE, 1);
    set(connection, IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set(connection, IPPROTO_TCP, TCP_KEEPINTVL, 2);
    set(connection, IPPROTO_TCP, TCP_KEEPCNT, 3);
    bt_node_crash(server);
    BT_CHECK(read_error(connection) == ETIMEDOUT && bt_now() / BT_SECONDS(1) == 16);
}

BT_TEST(waits_for_a_crashed_peer)
{
    const int connection = start_and_dial();
    bt_node_crash(server);
    read_error(connection);
}

BT_TEST(passes_buffers_push_back)
{
    static char bytes[1 << 20];
    const int connection = start_and_dial();
    bt_partition(bt_node_self(), server);
    const ssize_t sent = send(connection, bytes, sizeof bytes, MSG_DONTWAIT);
    BT_CHECK(sent > 0 && sent < (ssize_t)sizeof bytes / 2);
    BT_CHECK(send(connection, bytes, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN);
    bt_heal();
    BT_CHECK(poll(&(struct pollfd){connection, POLLOUT, 0}, 1, -1) == 1);
    BT_CHECK(recv(connection, bytes, (size_t)sent, MSG_WAITALL) == sent);
}

enum {
    COUNTED = 100
};

static void count_up(void *connection)
{
    for (int next = 0; next < COUNTED; next++) {
        send(*(int *)connection, &(char){(char)next}, 1, MSG_NOSIGNAL);
        bt_sleep(next < COUNTED / 2 ? 0 : BT_MS(5));
    }
    shutdown(*(int *)connection, SHUT_WR);
}

BT_TEST(passes_a_stream_has_no_hole)
{
    int connection = start_and_dial();
    bt_network(.latency_max = BT_MS(30), .drop = 0.3, .duplicate = 0.3, .reorder = true);
    bt_offer_faults(.crashes = 1, .kills = 1, .partitions = 2, .stall_max = BT_MS(50));
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){3600, 0},
               sizeof(struct timeval));
    bt_task *counter = bt_spawn("counter", count_up, &connection);
    int expected = 0;
    for (char byte = 0; read(connection, &byte, 1) == 1; expected++) {
        BT_CHECK(byte == expected);
    }
    bt_join(counter);
    bt_outcome(expected == COUNTED ? "whole" : "cut short");
}

static char datagrams[8];

static void collect_datagrams(void *unused)
{
    (void)unused;
    const int own = open_socket(NULL, AF_INET, SOCK_DGRAM);
    for (size_t count = 0; read(own, &datagrams[count], 1) == 1;) {
        count++;
    }
}

BT_TEST(datagrams_meet_faults)
{
    start(collect_datagrams);
    bt_network(.drop = 0.2, .duplicate = 0.2, .reorder = true);
    const int own = open_socket("server", AF_INET, SOCK_DGRAM);
    send(own, "a", 1, 0);
    send(own, "b", 1, 0);
    bt_settle();
    bt_outcome("<%s>", datagrams);
}

BT_TEST(passes_a_datagram_is_refused)
{
    start(NULL);
    const int own = open_socket("server", AF_INET, SOCK_DGRAM);
    BT_CHECK(send(own, "a", 1, 0) == 1);
    BT_CHECK(read_error(own) == ECONNREFUSED && bt_now() == 2 * LATENCY);
}

/* The two ends of a connection over loopback. */
static int near, far;

static void connect_ends(void)
{
    const int listener = open_socket(NULL, AF_INET, SOCK_STREAM);
    near = open_socket("localhost", AF_INET, SOCK_STREAM);
    far = accept(listener, NULL, NULL);
}

BT_TEST(reads_fall_short)
{
    char bytes[8];
    connect_ends();
    send(near, "headbody", 8, 0);
    bt_outcome("%zd", read(far, bytes, sizeof bytes));
}

BT_TEST(passes_what_is_known_to_have_arrived_is_read)
{
    char bytes[8];
    int count = 0;
    connect_ends();
    send(near, "headbody", 8, 0);
    BT_CHECK(ioctl(far, FIONREAD, &count) == 0 && read(far, bytes, sizeof bytes) == count);
    send(near, "headbody", 8, 0);
    const ssize_t seen = recv(far, bytes, sizeof bytes, MSG_PEEK);
    BT_CHECK(read(far, bytes, (size_t)seen) == seen);
    close(near);
    BT_CHECK(poll(&(struct pollfd){far, POLLRDHUP, 0}, 1, 0) == 1);
    BT_CHECK(read(far, bytes, sizeof bytes) == 8 - seen);
}

/* A server may take a short read to mean that there is no more until the next edge. */
BT_TEST(passes_a_short_read_leaves_an_edge)
{
    char bytes[16];
    connect_ends();
    const int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET};
    epoll_ctl(poller, EPOLL_CTL_ADD, far, &event);
    send(near, "headbody", 8, 0);
    for (ssize_t done = 0; done < 8; done += read(far, bytes, sizeof bytes)) {
        BT_CHECK(epoll_wait(poller, &event, 1, 0) == 1);
    }
    BT_CHECK(epoll_wait(poller, &event, 1, 0) == 0);
}

static int shared_listener;

static void accept_one(void *name)
{
    accept(shared_listener, NULL, NULL);
    bt_outcome("%s", (const char *)name);
}

BT_TEST(either_accepts)
{
    shared_listener = open_socket(NULL, AF_INET, SOCK_STREAM);
    bt_spawn("first", accept_one, "first");
    bt_spawn("second", accept_one, "second");
    bt_settle();
    open_socket("localhost", AF_INET, SOCK_STREAM);
    bt_settle();
}

BT_TEST(passes_a_full_backlog_delays)
{
    const int listener = open_socket(NULL, AF_INET, SOCK_STREAM);
    listen(listener, 0);
    open_socket("localhost", AF_INET, SOCK_STREAM);
    shared_listener = listener;
    bt_spawn("acceptor", accept_one, "accepted");
    BT_CHECK(open_socket("localhost", AF_INET, SOCK_STREAM) >= 0);
    BT_CHECK(bt_now() == 0 || bt_now() == BT_SECONDS(1));
    BT_SOMETIMES(bt_now() > 0, "the connection was tried again");
}

static void *send_in_two(void *unused)
{
    send(near, "head", 4, 0);
    send(near, "body", 4, 0);
    return unused;
}

static void receive_from_thread(int flags)
{
    char bytes[8];
    pthread_t sender;
    connect_ends();
    pthread_create(&sender, NULL, send_in_two, NULL);
    BT_CHECK(recv(far, bytes, sizeof bytes, flags) == sizeof bytes);
    pthread_join(sender, NULL);
}

BT_TEST(receives_half)
{
    receive_from_thread(0);
}

BT_TEST(passes_waiting_for_all)
{
    receive_from_thread(MSG_WAITALL);
}

BT_TEST(story)
{
    const int connection = start_and_dial();
    bt_cut(bt_node_self(), server);
    close(connection);
    bt_sleep(BT_MS(100));
    bt_heal();
    bt_sleep(BT_SECONDS(1));
}
