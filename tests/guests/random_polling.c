/* A random sequence of calls that never block, on pipes, eventfds and epolls. The argument is the
 * seed. */
#include "tests/guests/parts.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

enum {
    STEPS = 4000,
    FIRST = 3,
    DESCRIPTORS = 12
};

#define ONE_OF(...)                                                                                \
    ((const unsigned[]){__VA_ARGS__})[below(sizeof(unsigned[]){__VA_ARGS__} / sizeof(unsigned))]

static char buffer[70000];

static unsigned below(size_t bound)
{
    return (unsigned)((size_t)random() % bound);
}

static int any(void)
{
    return FIRST + (int)below(DESCRIPTORS);
}

static void create(void)
{
    int ends[2];
    const unsigned kind = below(4);
    if (kind == 0) {
        SHOW(epoll_create1(0));
    } else if (kind == 1) {
        SHOW(eventfd(0, EFD_NONBLOCK | (int)ONE_OF(0, EFD_SEMAPHORE)));
    } else {
        SHOW(pipe2(ends, O_NONBLOCK));
    }
    closefrom(FIRST + DESCRIPTORS);
}

static void move_bytes(int descriptor)
{
    const size_t size = ONE_OF(0, 1, 8, 8, 8, 8, 100, 3000, 4096, 4097, 9000, 30000, 70000);
    const uint64_t count = ONE_OF(0, 1, 2);
    memcpy(buffer, &count, sizeof count);
    printf("%zu bytes: ", size);
    if (below(2) == 0) {
        SHOW(write(descriptor, buffer, size));
    } else if (SHOW(read(descriptor, buffer, size)) > 0) {
        SHOW((unsigned char)buffer[0]);
    }
}

static void change_interest(int epoll)
{
    const int operation = (int)ONE_OF(EPOLL_CTL_ADD, EPOLL_CTL_ADD, EPOLL_CTL_MOD, EPOLL_CTL_DEL);
    struct epoll_event event = {.data.fd = any()};
    event.events =
        ONE_OF(0, EPOLLIN, EPOLLOUT, EPOLLIN | EPOLLOUT, EPOLLIN | EPOLLOUT | EPOLLRDHUP);
    event.events |= ONE_OF(0, 0, EPOLLET, EPOLLET, EPOLLONESHOT);
    printf("%d of %d for %#x: ", operation, event.data.fd, event.events);
    SHOW(epoll_ctl(epoll, operation, event.data.fd, &event));
}

static void collect(int epoll)
{
    struct epoll_event events[DESCRIPTORS];
    const long count = SHOW(epoll_wait(epoll, events, (int)ONE_OF(1, 2, DESCRIPTORS), 0));
    for (long at = 0; at < count; at++) {
        printf("  %d has %#x\n", events[at].data.fd, events[at].events);
    }
}

int main(int count, char **words)
{
    closefrom(FIRST);
    signal(SIGPIPE, SIG_IGN);
    srandom(count > 1 ? (unsigned)strtoul(words[1], NULL, 10) : 1);
    for (int step = 0; step < STEPS; step++) {
        const int descriptor = any();
        const unsigned kind = below(100);
        int queued = 0;
        printf("step %d on %d: ", step, descriptor);
        if (kind < 3) {
            create();
        } else if (kind < 5) {
            SHOW(close(descriptor));
        } else if (kind < 6) {
            SHOW(dup2(descriptor, any()));
        } else if (kind < 8) {
            SHOW(fcntl(descriptor, F_SETPIPE_SZ, ONE_OF(1, 5000, 16384, 65536)));
        } else if (kind < 10) {
            SHOW(ioctl(descriptor, FIONREAD, &queued) < 0 ? 0 : queued);
        } else if (kind < 15) {
            SHOW(events_of(descriptor, POLLIN | POLLOUT));
        } else if (kind < 45) {
            move_bytes(descriptor);
        } else if (kind < 70) {
            change_interest(descriptor);
        } else {
            collect(descriptor);
        }
    }
    return 0;
}
