/* Messages whose order, delay and fate the tests look at and edit. */
#include <backtick.h>

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static bt_node *peer;

static void expect_order(void *unused)
{
    (void)unused;
    int64_t last = 0;
    for (bt_message message; bt_receive(&message, BT_MS(100));) {
        const int64_t number = *(const int64_t *)message.data;
        BT_CHECK(number >= last, "got %d after %d", (int)number, (int)last);
        last = number;
    }
}

static void send_numbers(int64_t count, bt_time gap)
{
    for (int64_t number = 1; number <= count; number++) {
        bt_send_value(peer, "seq", &bt_i64, &number);
        bt_sleep(gap);
    }
    bt_sleep(BT_MS(50));
}

BT_TEST(overtaken)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(10), .reorder = true);
    peer = bt_node_start("sink", expect_order, NULL);
    send_numbers(10, BT_MS(2));
}

BT_TEST(due_together)
{
    bt_network(.latency_min = BT_MS(1), .reorder = true);
    peer = bt_node_start("sink", expect_order, NULL);
    send_numbers(2, 0);
}

/* It offers nothing: every message takes 1 ms, and arrives once and in order. */
BT_TEST(steady)
{
    bt_network(.latency_min = BT_MS(1));
    peer = bt_node_start("sink", expect_order, NULL);
    send_numbers(5, BT_MS(10));
}

static void answer(void *unused)
{
    (void)unused;
    for (bt_message message; bt_receive(&message, BT_FOREVER);) {
        bt_send_value(message.from, "ack", &bt_i64, message.data);
    }
}

static void echo(bool reorders, bt_time gap)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(10), .drop = 0.05, .duplicate = 0.1,
               .reorder = reorders);
    peer = bt_node_start("echo", answer, NULL);
    bt_spawn("check", expect_order, NULL);
    send_numbers(30, gap);
}

/* An ack can overtake the one before only if both hops are nearly as unlucky as can be. */
BT_TEST(echo)
{
    echo(true, BT_MS(15));
}

BT_TEST(echo_in_order)
{
    echo(false, BT_MS(4));
}

static void print_status(char *text, size_t size, void *is_up)
{
    snprintf(text, size, "%s", *(const bool *)is_up ? "up" : "down");
}

static void store(void *unused)
{
    (void)unused;
    bool *is_up = bt_node_memory(bt_node_self(), sizeof *is_up);
    *is_up = true;
    bt_watch_with("status", print_status, is_up);
    const int file = open("log", O_WRONLY | O_CREAT, 0600);
    for (bt_message message; bt_receive(&message, BT_FOREVER);) {
        BT_CHECK(write(file, message.data, message.size) > 0, "the write failed");
    }
}

BT_TEST(stored)
{
    static int unchanging;
    bt_watch("unchanging", &unchanging);
    peer = bt_node_start("store", store, NULL);
    bt_offer_faults(.crashes = 1);
    send_numbers(3, BT_MS(10));
}

/* The first node to be started is 10.0.0.2. */
static int open_socket(int type, bool serves)
{
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons(7000),
                                        .sin_addr = {serves ? INADDR_ANY : inet_addr("10.0.0.2")}};
    const int descriptor = socket(AF_INET, type, 0);
    const struct sockaddr *name = (const struct sockaddr *)&address;
    BT_CHECK((serves ? bind(descriptor, name, sizeof address)
                     : connect(descriptor, name, sizeof address)) == 0);
    return descriptor;
}

static void echo_datagrams(void *unused)
{
    (void)unused;
    const int server = open_socket(SOCK_DGRAM, true);
    for (;;) {
        char bytes[8];
        struct sockaddr_storage from;
        socklen_t from_size = sizeof from;
        const ssize_t size =
            recvfrom(server, bytes, sizeof bytes, 0, (struct sockaddr *)&from, &from_size);
        sendto(server, bytes, (size_t)size, 0, (struct sockaddr *)&from, from_size);
    }
}

BT_TEST(datagrams)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(10));
    bt_node_start("echo", echo_datagrams, NULL);
    const int client = open_socket(SOCK_DGRAM, false);
    for (unsigned char number = 1; number <= 8; number++) {
        bt_sleep(BT_MS(30));
        BT_CHECK(write(client, (unsigned char[]){0xff, 0, number}, 3) == 3);
    }
    bt_sleep(BT_MS(30));
}

static void listen_idly(void *unused)
{
    (void)unused;
    BT_CHECK(listen(open_socket(SOCK_STREAM, true), 1) == 0);
    bt_sleep(BT_SECONDS(1));
}

BT_TEST(stream)
{
    static const char line[] = "GET /a/path/that/goes/on/for/longer/than/is/shown HTTP/1.0\r\n";
    bt_network(.latency_min = BT_MS(1));
    bt_node_start("server", listen_idly, NULL);
    const int client = open_socket(SOCK_STREAM, false);
    BT_CHECK(write(client, line, sizeof line - 1) > 0);
    bt_sleep(BT_MS(50));
}
