/* heartbeat_server PEER: sends it a datagram every 10 ms, and answers questions.
 * heartbeat_server HOST silence: fails if that server has heard nothing from its peer for a second.
 * heartbeat_server HOST writes: has it store 1 to 200, of which it syncs all but the last.
 * heartbeat_server HOST recall: fails unless it has 200. */
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    BEAT = -1,
    ASK_SILENCE = -2,
    ASK_STORED = -3,
    LAST_WRITE = 200
};

static long milliseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static struct sockaddr_in address_of(const char *host)
{
    struct addrinfo *found = NULL;
    if (getaddrinfo(host, "7000", &(struct addrinfo){.ai_family = AF_INET}, &found) != 0) {
        exit(2);
    }
    struct sockaddr_in address;
    memcpy(&address, found->ai_addr, sizeof address);
    freeaddrinfo(found);
    return address;
}

static void send_number(int socket, long number, struct sockaddr_in to)
{
    sendto(socket, &number, sizeof number, 0, (const struct sockaddr *)&to, sizeof to);
}

static long store(int file, long number)
{
    if (number == ASK_STORED) {
        return pread(file, &number, sizeof number, 0) == sizeof number ? number : 0;
    }
    if (pwrite(file, &number, sizeof number, 0) != sizeof number ||
        (number != LAST_WRITE && fsync(file) != 0)) {
        exit(2);
    }
    return number;
}

static int serve(int socket, struct sockaddr_in peer)
{
    const int file = open("stored", O_RDWR | O_CREAT, 0600);
    if (bind(socket,
             (const struct sockaddr *)&(struct sockaddr_in){AF_INET, .sin_port = peer.sin_port},
             sizeof peer) != 0) {
        return 2;
    }
    long heard_at = milliseconds(CLOCK_REALTIME);
    long silence = 0;
    for (long beat_at = 0;;) {
        const long now = milliseconds(CLOCK_MONOTONIC);
        if (now >= beat_at) {
            beat_at = now + 10;
            send_number(socket, BEAT, peer);
        }
        struct sockaddr_in from = {0};
        long number = 0;
        if (poll(&(struct pollfd){socket, .events = POLLIN}, 1, (int)(beat_at - now)) != 1 ||
            recvfrom(socket, &number, sizeof number, 0, (struct sockaddr *)&from,
                     &(socklen_t){sizeof from}) != sizeof number) {
            continue;
        }
        const long gap = milliseconds(CLOCK_REALTIME) - heard_at;
        silence = gap > silence ? gap : silence;
        if (number == BEAT) {
            heard_at += gap;
        } else {
            send_number(socket, number == ASK_SILENCE ? silence : store(file, number), from);
        }
    }
}

static long ask(int socket, struct sockaddr_in server, long number)
{
    do {
        send_number(socket, number, server);
    } while (poll(&(struct pollfd){socket, .events = POLLIN}, 1, 100) != 1);
    return recv(socket, &number, sizeof number, 0) == sizeof number ? number : 0;
}

int main(int count, char **words)
{
    if (count < 2) {
        return 2;
    }
    const int own = socket(AF_INET, SOCK_DGRAM, 0);
    const struct sockaddr_in other = address_of(words[1]);
    if (count == 2) {
        return serve(own, other);
    }
    for (long number = 1; strcmp(words[2], "writes") == 0 && number <= LAST_WRITE; number++) {
        ask(own, other, number);
    }
    if (strcmp(words[2], "recall") == 0 && ask(own, other, ASK_STORED) != LAST_WRITE) {
        puts("the last write is lost");
        return 1;
    }
    for (int round = 0; strcmp(words[2], "silence") == 0 && round < 6; round++) {
        if (ask(own, other, ASK_SILENCE) >= 1000) {
            printf("%s heard nothing for a second\n", words[1]);
            return 1;
        }
        usleep(500000);
    }
    return 0;
}
