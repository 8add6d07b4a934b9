/* Polling and timers in the tasks and nodes of a test. */
#include <backtick.h>

#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

static int has_run;

static void note_run(void *unused)
{
    (void)unused;
    has_run = 1;
}

BT_TEST(with_no_descriptors_it_is_a_sleep)
{
    BT_CHECK(poll(&(struct pollfd){-1, POLLIN, 0}, 1, 20) == 0);
    BT_CHECK(select(0, NULL, NULL, NULL, &(struct timeval){1, 5}) == 0);
    BT_CHECK(bt_now() == BT_MS(1020) + BT_US(5));
    bt_spawn("other", note_run, NULL);
    BT_CHECK(poll(NULL, 0, 1) == 0 && has_run);
}

BT_TEST(an_endless_sleep_reads_as_one)
{
    poll(NULL, 0, -1);
}

BT_TEST(a_deadlock_names_the_files)
{
    struct pollfd requests[3];
    for (int at = 0; at < 3; at++) {
        requests[at] = (struct pollfd){eventfd(0, 0), POLLIN, 0};
    }
    poll(requests, 3, -1);
}

static int start_timer(time_t seconds)
{
    const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){{seconds, 0}, {seconds, 0}}, NULL);
    return timer;
}

BT_TEST(a_timer_that_nobody_reads_hides_no_deadlock)
{
    start_timer(1);
    signal(SIGALRM, SIG_IGN);
    ualarm(1000, 1000);
    pause();
}

BT_TEST(a_task_that_polls_lets_the_clock_move)
{
    struct pollfd request = {start_timer(60), POLLIN, 0};
    while (poll(&request, 1, 0) == 0) {
    }
    BT_CHECK(bt_now() == BT_SECONDS(60));
}

static void count_seconds(void *count)
{
    struct epoll_event event = {EPOLLIN, {0}};
    const int epoll = epoll_create1(0);
    const int timer = start_timer(1);
    epoll_ctl(epoll, EPOLL_CTL_ADD, timer, &event);
    alarm(10);
    for (uint64_t expiries = 0; epoll_wait(epoll, &event, 1, -1) == 1; ++*(int *)count) {
        BT_CHECK(read(timer, &expiries, sizeof expiries) > 0 && expiries == 1);
    }
}

BT_TEST(a_crash_ends_waits_and_timers)
{
    static int count;
    bt_node *node = bt_node_start("counter", count_seconds, &count);
    bt_advance(BT_MS(3500));
    bt_node_crash(node);
    bt_advance(BT_SECONDS(60));
    BT_CHECK(count == 3);
}

static void wait_for_an_hour(void *woken)
{
    const int timer = timerfd_create(CLOCK_REALTIME, 0);
    timerfd_settime(timer, TFD_TIMER_ABSTIME,
                    &(struct itimerspec){.it_value = {time(NULL) + 3600, 0}}, NULL);
    poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1);
    *(bt_time *)woken = bt_now();
}

BT_TEST(a_timer_follows_its_wall_clock)
{
    static bt_time woken;
    bt_node *node = bt_node_start("sleeper", wait_for_an_hour, &woken);
    bt_advance(BT_SECONDS(1));
    bt_node_skew(node, BT_SECONDS(3000));
    bt_advance(BT_SECONDS(7200));
    BT_CHECK(woken == BT_SECONDS(600));
}

static volatile sig_atomic_t handled;
static sigjmp_buf escape;

static void nap_and_count(int number)
{
    if (number == SIGALRM) {
        raise(SIGUSR1);
    }
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): a handler that waits is the point */
    usleep(1000);
    handled++;
}

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void take_signals(void *is_done)
{
    signal(SIGALRM, nap_and_count);
    signal(SIGUSR1, nap_and_count);
    alarm(2);
    BT_CHECK(pause() < 0 && handled == 2 && bt_now() == BT_MS(2002));
    signal(SIGSEGV, jump_out);
    if (sigsetjmp(escape, 1) == 0) {
        *(volatile int *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    } else {
        *(int *)is_done = 1;
    }
}

BT_TEST(the_task_of_a_node_runs_handlers)
{
    static int is_done;
    bt_node_start("taker", take_signals, &is_done);
    bt_advance(BT_SECONDS(3));
    BT_CHECK(is_done);
}

static void sleep_until_alarm(void *unused)
{
    (void)unused;
    signal(SIGUSR1, nap_and_count);
    signal(SIGALRM, nap_and_count);
    alarm(2);
    BT_CHECK(sleep(5) > 0 && handled == 2);
}

BT_TEST(a_signal_passes_over_a_body_that_waits_for_a_task)
{
    bt_join(bt_spawn("sleeper", sleep_until_alarm, NULL));
}

/* At a cost in proportion to what is registered, this would take billions of steps. */
BT_TEST(a_wait_costs_only_what_is_ready)
{
    enum {
        FILES = 20000,
        WAITS = 200000
    };
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){2 * FILES, 2 * FILES});
    const int epoll = epoll_create1(0);
    struct epoll_event event;
    for (int at = 0; at < FILES; at++) {
        event = (struct epoll_event){EPOLLIN, {.fd = at}};
        BT_CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, eventfd(at == FILES / 2, 0), &event) == 0);
    }
    for (int round = 0; round < WAITS; round++) {
        BT_CHECK(epoll_wait(epoll, &event, 1, -1) == 1 && event.data.fd == FILES / 2);
    }
}
