/* What Unix sockets answer. */
#include "tests/guests/sockets.h"

#include <stddef.h>
#include <sys/stat.h>
#include <sys/wait.h>

static struct place named(const char *path)
{
    struct place place = {.un = {.sun_family = AF_UNIX}, .size = sizeof place.un};
    snprintf(place.un.sun_path, sizeof place.un.sun_path, "%s", path);
    return place;
}

static void try_paths(int type)
{
    const int listener = socket(AF_UNIX, type, 0);
    const int client = socket(AF_UNIX, type | SOCK_NONBLOCK, 0);
    struct stat status;
    SHOW(place_of(listener).size);
    SHOW(listen(listener, 0));
    SHOW(events_of(client));
    SHOW(write(client, "x", 1));
    show_received(client, 1, 0);
    SHOW(connect_to(client, named("door")));
    SHOW(connect_to(client, named(".")));
    SHOW(bind_to(listener, named("absent/door")));
    SHOW(bind_to(listener, named("door")));
    SHOW(bind_to(client, named("door")));
    SHOW(stat("door", &status) == 0 && S_ISSOCK(status.st_mode));
    SHOW(open("door", O_RDONLY));
    SHOW(connect_to(client, named("door")));
    SHOW(listen(listener, 0));
    SHOW(connect_to(socket(AF_UNIX, SOCK_DGRAM, 0), named("door")));
    SHOW(connect_to(client, named("door")));
    SHOW(connect_to(socket(AF_UNIX, type | SOCK_NONBLOCK, 0), named("door")));
    SHOW(write(client, "early", 5));
    SHOW(events_of(listener));
    struct place peer = {.size = sizeof peer.storage};
    const int accepted = accept(listener, &peer.any, &peer.size);
    SHOW(peer.size);
    SHOW(connect_to(client, named("door")));
    printf("%s in %u\n", place_of(accepted).un.sun_path, place_of(accepted).size);
    show_received(accepted, 20, 0);
    struct ucred who;
    socklen_t size = sizeof who;
    SHOW(getsockopt(client, SOL_SOCKET, SO_PEERCRED, &who, &size));
    SHOW(who.pid == getpid() && who.uid == getuid() && who.gid == getgid());
    SHOW(set_option(client, IPPROTO_TCP, TCP_NODELAY, 1));
    const int late = socket(AF_UNIX, type, 0);
    SHOW(connect_to(late, named("door")));
    close(listener);
    show_received(late, 1, 0);
    SHOW(connect_to(socket(AF_UNIX, type, 0), named("door")));
    SHOW(unlink("door"));
}

static void try_abstract_names(void)
{
    const int server = socket(AF_UNIX, SOCK_DGRAM, 0);
    const int client = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    const struct place any = {.un = {.sun_family = AF_UNIX}, .size = sizeof(sa_family_t)};
    SHOW(bind_to(server, any));
    const struct place place = place_of(server);
    SHOW(place.size);
    SHOW(bind_to(client, place));
    SHOW(bind_to(client, any));
    SHOW(write(client, "x", 1));
    SHOW(sendto(client, "hello", 5, 0, &place.any, place.size));
    struct place from = {.size = sizeof from.storage};
    const struct place clients = place_of(client);
    SHOW(recvfrom(server, NULL, 0, MSG_TRUNC, &from.any, &from.size));
    SHOW(from.size == clients.size && memcmp(&from, &clients, from.size) == 0);
    SHOW(connect_to(client, place));
    SHOW(fill(client) > 0);
    SHOW(events_of(client));
    SHOW(sendto(socket(AF_UNIX, SOCK_DGRAM, 0), "x", 1, 0, &clients.any, clients.size));
    close(server);
    SHOW(write(client, "x", 1));
    SHOW(write(client, "x", 1));
}

static long send_files(int socket, const char *text, const int *files, size_t count)
{
    _Alignas(struct cmsghdr) char control[64] = "";
    const struct msghdr header = {.msg_iov = &(struct iovec){(void *)text, strlen(text)},
                                  .msg_iovlen = 1,
                                  .msg_control = control,
                                  .msg_controllen = CMSG_SPACE(count * sizeof *files)};
    struct cmsghdr *first = CMSG_FIRSTHDR(&header);
    *first = (struct cmsghdr){CMSG_LEN(count * sizeof *files), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(first), files, count * sizeof *files);
    return sendmsg(socket, &header, 0);
}

