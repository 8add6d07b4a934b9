/* For a program that prints what the kernel answers, so that a test can compare the simulated
 * kernel with the real one. It must print nothing that the two may rightly differ in, such as an
 * id. */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <string.h>

static inline long show_answer(const char *call, long result)
{
    if (result < 0) {
        printf("%s: %s\n", call, strerrorname_np(errno));
    } else {
        printf("%s = %ld\n", call, result);
    }
    /* A child of fork must not print it again. */
    fflush(stdout);
    return result;
}

/* Prints a call with its result or its error, and gives the result. */
#define SHOW(call) show_answer(#call, (errno = 0, (long)(call)))
