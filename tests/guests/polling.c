/* poll, select, epoll, eventfd and signalfd. */
#include "tests/guests/parts.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

enum {
    CLOSED = 50
};

static int ends[2];
static char bytes[8];

static void *write_soon(void *unused)
{
    nap(5);
    MUST(write(ends[1], "x", 1));
    return unused;
}

static void polls(void)
{
    MUST(pipe(ends));
    SHOW(events_of(ends[0], POLLIN | POLLOUT));
    SHOW(events_of(ends[1], POLLIN | POLLOUT | POLLWRNORM));
    SHOW(events_of(CLOSED, 0));
    SHOW(events_of(-1, POLLIN));
    SHOW(events_of(open("file", O_CREAT | O_RDONLY, 0600), -1));
    SHOW(events_of(open(".", O_PATH), POLLIN));
    SHOW(poll(bad_address, 1, 0));
    SHOW(syscall(SYS_poll, bytes, 1 << 30, 0));
    SHOW(poll(NULL, 0, 1));
    struct pollfd requests[] = {{ends[0], POLLIN, 0}, {-1, POLLIN, 7}, {ends[0], POLLIN, 0}};
    SHOW(poll(requests, 3, 2));
    SHOW(ppoll(requests, 3, &(struct timespec){0, -1}, NULL));
    SHOW(syscall(SYS_ppoll, requests, 3, bad_address, NULL, 8));
    SHOW(syscall(SYS_ppoll, requests, 3, NULL, bytes, 4));
    const pthread_t thread = start(write_soon, NULL);
    SHOW(poll(requests, 3, -1));
    SHOW(requests[0].revents + requests[1].revents + requests[2].revents);
    pthread_join(thread, NULL);
    close(ends[1]);
    SHOW(events_of(ends[0], POLLIN));
    SHOW(read(ends[0], bytes, 8));
    SHOW(events_of(ends[0], 0));
    MUST(pipe(ends));
    close(ends[0]);
    SHOW(events_of(ends[1], POLLOUT));
}

/* Gives the result, and then a digit for each set in which each end of the pipe is left. */
static long select_ends(struct timeval *timeout)
{
    fd_set sets[3];
    for (int set = 0; set < 3; set++) {
        FD_ZERO(&sets[set]);
        FD_SET(ends[0], &sets[set]);
        FD_SET(ends[1], &sets[set]);
    }
    long result = select(FD_SETSIZE, &sets[0], &sets[1], &sets[2], timeout);
    for (int set = 0; set < 3; set++) {
        result = 10 * result + FD_ISSET(ends[0], &sets[set]) + 2L * FD_ISSET(ends[1], &sets[set]);
    }
    return result;
}

static void selects(void)
{
    MUST(pipe(ends));
    SHOW(select_ends(NULL));
    fd_set set;
    FD_ZERO(&set);
    FD_SET(ends[0], &set);
    struct timeval timeout = {0, 2000};
    SHOW(syscall(SYS_select, ends[0] + 1, &set, NULL, NULL, &timeout));
    SHOW(FD_ISSET(ends[0], &set) + timeout.tv_sec + timeout.tv_usec);
    const pthread_t thread = start(write_soon, NULL);
    FD_SET(ends[0], &set);
    timeout = (struct timeval){100, 0};
    SHOW(select(ends[0] + 1, &set, NULL, NULL, &timeout));
    SHOW(timeout.tv_sec > 50 && timeout.tv_sec <= 100);
    pthread_join(thread, NULL);
    SHOW(select_ends(&(struct timeval){0}));
    SHOW(select(ends[0], &set, NULL, NULL, &(struct timeval){0}));
    SHOW(select(-1, NULL, NULL, NULL, NULL));
    SHOW(select(1, bad_address, NULL, NULL, NULL));
    SHOW(syscall(SYS_select, 0, NULL, NULL, NULL, &(struct timeval){-1, 0}));
    SHOW(syscall(SYS_select, 0, NULL, NULL, NULL, &(struct timeval){0, -1}));
    SHOW(syscall(SYS_pselect6, 0, NULL, NULL, NULL, NULL, bad_address));
    FD_ZERO(&set);
    FD_SET(ends[1], &set);
    SHOW(select(1 << 20, NULL, &set, NULL, NULL));
    FD_SET(CLOSED, &set);
    SHOW(select(CLOSED + 1, &set, NULL, NULL, NULL));
    MUST(dup2(ends[1], ends[0]));
    SHOW(select_ends(NULL));
}

