/* A test program's entry: it serves a supervisor, or starts one. */
#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/sandbox/layout.h"
#include "engine/sandbox/machine.h"
#include "engine/sandbox/sandbox.h"
#include "engine/worker/registry.h"
#include "engine/worker/search.h"

#include <stdlib.h>
#include <unistd.h>

__attribute__((used, retain, section(CHANNEL_SECTION))) static const uint32_t version =
    CHANNEL_VERSION;

static _Noreturn void start_supervisor(int count, char **words)
{
    ARRAY(const char *) command = {0};
    array_push(&command, "backtick");
    array_push(&command, "run");
    array_push(&command, realpath("/proc/self/exe", NULL));
    for (int at = 1; at <= count; at++) {
        array_push(&command, words[at]);
    }
    if (registry_supervisor() != NULL) {
        execv(registry_supervisor(), (char **)command.items);
    }
    execvp("backtick", (char **)command.items);
    system_die("%s: this is a test program, and needs `backtick` on the PATH to run it", words[0]);
}

EXPORTED int main(int count, char **words)
{
    const char *descriptors = getenv(CHANNEL_VARIABLE);
    if (descriptors == NULL) {
        start_supervisor(count, words);
    }
    job_connect(descriptors);
    unsetenv(CHANNEL_VARIABLE);
    sandbox_start(&limits);
    for (;;) {
        const enum job_kind kind = job_await();
        if (kind == JOB_START) {
            search_start();
        } else if (kind == JOB_LIST) {
            registry_report();
        }
        job_finish(kind == JOB_LIST ? JOB_EXHAUSTED : search_continue());
    }
}
