/* Loops that make no calls, in code with no race points. */
#include "tests/guests/parts.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <x86intrin.h>

static atomic_int flag;
static volatile unsigned long laps;

static void beside(void *(*function)(void *), void (*meanwhile)(void))
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, NULL);
    meanwhile();
    pthread_join(thread, NULL);
    puts("both ended");
}

static void *await_flag(void *unused)
{
    while (!flag) {
    }
    return unused;
}

static void raise_flag_later(void)
{
    nap(20);
    flag = 1;
}

static void flag_after_sleep(void)
{
    beside(await_flag, raise_flag_later);
}

static void take_turns(void)
{
    for (int turn = 0; turn < 2; turn++) {
        while (atomic_exchange(&flag, 1)) {
        }
        const unsigned long before = laps;
        sched_yield();
        laps = before + 1;
        flag = 0;
    }
}

static void *take_turns_too(void *unused)
{
    take_turns();
    return unused;
}

static void spin_lock(void)
{
    beside(take_turns_too, take_turns);
    SHOW(laps);
}

static void on_alarm(int number)
{
    flag = number;
}

static void flag_from_handler(void)
{
    signal(SIGALRM, on_alarm);
    ualarm(20000, 0);
    await_flag(NULL);
    SHOW(flag);
}

static void bounded_by_cycles(void)
{
    for (const unsigned long long start = __rdtsc(); __rdtsc() - start < 1 << 24;) {
    }
    puts("ended");
}

static void nothing(void)
{
}

static void never(void)
{
    beside(await_flag, nothing);
}

static void *count_for_ever(void *unused)
{
    while (!flag) {
        laps++;
    }
    return unused;
}

static void computes(void)
{
    beside(count_for_ever, nothing);
}

int main(int count, char **words)
{
    (void)count;
    return RUN_PART(words, PART(flag_after_sleep), PART(spin_lock), PART(flag_from_handler),
                    PART(bounded_by_cycles), PART(never), PART(computes));
}