/* Returns the first int of the ancillary data, or -1. */
static int receive_control(int socket, size_t room, int flags)
{
    _Alignas(struct cmsghdr) char control[64];
    char bytes[32] = "";
    struct msghdr header = {.msg_iov = &(struct iovec){bytes, sizeof bytes - 1},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = room};
    SHOW(recvmsg(socket, &header, flags));
    printf("\"%s\", flags %#x, control %zu\n", bytes, (unsigned)header.msg_flags,
           header.msg_controllen);
    int first = -1;
    if (header.msg_controllen > 0) {
        memcpy(&first, control + CMSG_LEN(0), sizeof first);
    }
    return first;
}

static void try_passing_files(int type)
{
    const struct pair pair = unix_pair(type);
    int ends[2];
    need(pipe2(ends, O_NONBLOCK));
    SHOW(send_files(pair.near, "x", (int[]){999}, 1));
    SHOW(send_files(pair.near, "with", &ends[1], 1));
    SHOW(write(pair.near, "after", 5));
    SHOW(send_files(pair.near, "three", (int[]){ends[1], ends[1], ends[1]}, 3));
    SHOW(send_files(pair.near, "unread", &ends[1], 1));
    close(ends[1]);
    close(receive_control(pair.far, 64, MSG_PEEK));
    const int passed = receive_control(pair.far, 64, MSG_CMSG_CLOEXEC);
    SHOW(fcntl(passed, F_GETFD));
    SHOW(write(passed, "!", 1));
    close(passed);
    close(receive_control(pair.far, CMSG_LEN(sizeof(int)), 0));
    char byte = 0;
    SHOW(read(ends[0], &byte, 1));
    SHOW(read(ends[0], &byte, 1));
    close(pair.far);
    SHOW(read(ends[0], &byte, 1));
    SHOW(write(pair.near, "x", 1));
    SHOW(write(pair.near, "x", 1));
    SHOW(signals_caught);
}

static void try_another_process(void)
{
    const struct pair pair = unix_pair(SOCK_STREAM);
    SHOW(set_option(pair.near, SOL_SOCKET, SO_PASSCRED, 1));
    static char bulk[1 << 20];
    const pid_t child = fork();
    if (child == 0) {
        const int is_sent = write(pair.far, "child", 5) == 5 && read(pair.far, bulk, 1) == 1;
        _exit(!is_sent || write(pair.far, bulk, sizeof bulk) != sizeof bulk);
    }
    close(pair.far);
    SHOW(receive_control(pair.near, 64, 0) == child);
    SHOW(write(pair.near, "x", 1));
    SHOW(recv(pair.near, bulk, sizeof bulk, MSG_WAITALL));
    SHOW(read(pair.near, bulk, 1));
    int status = 0;
    SHOW(waitpid(child, &status, 0) == child ? status : -1);
}

static void try_pushing_back(int type)
{
    const struct pair pair = unix_pair(type);
    static char bytes[1 << 20];
    const long sent = fill(pair.near);
    SHOW(sent > 50000);
    SHOW(events_of(pair.near));
    long received = 0;
    for (long size = 0; size >= 0; size = recv(pair.far, bytes, sizeof bytes, MSG_DONTWAIT)) {
        received += size;
    }
    SHOW(received == sent);
    SHOW(events_of(pair.near));
    set_option(pair.near, SOL_SOCKET, SO_SNDBUF, 4096);
    SHOW(send(pair.near, bytes, sizeof bytes, MSG_DONTWAIT) > 0);
}

int main(void)
{
    signal(SIGPIPE, count_signal);
    try_paths(SOCK_STREAM);
    try_paths(SOCK_SEQPACKET);
    try_abstract_names();
    static const int types[] = {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM};
    for (size_t at = 0; at < sizeof types / sizeof *types; at++) {
        try_passing_files(types[at]);
        try_pushing_back(types[at]);
    }
    try_another_process();
    return 0;
}
