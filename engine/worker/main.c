/* A test program's entry: it serves a supervisor, or starts one. */
#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/kernel/program.h"
#include "engine/memory/coverage.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/worker/registry.h"
#include "engine/worker/sandbox.h"
#include "engine/worker/search.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((used, retain, section(CHANNEL_SECTION))) static const uint32_t version =
    CHANNEL_VERSION;

/* The link flags leave the path of the library's own backtick as the program's soname. */
static const char *linked_supervisor(void)
{
    const char *strings = NULL;
    const Elf64_Dyn *soname = NULL;
    for (const Elf64_Dyn *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++) {
        strings = entry->d_tag == DT_STRTAB ? (const char *)entry->d_un.d_ptr : strings;
        soname = entry->d_tag == DT_SONAME ? entry : soname;
    }
    return strings == NULL || soname == NULL ? "" : strings + soname->d_un.d_val;
}

static _Noreturn void start_supervisor(int count, char **words)
{
    ARRAY(const char *) command = {0};
    array_push(&command, "backtick");
    array_push(&command, "run");
    array_push(&command, realpath("/proc/self/exe", NULL));
    for (int at = 1; at <= count; at++) {
        array_push(&command, words[at]);
    }
    if (linked_supervisor()[0] == '/') {
        execv(linked_supervisor(), (char **)command.items);
    }
    execvp("backtick", (char **)command.items);
    system_die("%s: this is a test program, and needs `backtick` on the PATH to run it", words[0]);
}

static PERSISTENT program_main *linked_main;

static int no_main(int count, char **words, char **environment)
{
    (void)count, (void)words, (void)environment;
    return 0;
}
INTERPOSER int main(int count, char **words, char **environment) __attribute__((alias("no_main")));

/* By now the constructors have declared the tests. */
static int serve(int count, char **words, char **environment)
{
    (void)environment;
    if (registry_test(0) == NULL && linked_main != no_main) {
        bt_declare(program_adopt_main(linked_main));
    }
    const char *descriptors = getenv(CHANNEL_VARIABLE);
    if (descriptors == NULL) {
        start_supervisor(count, words);
    }
    job_connect(descriptors);
    unsetenv(CHANNEL_VARIABLE);
    sandbox_start(&limits);
    for (;;) {
        const enum job_kind kind = job_await();
        if (kind == JOB_LIST) {
            registry_report();
            job_finish(JOB_EXHAUSTED);
        } else {
            const enum job_end end = kind == JOB_START ? search_start() : search_continue();
            coverage_write();
            job_finish(end);
        }
    }
}

/* Taking over here, and not as main, leaves that name to a program that has its own. */
typedef int start_function(program_main *entry, int count, char **words, void (*init)(void),
                           void (*finish)(void), void (*loader_finish)(void), void *stack_end);
start_function __libc_start_main;

EXPORTED int __libc_start_main(program_main *entry, int count, char **words, void (*init)(void),
                               void (*finish)(void), void (*loader_finish)(void), void *stack_end)
{
    start_function *real = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    linked_main = entry;
    return real(serve, count, words, init, finish, loader_finish, stack_end);
}
