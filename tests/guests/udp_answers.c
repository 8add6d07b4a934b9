/* What UDP sockets answer. */
#include "tests/guests/sockets.h"

static long send_to(int socket, const char *text, struct place place)
{
    return sendto(socket, text, strlen(text), 0, &place.any, place.size);
}

static void try_datagrams(const char *host)
{
    const int server = bound(host, SOCK_DGRAM);
    const int client = bound(host, SOCK_DGRAM);
    const struct place place = place_of(server);
    SHOW(listen(server, 1));
    SHOW(accept(server, NULL, NULL));
    SHOW(bind_to(socket(place.any.sa_family, SOCK_DGRAM, 0), place));
    SHOW(write(client, "x", 1));
    SHOW(events_of(server));
    SHOW(send_to(client, "first", place));
    SHOW(send_to(client, "", place));
    SHOW(send_to(client, "the third", place));
    SHOW(events_of(server));
    SHOW(queued_at(server));
    show_received(server, 2, MSG_PEEK | MSG_TRUNC);
    char bytes[4];
    struct place from;
    struct msghdr header = {&from, sizeof from.storage, &(struct iovec){bytes, sizeof bytes},
                            .msg_iovlen = 1};
    SHOW(recvmsg(server, &header, 0));
    SHOW(header.msg_flags);
    from.size = header.msg_namelen;
    show_host(from);
    SHOW(from.in.sin_port == place_of(client).in.sin_port);
    show_received(server, 20, 0);
    show_received(server, 20, MSG_WAITALL);
    show_received(server, 20, MSG_DONTWAIT);
    static const char huge[65520];
    SHOW(sendto(client, huge, sizeof huge, 0, &place.any, place.size));
    SHOW(sendto(client, "x", 1, 0, &place.any, 4));
    SHOW(shutdown(client, SHUT_RD));
    show_received(client, 1, 0);
    show_received(client, 1, MSG_DONTWAIT);
}

static void try_connecting(void)
{
    /* It is connected to itself, so its port is closed to everyone else. */
    const int deaf = bound("127.0.0.1", SOCK_DGRAM);
    const struct place place = place_of(deaf);
    SHOW(connect_to(deaf, place));
    const int client = bound("127.0.0.1", SOCK_DGRAM | SOCK_NONBLOCK);
    SHOW(send_to(client, "unheard", place));
    SHOW(events_of(client));
    SHOW(connect_to(client, place));
    SHOW(write(client, "x", 1));
    SHOW(events_of(client));
    SHOW(write(client, "x", 1));
    SHOW(write(client, "x", 1));
    show_received(client, 1, 0);
    show_received(client, 1, 0);
    SHOW(write(deaf, "own", 3));
    show_received(deaf, 9, 0);
    SHOW(connect_to(client, (struct place){.size = sizeof(struct sockaddr)}));
    SHOW(write(client, "x", 1));
}

static void try_many(void)
{
    const int server = bound("127.0.0.1", SOCK_DGRAM);
    const int client = bound("127.0.0.1", SOCK_DGRAM);
    connect_to(client, place_of(server));
    char bytes[3][8] = {"one", "three"};
    struct iovec pieces[3] = {{bytes[0], 3}, {bytes[1], 5}, {bytes[2], 8}};
    struct mmsghdr messages[3];
    for (int at = 0; at < 3; at++) {
        messages[at] = (struct mmsghdr){.msg_hdr = {.msg_iov = &pieces[at], .msg_iovlen = 1}};
    }
    SHOW(sendmmsg(client, BAD_POINTER, 2, 0));
    SHOW(sendmmsg(client, messages, 2, 0));
    memset(bytes, 0, sizeof bytes);
    SHOW(recvmmsg(server, messages, 3, MSG_WAITFORONE, NULL));
    printf("%s %u %s %u\n", bytes[0], messages[0].msg_len, bytes[1], messages[1].msg_len);
    SHOW(recvmmsg(server, messages, 3, MSG_DONTWAIT, NULL));

    set_option(server, SOL_SOCKET, SO_RCVBUF, 4096);
    int sent = 0;
    while (sent < 100 && write(client, "x", 1) == 1) {
        sent++;
    }
    int received = 0;
    while (recv(server, bytes, 1, MSG_DONTWAIT) == 1) {
        received++;
    }
    SHOW(sent);
    SHOW(received > 2 && received < 50);
}

static void try_destination(void)
{
    const int server = bound("127.0.0.1", SOCK_DGRAM);
    SHOW(set_option(server, IPPROTO_IP, IP_PKTINFO, 1));
    SHOW(send_to(bound("::ffff:127.0.0.1", SOCK_DGRAM), "x", place_of(server)));
    _Alignas(struct cmsghdr) char control[64];
    struct msghdr header = {.msg_control = control, .msg_controllen = sizeof control};
    SHOW(recvmsg(server, &header, 0));
    SHOW(header.msg_controllen);
    struct in_pktinfo info;
    memcpy(&info, control + CMSG_LEN(0), sizeof info);
    puts(inet_ntoa(info.ipi_addr));
}

int main(void)
{
    try_datagrams("127.0.0.1");
    try_datagrams("::1");
    try_connecting();
    try_many();
    try_destination();
    return 0;
}
