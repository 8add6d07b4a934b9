/* Classic mistakes with signals and epoll, none of which the plain schedule shows. A second
 * argument mends the one that the first names. */
#include "tests/guests/parts.h"

#include <assert.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <semaphore.h>
#include <sys/epoll.h>

static int is_mended;
static int ends[2];
static sem_t posted;
static volatile int total;

static void await_signal(int number)
{
    if (is_mended) {
        const sigset_t other = set_of(SIGHUP);
        block(number);
        while (handled == 0) {
            sigsuspend(&other);
        }
    } else if (handled == 0) {
        pause(); /* too late */
    }
}

static void signal_parent(void)
{
    kill(getppid(), SIGUSR1);
}

static void pause_for_child(void)
{
    handle(SIGUSR1, count_signal, 0);
    in_child(signal_parent);
    await_signal(SIGUSR1);
}

static void pause_for_timer(void)
{
    handle(SIGALRM, count_signal, 0);
    ualarm(10000, 0);
    await_signal(SIGALRM);
}

static void add_one(int number, siginfo_t *info, void *context)
{
    count_signal(number, info, context);
    total++;
}

/* Only a build with -fsanitize=thread can be stopped inside an increment. */
static void handler_races(void)
{
    handle(SIGALRM, add_one, 0);
    ualarm(10000, 0);
    if (is_mended) {
        block(SIGALRM);
    }
    total++;
    block(SIGALRM);
    assert(total == 1 + handled);
}

static void *consume(void *unused)
{
    while (sem_wait(&posted) != 0 && is_mended) {
    }
    assert(total == 1);
    return unused;
}

static void unchecked_wait(void)
{
    handle(SIGUSR1, count_signal, 0);
    sem_init(&posted, 0, 0);
    const pthread_t thread = start(consume, NULL);
    pthread_kill(thread, SIGUSR1);
    nap(1);
    total = 1;
    sem_post(&posted);
    join(thread);
}

static void *write_slowly(void *unused)
{
    MUST(write(ends[1], "a", 1));
    nap(1);
    MUST(write(ends[1], "b", 1));
    return unused;
}

static void edge_without_draining(void)
{
    struct epoll_event event = {EPOLLIN | EPOLLET, {0}};
    const int epoll = MUST(epoll_create1(0));
    MUST(pipe2(ends, O_NONBLOCK));
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event));
    const pthread_t thread = start(write_slowly, NULL);
    for (char byte = 0; byte != 'b';) {
        epoll_wait(epoll, &event, 1, -1); /* no new edge */
        while (read(ends[0], &byte, 1) == 1 && is_mended) {
        }
    }
    join(thread);
}

/* Gives the end that reads. */
static int connect_pair(int *writer)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));
    MUST(bind(listener, (struct sockaddr *)&address, size) + listen(listener, 1));
    MUST(getsockname(listener, (struct sockaddr *)&address, &size));
    MUST(connect(*writer = socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&address, size));
    return MUST(accept(listener, NULL, NULL));
}

/* Two connections promise no order between them. Two pipes do. */
static void order_of_connections(void)
{
    const int epoll = MUST(epoll_create1(0));
    for (uint32_t place = 0; place < 2; place++) {
        if (is_mended) {
            MUST(pipe(ends));
        } else {
            ends[0] = connect_pair(&ends[1]);
        }
        MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0],
                       &(struct epoll_event){EPOLLIN, {.u32 = place}}));
        MUST(write(ends[1], "x", 1));
    }
    struct epoll_event event;
    nap(100);
    MUST(epoll_wait(epoll, &event, 1, -1));
    assert(event.data.u32 == 0);
}

int main(int count, char **words)
{
    is_mended = count > 2;
    return RUN_PART(words, PART(pause_for_child), PART(pause_for_timer), PART(handler_races),
                    PART(unchecked_wait), PART(edge_without_draining), PART(order_of_connections));
}
