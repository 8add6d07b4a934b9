/* socket_walk KIND SEED: makes random calls that do not block, on one pair of connected sockets
 * after another, and prints each answer. KIND is tcp, stream, seqpacket or dgram. */
#include "tests/guests/sockets.h"

#include <stdint.h>

enum {
    PAIRS = 300,
    CALLS = 14
};

static uint64_t state;
static size_t least_sent;

static unsigned below(unsigned bound)
{
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(state >> 33) % bound;
}

static void call_on(int *end)
{
    static const int flags[] = {0, 0, MSG_PEEK, MSG_TRUNC, MSG_WAITALL};
    const int socket = *end;
    const unsigned choice = below(20);
    const size_t size = below(8);
    struct place peer = {.size = sizeof peer.storage};
    if (choice < 6) {
        const char *bytes = &"abcdefghijklmnop"[below(8)];
        printf("%zu bytes: ", least_sent + size);
        SHOW(send(socket, bytes, least_sent + size, MSG_DONTWAIT));
    } else if (choice < 12) {
        show_received(socket, size, flags[below(5)] | MSG_DONTWAIT);
    } else if (choice < 14) {
        printf("how %zu: ", size % 3);
        SHOW(shutdown(socket, (int)size % 3));
    } else if (choice == 14) {
        SHOW(close(socket));
        *end = -1;
    } else if (choice == 15) {
        SHOW(option_of(socket, SOL_SOCKET, SO_ERROR));
    } else if (choice == 16) {
        SHOW(queued_at(socket));
    } else if (choice == 17) {
        SHOW(getpeername(socket, &peer.any, &peer.size));
    } else if (choice == 18) {
        SHOW(setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                        sizeof(struct linger)));
    } else {
        SHOW(signals_caught);
    }
}

int main(int count, char **words)
{
    if (count != 3) {
        return 2;
    }
    signal(SIGPIPE, count_signal);
    state = strtoull(words[2], NULL, 10);
    const int type = strcmp(words[1], "stream") == 0      ? SOCK_STREAM
                     : strcmp(words[1], "seqpacket") == 0 ? SOCK_SEQPACKET
                                                          : SOCK_DGRAM;
    /* Releases of Linux differ in whether closing with an empty packet unread is a reset. */
    least_sent = type == SOCK_SEQPACKET;
    for (int made = 0; made < PAIRS; made++) {
        const struct pair pair =
            strcmp(words[1], "tcp") == 0 ? tcp_pair("127.0.0.1") : unix_pair(type);
        int ends[2] = {pair.near, pair.far};
        signals_caught = 0;
        printf("pair %d\n", made);
        for (int call = 0; call < CALLS; call++) {
            const unsigned which = below(2);
            if (ends[which] >= 0) {
                printf("end %u: ", which);
                call_on(&ends[which]);
                printf("events %#x %#x\n", (unsigned)events_of(ends[0]),
                       (unsigned)events_of(ends[1]));
            }
        }
        close(ends[0]);
        close(ends[1]);
    }
    return 0;
}
