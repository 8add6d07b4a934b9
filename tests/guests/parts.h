/* For a program with several parts, of which its first argument names the one to run; and the
 * steps that many parts take. */
#pragma once

#include "tests/guests/answers.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct part {
    const char *name;
    void (*run)(void);
};

/* clang-format off */
#define PART(function) {#function, function}
/* clang-format on */
#define RUN_PART(words, ...) run_part(words, (const struct part[]){__VA_ARGS__, {0}})

static inline int run_part(char **words, const struct part *parts)
{
    /* Whatever started the real one may have left it some. */
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_DFL);
    }
    closefrom(STDERR_FILENO + 1);
    for (const struct part *part = parts; words[1] != NULL && part->name != NULL; part++) {
        if (strcmp(part->name, words[1]) == 0) {
            part->run();
            return 0;
        }
    }
    fprintf(stderr, "%s: no such part\n", words[0]);
    return 2;
}

/* For a step whose result is an id or a descriptor, or is of no interest. */
#define MUST(call) must_succeed(#call, (long)(call))

static inline int must_succeed(const char *call, long result)
{
    if (result < 0) {
        show_answer(call, result);
        abort();
    }
    return (int)result;
}

/* Volatile, so that the compiler lets a call be given it. */
static void *volatile const bad_address __attribute__((unused)) = (void *)8;

static inline void nap(long milliseconds)
{
    struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    while (nanosleep(&time, &time) != 0) {
    }
}

/* Gives a child's wait status. */
static inline int status_of(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        MUST(errno == EINTR ? 0 : -1);
    }
    return status & ~WCOREFLAG;
}

static inline pid_t in_child(void (*function)(void))
{
    const pid_t child = MUST(fork());
    if (child == 0) {
        function();
        _exit(0);
    }
    return child;
}

static inline pthread_t start(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    MUST(-pthread_create(&thread, NULL, function, argument));
    return thread;
}

static inline long join(pthread_t thread)
{
    void *result = NULL;
    MUST(-pthread_join(thread, &result));
    return (long)result;
}

static inline long events_of(int descriptor, short events)
{
    struct pollfd request = {descriptor, events, -1};
    MUST(poll(&request, 1, 0));
    return request.revents;
}

/* How many signals count_signal has been called for, and what it was told of the last. */
static volatile sig_atomic_t handled;
static siginfo_t last_info;

static inline void count_signal(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)context;
    last_info = *info;
    handled++;
}

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), unsigned flags)
{
    MUST(sigaction(
        number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = (int)flags | SA_SIGINFO},
        NULL));
}

static inline sigset_t set_of(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void block(int number)
{
    const sigset_t set = set_of(number);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

static inline void unblock(int number)
{
    const sigset_t set = set_of(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static inline int is_blocked(int number)
{
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, number);
}

static inline int is_pending(int number)
{
    sigset_t set;
    sigpending(&set);
    return sigismember(&set, number);
}

/* Takes a signal that is blocked into last_info. With a negative time it waits for ever. */
static inline int take(int number, long milliseconds)
{
    const sigset_t set = set_of(number);
    const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    return sigtimedwait(&set, &last_info, milliseconds < 0 ? NULL : &time);
}
