#include "tests/engine/abort.h"

#include "engine/base/invariant.h"
#include "engine/platform/arena.h"
#include "engine/platform/run_abort.h"

#include <stdio.h>
#include <stdlib.h>

__attribute__((constructor)) static void start(void)
{
    arena_start();
}

jmp_buf *abort_target;
char abort_message[256];

void run_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(abort_message, sizeof abort_message, format, arguments);
    va_end(arguments);
    cr_assert(abort_target != NULL, "the run ended: %s", abort_message);
    longjmp(*abort_target, 1);
}

void run_crash(const char *format, ...) __attribute__((alias("run_error")));

void run_exceed(enum limit limit)
{
    run_error("past the limit of %s", limit_settings[limit].name);
}

void invariant_fail(const char *condition, const char *file, int line)
{
    run_error(INVARIANT_FORMAT, condition, file, line);
}
