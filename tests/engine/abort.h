/* Takes the core's place below platform/run_abort.h, so that a test can expect a run to end. */
#pragma once

#include <criterion/criterion.h>
#include <setjmp.h>
#include <string.h>

extern jmp_buf *abort_target;
extern char abort_message[256];

#define expect_abort(statement, part)                                                              \
    do {                                                                                           \
        static jmp_buf target;                                                                     \
        abort_target = &target;                                                                    \
        if (setjmp(target) == 0) {                                                                 \
            statement;                                                                             \
            cr_assert_fail("%s did not end the run", #statement);                                  \
        }                                                                                          \
        abort_target = NULL;                                                                       \
        cr_assert(strstr(abort_message, part) != NULL, "no \"%s\" in: %s", part, abort_message);   \
    } while (0)
