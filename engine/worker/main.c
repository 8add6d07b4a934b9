/* The worker's entry. It boots the program that its arguments name, and then serves jobs. */
#include "engine/core/job.h"
#include "engine/inspect/inspect.h"
#include "engine/kernel/exec.h"
#include "engine/kernel/spinner.h"
#include "engine/models/disk/fixture.h"
#include "engine/platform/arena.h"
#include "engine/platform/machine.h"
#include "engine/platform/system.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/inspection.h"
#include "engine/worker/sandbox.h"
#include "engine/worker/search.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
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

int main(int count, char **words)
{
    machine_start();
    const char *descriptors = getenv(CHANNEL_VARIABLE);
    if (descriptors == NULL || count < 3) {
        system_die("this is a part of backtick, which starts it; try `backtick --help`");
    }
    arena_start();
    job_connect(descriptors);
    unsetenv(CHANNEL_VARIABLE);

    allow_many_descriptors();
    fixture_start();
    find_shim();
    sandbox_start(words + 1, environ);
    search_find_tests();
    for (;;) {
        const enum job_kind kind = job_await();
        if ((job.flags & JOB_IS_INSPECTED) != 0) {
            inspect_start();
        }
        const enum job_end end = kind == JOB_LIST    ? search_list()
                                 : kind == JOB_START ? search_start()
                                                     : search_continue();
        search_write_coverage();
        spinner_stop_timer();
        job_finish(end);
    }
}
