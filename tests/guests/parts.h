/* For a program with several parts, of which its first argument names the one to run. */
#pragma once

#include "tests/guests/answers.h"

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
