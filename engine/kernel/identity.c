#include "engine/kernel/identity.h"

#include "engine/core/job.h"
#include "engine/core/node.h"
#include "engine/kernel/syscall.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/kernel/thread.h"
#include "engine/platform/gate.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    PROCESSOR_COUNT = 4,
    MEMORY_PAGES = 4 << 20,
    CACHE_LINE_BYTES = 64,
};

/* glibc's other name for its own function. */
long real_sysconf(int name) __asm__("__sysconf");

static bool was_read;

bool identity_was_read(void)
{
    return was_read;
}

long identity_process(const long *arguments)
{
    (void)arguments;
    was_read |= run.phase != PHASE_OBSERVER;
    return NODE_PROCESS_ID;
}

long identity_thread(const long *arguments)
{
    return identity_process(arguments) + (run.phase >= PHASE_ATOMIC ? thread_current()->number : 0);
}

long identity_parent(const long *arguments)
{
    return identity_process(arguments) - 1;
}

long identity_user(const long *arguments)
{
    (void)arguments;
    return NODE_USER_ID;
}

long identity_users(const long *arguments)
{
    *(uid_t *)arguments[0] = *(uid_t *)arguments[1] = *(uid_t *)arguments[2] = NODE_USER_ID;
    return 0;
}

long identity_uname(const long *arguments)
{
    struct utsname *names = (struct utsname *)arguments[0];
    *names = (struct utsname){
        .sysname = "Linux", .release = "6.1.0", .version = "backtick", .machine = MACHINE_NAME};
    snprintf(names->nodename, sizeof names->nodename, "%s", run.node->name);
    return 0;
}

long identity_sysinfo(const long *arguments)
{
    *(struct sysinfo *)arguments[0] = (struct sysinfo){.uptime = run.now / BT_SECONDS(1),
                                                       .totalram = MEMORY_PAGES,
                                                       .freeram = MEMORY_PAGES / 2,
                                                       .procs = 1,
                                                       .mem_unit = PAGE_BYTES};
    return 0;
}

long identity_affinity(const long *arguments)
{
    const unsigned long processors = (1UL << PROCESSOR_COUNT) - 1;
    if ((size_t)arguments[1] < sizeof processors) {
        return -EINVAL;
    }
    memcpy((void *)arguments[2], &processors, sizeof processors);
    return sizeof processors;
}

long identity_getcpu(const long *arguments)
{
    for (int at = 0; at < 2; at++) {
        if (arguments[at] != 0) {
            *(unsigned *)arguments[at] = 0;
        }
    }
    return 0;
}

long identity_prlimit(const long *arguments)
{
    if (arguments[2] != 0) {
        syscall_refuse_with("a run's limits are set with --limit");
    }
    const int resource = (int)arguments[1];
    const rlim_t limit = resource == RLIMIT_NOFILE  ? IDENTITY_DESCRIPTORS_MAX
                         : resource == RLIMIT_STACK ? limits.of[LIMIT_STACK_BYTES]
                                                    : RLIM_INFINITY;
    if (arguments[3] != 0) {
        *(struct rlimit *)arguments[3] = (struct rlimit){limit, limit};
    }
    return 0;
}

INTERPOSER pid_t getpid(void)
{
    return (pid_t)CALL(SYS_getpid, 0);
}

INTERPOSER pid_t gettid(void)
{
    return (pid_t)CALL(SYS_gettid, 0);
}

INTERPOSER int getcpu(unsigned *processor, unsigned *memory_node)
{
    return (int)CALL(SYS_getcpu, (long)processor, (long)memory_node);
}

INTERPOSER int sched_getcpu(void)
{
    unsigned processor = 0;
    return CALL(SYS_getcpu, (long)&processor) == 0 ? (int)processor : -1;
}

/* What libc would read from a file or from the processor. It gets the rest by system calls. */
static long configuration(int name)
{
    /* Each cache has three names in a row: its size, its ways and its line. */
    static const long caches[] = {32 << 10, 8,  CACHE_LINE_BYTES,
                                  32 << 10, 8,  CACHE_LINE_BYTES,
                                  1 << 20,  8,  CACHE_LINE_BYTES,
                                  32 << 20, 16, CACHE_LINE_BYTES,
                                  0,        0,  0};
    if (!gate_is_closed()) {
        return real_sysconf(name);
    }
    switch (name) {
    case _SC_NPROCESSORS_CONF:
    case _SC_NPROCESSORS_ONLN:
        return PROCESSOR_COUNT;
    case _SC_NGROUPS_MAX:
        return 1 << 16;
    case _SC_MINSIGSTKSZ:
    case _SC_SIGSTKSZ:
        return 64 << 10;
    default:
        return name >= _SC_LEVEL1_ICACHE_SIZE && name <= _SC_LEVEL4_CACHE_LINESIZE
                   ? caches[name - _SC_LEVEL1_ICACHE_SIZE]
                   : real_sysconf(name);
    }
}

INTERPOSER long sysconf(int name)
{
    return configuration(name);
}

INTERPOSER int get_nprocs(void)
{
    return (int)configuration(_SC_NPROCESSORS_ONLN);
}

INTERPOSER int get_nprocs_conf(void)
{
    return (int)configuration(_SC_NPROCESSORS_CONF);
}
