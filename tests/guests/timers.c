/* Timers of every kind, and what libc builds on them. */
#include "tests/guests/parts.h"

#include <aio.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>

#define MS(count)                                                                                  \
    {                                                                                              \
        (count) / 1000, (count) % 1000 * 1000000L                                                  \
    }
#define SETTING(first, then) (&(struct itimerspec){MS(then), MS(first)})
#define HOUR 3600000

static struct itimerspec got;
static sem_t called;

/* In whole minutes, so that the time that the calls take does not show. */
static long minutes(void)
{
    return (got.it_value.tv_sec + 30) / 60 * 1000 + got.it_interval.tv_sec / 60;
}

static long expiries(int timer)
{
    uint64_t count = 0;
    return read(timer, &count, sizeof count) < 0 ? -1 : (long)count;
}

static void timerfds(void)
{
    SHOW(timerfd_create(CLOCK_PROCESS_CPUTIME_ID, 0));
    SHOW(timerfd_create(CLOCK_MONOTONIC, 1));
    const int timer = MUST(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK));
    SHOW(expiries(timer));
    SHOW(read(timer, &got, 7));
    SHOW(write(timer, &got, 8));
    SHOW(timerfd_settime(timer, 8, SETTING(1, 0), NULL));
    SHOW(timerfd_settime(timer, 0, SETTING(-1, 0), NULL));
    SHOW(timerfd_settime(timer, 0, bad_address, NULL));
    SHOW(timerfd_settime(STDOUT_FILENO, 0, SETTING(1, 0), NULL));
    SHOW(timerfd_gettime(timer, bad_address));
    SHOW(timerfd_settime(timer, 0, SETTING(HOUR, 2 * HOUR), &got) + minutes());
    SHOW(timerfd_settime(timer, 0, SETTING(0, HOUR), &got) + minutes());
    SHOW(timerfd_gettime(timer, &got) + minutes());
    MUST(timerfd_settime(timer, 0, SETTING(2, 0), NULL));
    SHOW(poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1));
    SHOW(timerfd_settime(timer, 0, SETTING(HOUR, 0), &got) + minutes());
    SHOW(expiries(timer));
    MUST(fcntl(timer, F_SETFL, 0));
    const struct itimerspec past = {MS(HOUR), {time(NULL) - 9000, 0}};
    SHOW(timerfd_settime(timer, TFD_TIMER_ABSTIME, &past, NULL));
    SHOW(expiries(timer));
    SHOW(timerfd_gettime(timer, &got) + minutes());
    MUST(timerfd_settime(timer, 0, SETTING(1, 1), NULL));
    nap(10);
    SHOW(expiries(timer) >= 10);
    SHOW(expiries(timer) >= 1);
    SHOW(timerfd_settime(timer, 0, &(struct itimerspec){{INT64_MAX, 0}, {INT64_MAX, 0}}, NULL));
    SHOW(events_of(timer, -1));
}

static void die_of_alarm(void)
{
    ualarm(1000, 0);
    pause();
}

static void show_alarm(void)
{
    SHOW(alarm(0));
}

static void alarms(void)
{
    struct itimerval old;
    SHOW(alarm(100));
    SHOW(status_of(in_child(show_alarm)));
    SHOW(getitimer(ITIMER_REAL, &old) + (old.it_value.tv_sec + 5) / 10);
    SHOW(alarm(0) / 98);
    SHOW(alarm(0));
    SHOW(getitimer(3, &old));
    SHOW(getitimer(ITIMER_REAL, bad_address));
    SHOW(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000000}}, NULL));
    SHOW(setitimer(ITIMER_REAL, bad_address, NULL));
    SHOW(status_of(in_child(die_of_alarm)));
    block(SIGALRM);
    SHOW(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL));
    for (int round = 0; round < 3; round++) {
        SHOW(take(SIGALRM, -1) * 1000 + last_info.si_code);
    }
    SHOW(setitimer(ITIMER_REAL, &(struct itimerval){.it_interval = {5, 0}}, &old));
    SHOW(old.it_interval.tv_usec);
    SHOW(getitimer(ITIMER_REAL, &old) + old.it_interval.tv_sec + old.it_value.tv_usec);
}

/* No loop here makes a call. */
static void computing(void)
{
    handle(SIGALRM, count_signal, 0);
    handle(SIGPROF, count_signal, 0);
    ualarm(5000, 0);
    while (handled == 0) {
    }
    SHOW(last_info.si_signo);
    SHOW(setitimer(ITIMER_PROF, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL));
    SHOW(usleep(200000));
    SHOW(handled);
    while (handled < 3) {
    }
    SHOW(last_info.si_signo);
}

static timer_t create(int how, int number)
{
    timer_t timer;
    struct sigevent event = {
        .sigev_value.sival_int = 7, .sigev_signo = number, .sigev_notify = how};
    event._sigev_un._tid = gettid();
    MUST(timer_create(CLOCK_MONOTONIC, &event, &timer));
    return timer;
}

