/* Assertions about backtick's own code. They are on in every build. libc's assert is no use here:
 * in a worker it reports a failed check of the program under test. */
#pragma once

#define INVARIANT(condition)                                                                       \
    (__builtin_expect(!!(condition), 1) ? (void)0 : invariant_fail(#condition, __FILE__, __LINE__))

/* How both processes word it. The arguments are those of invariant_fail. */
#define INVARIANT_FORMAT "a bug in backtick: %s is false at %s:%d"

/* Reports the bug with the seed in use. The supervisor's version ends the process, and the
 * engine's ends the run as an `error`. */
__attribute__((cold)) _Noreturn void invariant_fail(const char *condition, const char *file,
                                                    int line);
