/* A workload and an invariant in C, for a server that knows nothing of backtick. */
#include <backtick.h>

#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

static int ask(void)
{
    struct addrinfo *found = NULL;
    BT_CHECK(getaddrinfo("counter", "7000", &(struct addrinfo){.ai_socktype = SOCK_STREAM},
                         &found) == 0);
    const int server = socket(found->ai_family, SOCK_STREAM, 0);
    char answer[16] = "";
    BT_CHECK(connect(server, found->ai_addr, found->ai_addrlen) == 0);
    BT_CHECK(recv(server, answer, sizeof answer - 1, MSG_WAITALL) > 0);
    freeaddrinfo(found);
    close(server);
    return (int)strtol(answer, NULL, 10);
}

static void count_across(bool loses_power)
{
    bt_node *counter = bt_node_exec("counter", .run = "./counter_server", .ready_port = 7000);
    bt_node_await(counter);
    BT_CHECK(ask() == 1);
    if (loses_power) {
        bt_node_crash(counter);
    } else {
        bt_node_kill(counter);
    }
    bt_node_restart(counter);
    bt_node_await(counter);
    BT_CHECK(ask() == 2, "the count went back");
    bt_node_await(bt_node_exec("client", .run = "test $(./counter_server ask counter) = 3",
                               .is_client = true));
}

BT_TEST(kill)
{
    count_across(false);
}

BT_TEST(crash)
{
    count_across(true);
}