static void timer_errors(void)
{
    timer_t timer;
    SHOW(timer_create(99, NULL, &timer));
    SHOW(timer_create(CLOCK_MONOTONIC_RAW, NULL, &timer));
    SHOW(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = 99}, &timer));
    SHOW(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = 9}, &timer));
    SHOW(timer_create(CLOCK_MONOTONIC,
                      &(struct sigevent){.sigev_signo = 1, .sigev_notify = SIGEV_THREAD_ID},
                      &timer));
    SHOW(syscall(SYS_timer_create, CLOCK_MONOTONIC, bad_address, &timer));
    SHOW(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, bad_address));
    SHOW(syscall(SYS_timer_gettime, -1, &got));
    timer = create(SIGEV_NONE, 0);
    SHOW(timer_settime(timer, 0, NULL, NULL));
    SHOW(timer_settime(timer, 0, SETTING(1, -1), NULL));
    SHOW(timer_settime(timer, 0, SETTING(1, HOUR), NULL));
    nap(3);
    SHOW(timer_gettime(timer, &got) + minutes());
    SHOW(timer_gettime(timer, bad_address));
    timer = create(SIGEV_SIGNAL, SIGUSR1);
    SHOW(timer_settime(timer, 0, SETTING(HOUR, HOUR), NULL));
    SHOW(timer_settime(timer, 0, SETTING(0, HOUR), &got) + minutes());
    SHOW(timer_gettime(timer, &got) + minutes());
    SHOW(timer_delete(timer));
    SHOW(timer_delete(timer));
    SHOW(timer_getoverrun(timer));
}

static void overruns(void)
{
    block(SIGUSR1);
    const timer_t timer = create(SIGEV_SIGNAL, SIGUSR1);
    const struct itimerspec past = {MS(HOUR), {time(NULL) - 9000, 0}};
    timer_t by_date;
    block(SIGALRM);
    MUST(timer_create(CLOCK_REALTIME, NULL, &by_date));
    MUST(timer_settime(by_date, TIMER_ABSTIME, &past, NULL));
    SHOW(take(SIGALRM, -1));
    SHOW(last_info.si_code == SI_TIMER ? last_info.si_overrun : -1);
    SHOW(timer_getoverrun(by_date));
    const timer_t other = create(SIGEV_THREAD_ID, SIGUSR1);
    const timer_t third = create(SIGEV_SIGNAL, SIGUSR1);
    MUST(timer_settime(timer, 0, SETTING(1, 0), NULL));
    MUST(timer_settime(other, 0, SETTING(1, 0), NULL));
    MUST(timer_settime(third, 0, SETTING(1, 0), NULL));
    for (int round = 0; round < 3; round++) {
        SHOW(take(SIGUSR1, -1) * 10 + last_info.si_value.sival_int);
    }
    SHOW(take(SIGUSR1, 5));
    unblock(SIGUSR1);
    signal(SIGUSR1, SIG_IGN);
    MUST(timer_settime(timer, 0, SETTING(1, 1), NULL));
    nap(5);
    block(SIGUSR1);
    handle(SIGUSR1, count_signal, 0);
    SHOW(take(SIGUSR1, -1));
    SHOW(take(SIGUSR1, -1));
}

static void post(union sigval value)
{
    sem_post(value.sival_ptr);
}

static const struct sigevent posting = {
    .sigev_value.sival_ptr = &called, .sigev_notify = SIGEV_THREAD, .sigev_notify_function = post};

static void callbacks(void)
{
    timer_t timer;
    struct sigevent event = posting;
    sem_init(&called, 0, 0);
    SHOW(timer_create(CLOCK_MONOTONIC, &event, &timer));
    SHOW(timer_settime(timer, 0, SETTING(2, 20), NULL));
    for (int round = 0; round < 3; round++) {
        SHOW(sem_wait(&called));
    }
    SHOW(timer_delete(timer));
}

static void asynchronous_io(void)
{
    char text[8] = "hello";
    sem_init(&called, 0, 0);
    struct aiocb request = {.aio_fildes = MUST(open("file", O_CREAT | O_RDWR, 0600)),
                            .aio_buf = text,
                            .aio_nbytes = 5,
                            .aio_sigevent = {.sigev_signo = SIGUSR1}};
    block(SIGUSR1);
    SHOW(aio_write(&request));
    SHOW(aio_suspend((const struct aiocb *const[]){&request}, 1, NULL));
    SHOW(take(SIGUSR1, -1) > 0 && last_info.si_code == SI_ASYNCIO);
    SHOW(aio_return(&request));
    request.aio_offset = 3;
    request.aio_sigevent = posting;
    SHOW(aio_read(&request));
    SHOW(sem_wait(&called));
    SHOW(aio_return(&request));
    SHOW(strcmp(text, "lollo"));
}

int main(int count, char **words)
{
    (void)count;
    return RUN_PART(words, PART(timerfds), PART(alarms), PART(computing), PART(timer_errors),
                    PART(overruns), PART(callbacks), PART(asynchronous_io));
}