static long watch(int epoll, int operation, int descriptor, uint32_t events)
{
    return epoll_ctl(epoll, operation, descriptor,
                     &(struct epoll_event){events, {.fd = descriptor}});
}

/* Gives the events of the first that is ready, or 0. */
static long next_event(int epoll, int milliseconds)
{
    struct epoll_event event = {0};
    return epoll_wait(epoll, &event, 1, milliseconds) < 0 ? -1 : (long)event.events;
}

static void epoll_errors(void)
{
    MUST(pipe(ends));
    SHOW(epoll_create(0));
    SHOW(epoll_create1(O_NONBLOCK));
    const int epoll = MUST(epoll_create1(EPOLL_CLOEXEC));
    SHOW(fcntl(epoll, F_GETFD));
    SHOW(fcntl(epoll, F_GETFL));
    SHOW(read(epoll, bytes, 8));
    SHOW(watch(epoll, EPOLL_CTL_ADD, open("file", O_CREAT | O_RDWR, 0600), EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, open("/dev/null", O_RDONLY), EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, epoll, EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_ADD, CLOSED, EPOLLIN));
    SHOW(watch(CLOSED, EPOLL_CTL_ADD, ends[0], EPOLLIN));
    SHOW(watch(ends[1], EPOLL_CTL_ADD, ends[0], EPOLLIN));
    SHOW(watch(epoll, 9, ends[0], EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN));
    SHOW(epoll_ctl(epoll, EPOLL_CTL_DEL, ends[0], NULL));
    SHOW(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], bad_address));
    SHOW(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN | EPOLLEXCLUSIVE | EPOLLONESHOT));
    SHOW(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN | EPOLLEXCLUSIVE));
    SHOW(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN));
    SHOW(syscall(SYS_epoll_wait, epoll, bytes, 0, 0));
    SHOW(next_event(ends[0], 0));
    SHOW(next_event(CLOSED, 0));
    SHOW(epoll_wait(epoll, bad_address, 1, 0));
    SHOW(watch(epoll, EPOLL_CTL_ADD, ends[1], EPOLLOUT | EPOLLET));
    SHOW(epoll_wait(epoll, bad_address, 1, 0));
    SHOW(next_event(epoll, 0));
    struct epoll_event event;
    SHOW(epoll_pwait2(epoll, &event, 1, &(struct timespec){0, 1000}, NULL));
    SHOW(epoll_pwait2(epoll, &event, 1, &(struct timespec){-1, 0}, NULL));
}

static void triggers(void)
{
    MUST(pipe(ends));
    const int epoll = MUST(epoll_create(1));
    MUST(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN | EPOLLRDHUP));
    SHOW(next_event(epoll, 2));
    const pthread_t thread = start(write_soon, NULL);
    SHOW(next_event(epoll, -1));
    pthread_join(thread, NULL);
    SHOW(next_event(epoll, 0));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLET));
    SHOW(next_event(epoll, 0));
    SHOW(next_event(epoll, 0));
    SHOW(write(ends[1], "x", 1));
    SHOW(next_event(epoll, 0));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLONESHOT));
    SHOW(next_event(epoll, 0));
    SHOW(close(ends[1]));
    SHOW(next_event(epoll, 0));
    SHOW(watch(epoll, EPOLL_CTL_MOD, ends[0], 0));
    SHOW(next_event(epoll, 0));
    const int copy = MUST(dup(ends[0]));
    SHOW(close(ends[0]));
    SHOW(next_event(epoll, 0));
    SHOW(watch(epoll, EPOLL_CTL_DEL, copy, 0));
    SHOW(close(copy));
    SHOW(next_event(epoll, 0));
}

