/* The worker's entry. It boots the program that its arguments name, and then serves jobs. */
#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/kernel/exec.h"
#include "engine/kernel/spinner.h"
#include "engine/models/disk/fixture.h"
#include "engine/platform/arena.h"
#include "engine/platform/machine.h"
#include "engine/platform/system.h"
#include "engine/protocol/channel.h"
#include "engine/worker/sandbox.h"
#include "engine/worker/search.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The shim lies beside the worker. */
static void find_shim(void)
{
    static const char name[] = "libtsan.so.2";
    char path[PATH_MAX + sizeof name] = "";
    SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)path, PATH_MAX - 1);
    if (path[0] != '/') {
        system_die("the worker cannot find its own file; is /proc mounted?");
    }
    memcpy(strrchr(path, '/') + 1, name, sizeof name);
    exec_start(path);
}

/* Each file that a guest maps stays open. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

typedef ARRAY(char *) word_array;

static void read_launch(long descriptor, word_array *words, word_array *environment)
{
    const long size = SYSTEM_CALL(SYS_lseek, descriptor, 0, SEEK_END);
    char *item = (char *)SYSTEM_CALL(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, descriptor);
    if ((long)item < 0) {
        system_die(CHANNEL_LAUNCH_VARIABLE " is set, but not by backtick");
    }
    for (const char *end = item + size; item < end; item += strlen(item) + 1) {
        long result = 0;
        if (*item == LAUNCH_FOLDER) {
            result = SYSTEM_CALL(SYS_chdir, (long)item + 1);
        } else if (*item == LAUNCH_INPUT) {
            result = SYSTEM_CALL(SYS_dup2, SYSTEM_CALL(SYS_openat, AT_FDCWD, (long)item + 1),
                                 STDIN_FILENO);
        } else {
            word_array *list = *item == LAUNCH_WORD ? words : environment;
            array_push(list, item + 1);
        }
        if (result < 0) {
            system_die("cannot open %s", item + 1);
        }
    }
    array_push(words, NULL);
    array_push(environment, NULL);
}

int main(int count, char **words)
{
    machine_start();
    const char *descriptors = getenv(CHANNEL_VARIABLE);
    const char *launch = getenv(CHANNEL_LAUNCH_VARIABLE);
    if (descriptors == NULL || (count < 3 && launch == NULL)) {
        system_die("this is a part of backtick, which starts it; try `backtick --help`");
    }
    arena_start();
    job_connect(descriptors);
    unsetenv(CHANNEL_VARIABLE);
    word_array given = {.items = words};
    word_array environment = {.items = environ};
    if (count < 3) {
        given = environment = (word_array){0};
        read_launch(strtol(launch, NULL, 10), &given, &environment);
    }
    allow_many_descriptors();
    fixture_start();
    find_shim();
    sandbox_start(given.items + 1, environment.items);
    search_find_tests();
    for (;;) {
        const enum job_kind kind = job_await();
        const enum job_end end = kind == JOB_LIST    ? search_list()
                                 : kind == JOB_START ? search_start()
                                                     : search_continue();
        search_write_coverage();
        spinner_stop_timer();
        job_finish(end);
    }
}