static void nesting(void)
{
    enum {
        COUNT = 7
    };
    int epolls[COUNT];
    MUST(pipe(ends));
    for (int at = 0; at < COUNT; at++) {
        epolls[at] = MUST(epoll_create(1));
        SHOW(watch(epolls[at], EPOLL_CTL_ADD, at == 0 ? ends[0] : epolls[at - 1], EPOLLIN));
    }
    SHOW(watch(epolls[0], EPOLL_CTL_ADD, epolls[2], EPOLLIN));
    SHOW(watch(epolls[0], EPOLL_CTL_ADD, epolls[6], EPOLLIN));
    SHOW(watch(epolls[6], EPOLL_CTL_ADD, epolls[0], EPOLLIN | EPOLLEXCLUSIVE));
    SHOW(events_of(epolls[3], POLLIN | POLLOUT));
    const pthread_t thread = start(write_soon, NULL);
    SHOW(poll(&(struct pollfd){epolls[3], POLLIN, 0}, 1, -1));
    pthread_join(thread, NULL);
    SHOW(next_event(epolls[2], 0));
    SHOW(read(ends[0], bytes, 1));
    SHOW(next_event(epolls[3], 0));
    SHOW(close(epolls[1]));
    SHOW(write(ends[1], "x", 1));
    SHOW(next_event(epolls[2], 0));
}

static void *wait_exclusively(void *counter)
{
    const int epoll = MUST(epoll_create(1));
    MUST(watch(epoll, EPOLL_CTL_ADD, *(int *)counter, EPOLLIN | EPOLLEXCLUSIVE));
    return (void *)next_event(epoll, 1200);
}

static void exclusive(void)
{
    int counter = MUST(eventfd(0, 0));
    const pthread_t threads[] = {start(wait_exclusively, &counter),
                                 start(wait_exclusively, &counter)};
    nap(600);
    MUST(eventfd_write(counter, 1));
    void *woken[2];
    pthread_join(threads[0], &woken[0]);
    pthread_join(threads[1], &woken[1]);
    SHOW((long)woken[0] + (long)woken[1]);
}

static long read_count(int counter)
{
    eventfd_t value = 0;
    return eventfd_read(counter, &value) < 0 ? -1 : (long)(value & INT32_MAX);
}

static void *read_soon(void *counter)
{
    nap(5);
    return (void *)read_count(*(int *)counter);
}

static void eventfds(void)
{
    SHOW(eventfd(0, 4));
    int counter = MUST(eventfd(2, EFD_NONBLOCK | EFD_SEMAPHORE));
    SHOW(read(counter, bytes, 7));
    SHOW(write(counter, bytes, 7));
    SHOW(write(counter, (uint64_t[]){0, 0}, 16));
    SHOW(eventfd_write(counter, UINT64_MAX));
    SHOW(eventfd_write(counter, UINT64_MAX - 2));
    SHOW(pread(counter, bytes, 8, 0));
    SHOW(events_of(counter, -1));
    for (int round = 0; round < 3; round++) {
        SHOW(read_count(counter));
    }
    SHOW(events_of(counter, -1));
    counter = MUST(eventfd(0, 0));
    SHOW(eventfd_write(counter, UINT64_MAX - 1));
    SHOW(events_of(counter, -1));
    const pthread_t thread = start(read_soon, &counter);
    SHOW(eventfd_write(counter, 5));
    pthread_join(thread, NULL);
    SHOW(read_count(counter));
}

static void signal_parent(void)
{
    nap(5);
    kill(getppid(), SIGUSR2);
    _exit(3);
}

static void signalfds(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGRTMIN);
    const int file = MUST(signalfd(-1, &set, SFD_NONBLOCK));
    sigaddset(&set, SIGUSR2);
    sigaddset(&set, SIGCHLD);
    sigprocmask(SIG_BLOCK, &set, NULL);
    struct signalfd_siginfo records[4];
    SHOW(signalfd(-1, &set, 1));
    SHOW(signalfd(STDOUT_FILENO, &set, 0));
    SHOW(signalfd(CLOSED, &set, 0));
    SHOW(read(file, records, sizeof records));
    sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = 7});
    kill(getpid(), SIGUSR1);
    raise(SIGUSR2);
    SHOW(events_of(file, -1));
    SHOW(read(file, records, 100));
    SHOW(write(file, records, sizeof records));
    SHOW(read(file, records, sizeof records));
    SHOW(records[0].ssi_signo * 100 + records[1].ssi_signo);
    SHOW(records[1].ssi_int == 7 && records[1].ssi_code == SI_QUEUE);
    SHOW(records[0].ssi_pid == (uint32_t)getpid());
    const int epoll = MUST(epoll_create(1));
    MUST(watch(epoll, EPOLL_CTL_ADD, file, EPOLLIN));
    SHOW(next_event(epoll, 0));
    SHOW(signalfd(file, &set, 0) == file);
    SHOW(next_event(epoll, 0));
    SHOW(read(file, records, sizeof records));
    const pid_t child = in_child(signal_parent);
    SHOW(next_event(epoll, -1));
    MUST(fcntl(file, F_SETFL, 0));
    SHOW(read(file, records, sizeof *records) > 0 ? records->ssi_signo : 0);
    SHOW(read(file, records, sizeof *records) > 0 ? records->ssi_signo : 0);
    SHOW(records->ssi_pid == (uint32_t)child ? records->ssi_status : 0);
}

static void masks(void)
{
    sigset_t none;
    sigemptyset(&none);
    block(SIGUSR1);
    handle(SIGUSR1, count_signal, SA_RESTART);
    MUST(pipe(ends));
    const int epoll = MUST(epoll_create(1));
    struct epoll_event event;
    struct pollfd idle = {ends[0], POLLIN, 0};
    raise(SIGUSR1);
    SHOW(ppoll(&(struct pollfd){ends[1], POLLOUT, 0}, 1, NULL, &none));
    SHOW(epoll_pwait(epoll, &event, 1, 0, &none));
    SHOW(handled);
    SHOW(ppoll(&idle, 1, &(struct timespec){0}, &none));
    raise(SIGUSR1);
    SHOW(ppoll(&idle, 1, NULL, &none));
    raise(SIGUSR1);
    SHOW(ppoll(NULL, 0, NULL, &none));
    raise(SIGUSR1);
    SHOW(pselect(0, NULL, NULL, NULL, &(struct timespec){0}, &none));
    raise(SIGUSR1);
    SHOW(epoll_pwait(epoll, &event, 1, -1, &none));
    SHOW(handled);
    SHOW(is_blocked(SIGUSR1));
}

/* Each loop waits without ever blocking: for a thread, and then for the clock. */
static void busy_loops(void)
{
    MUST(pipe(ends));
    const int timer = MUST(timerfd_create(CLOCK_MONOTONIC, 0));
    const int epoll = MUST(epoll_create(1));
    MUST(watch(epoll, EPOLL_CTL_ADD, timer, EPOLLIN));
    MUST(timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {0, 200000000}}, NULL));
    while (next_event(epoll, 0) == 0) {
    }
    SHOW(read_count(timer));
    const pthread_t thread = start(write_soon, NULL);
    while (events_of(ends[0], POLLIN) == 0) {
    }
    SHOW(read(ends[0], bytes, 8));
    pthread_join(thread, NULL);
}

int main(int count, char **words)
{
    (void)count;
    return RUN_PART(words, PART(polls), PART(selects), PART(epoll_errors), PART(triggers),
                    PART(nesting), PART(exclusive), PART(eventfds), PART(signalfds), PART(masks),
                    PART(busy_loops));
}
