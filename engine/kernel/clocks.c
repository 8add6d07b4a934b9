/* The kernel serves clocks without a system call, so each of libc's ways to one needs an
 * interposer. */
#include "engine/kernel/clocks.h"

#include "engine/core/clock.h"
#include "engine/core/idle.h"
#include "engine/core/node.h"
#include "engine/core/tally.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/program.h"
#include "engine/kernel/syscall.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/platform/region.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#define SECOND BT_SECONDS(1)
#define TIMES_UNIT BT_MS(10)

enum {
    FREE_READS = 100000,
    READS_PER_CHARGE = 100
};

static bool was_read, was_date_read;

/* glibc 2.41 has asked the vDSO's getrandom how to call it by now, and no longer checks its
 * pointer. */
static long getrandom_by_system_call(void *buffer, size_t size, unsigned flags)
{
    const int error_before = errno;
    const long result = syscall(SYS_getrandom, buffer, size, flags);
    const int error = errno;
    errno = error_before;
    return result < 0 ? -error : result;
}

/* What takes the place of a word of the loader's settings. */
static void *replace_vdso_function(void *address)
{
    Dl_info place;
    if (dladdr(address, &place) == 0 || (uintptr_t)place.dli_fbase != getauxval(AT_SYSINFO_EHDR) ||
        place.dli_saddr != address) {
        return address;
    }
    return strstr(place.dli_sname, "getrandom") != NULL ? (void *)getrandom_by_system_call : NULL;
}

/* Calls within libc, such as mkstemp's, pass by the interposers. They reach the vDSO through
 * pointers in the loader's settings, and with those cleared they make system calls, which are
 * trapped. */
void clocks_start(void)
{
    void **settings = dlsym(RTLD_DEFAULT, "_rtld_global_ro");
    const ElfW(Sym) *symbol = NULL;
    Dl_info place;
    if (dladdr1(settings, &place, (void **)&symbol, RTLD_DL_SYMENT) == 0 || symbol == NULL) {
        return;
    }
    const size_t offset = (uintptr_t)settings % PAGE_BYTES;
    char *page = (char *)settings - offset;
    if (mprotect(page, offset + symbol->st_size, PROT_READ | PROT_WRITE) == 0) {
        for (size_t at = 0; at < symbol->st_size / sizeof *settings; at++) {
            settings[at] = replace_vdso_function(settings[at]);
        }
        mprotect(page, offset + symbol->st_size, PROT_READ);
    }
}

bool clocks_were_read(void)
{
    return was_read;
}

static bt_time add_up_to_limit(bt_time time, bt_time more)
{
    bt_time sum = 0;
    return __builtin_add_overflow(time, more, &sum) ? BT_FOREVER : sum;
}

static bt_time wall_time(void)
{
    if (!was_date_read && run.phase != PHASE_OBSERVER) {
        was_date_read = true;
        tally_add(TALLY_FIXED, "one starting date");
    }
    const bt_time start = add_up_to_limit(BT_SECONDS(NODE_EPOCH_SECONDS), run.node->skew);
    const bt_time time = add_up_to_limit(start, run.now);
    /* The kernel's clock cannot be set before 1970 either. */
    return time < 0 ? 0 : time;
}

bool clocks_is_wall_clock(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE ||
           clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
}

bool clocks_read(clockid_t clock, bt_time *time)
{
    was_read |= run.phase != PHASE_OBSERVER;
    *time = clocks_is_wall_clock(clock) ? wall_time() : run.now;
    /* Negative ones measure the processor time of some process or thread. */
    return clock <= CLOCK_BOOTTIME_ALARM || clock == CLOCK_TAI;
}

bt_time clocks_duration_of(const struct timespec *time)
{
    if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= SECOND) {
        return -1;
    }
    return time->tv_sec >= BT_FOREVER / SECOND ? BT_FOREVER : time->tv_sec * SECOND + time->tv_nsec;
}

static bt_time read_clock(clockid_t clock)
{
    bt_time time = 0;
    clock_note_read();
    clocks_read(clock, &time);
    return time;
}

static struct timeval timeval_of(bt_time time)
{
    return (struct timeval){time / SECOND, time % SECOND / BT_US(1)};
}

/* A task that is not preempted is promised that nothing else runs, and that the clock stands still.
 * But a library that waits by polling the clock would then never return, so past a great many reads
 * in one tick, each takes time. */
static void charge_for_polling(void)
{
    static uint64_t tick, reads, reads_allowed;
    if (tick != run.ticks) {
        tick = run.ticks;
        reads = 0;
        reads_allowed = FREE_READS;
    }
    if (++reads > reads_allowed) {
        clock_spend((bt_time)READS_PER_CHARGE * IDLE_POLL_COST);
        tick = run.ticks;
        reads_allowed = reads + READS_PER_CHARGE;
    }
}

/* A call that was trapped inside libc has no site, and cannot wait. */
static void let_time_pass(void)
{
    if (run.phase == PHASE_TASK && run.site != SITE_NONE) {
        if (scheduler_current()->is_thread || program_is_the_test()) {
            preempt_note_clock_read();
        } else {
            charge_for_polling();
        }
    }
    clock_note_read();
}

long clocks_gettime(const long *arguments)
{
    let_time_pass();
    bt_time time = 0;
    if (!clocks_read((clockid_t)arguments[0], &time)) {
        return -EINVAL;
    }
    *(struct timespec *)arguments[1] = (struct timespec){time / SECOND, time % SECOND};
    return 0;
}

long clocks_getres(const long *arguments)
{
    const clockid_t clock = (clockid_t)arguments[0];
    if (clock > CLOCK_BOOTTIME_ALARM && clock != CLOCK_TAI) {
        return -EINVAL;
    }
    if (arguments[1] != 0) {
        *(struct timespec *)arguments[1] = (struct timespec){0, 1};
    }
    return 0;
}

long clocks_gettimeofday(const long *arguments)
{
    let_time_pass();
    if (arguments[0] != 0) {
        *(struct timeval *)arguments[0] = timeval_of(read_clock(CLOCK_REALTIME));
    }
    if (arguments[1] != 0) {
        *(struct timezone *)arguments[1] = (struct timezone){0};
    }
    return 0;
}

long clocks_time(const long *arguments)
{
    return time((time_t *)arguments[0]);
}

long clocks_times(const long *arguments)
{
    const clock_t units = read_clock(CLOCK_PROCESS_CPUTIME_ID) / TIMES_UNIT;
    if (arguments[0] != 0) {
        *(struct tms *)arguments[0] = (struct tms){.tms_utime = units};
    }
    return units;
}

long clocks_getrusage(const long *arguments)
{
    const int who = (int)arguments[0];
    if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN) {
        return -EINVAL;
    }
    const bt_time used = who == RUSAGE_CHILDREN ? 0 : read_clock(CLOCK_PROCESS_CPUTIME_ID);
    *(struct rusage *)arguments[1] = (struct rusage){.ru_utime = timeval_of(used)};
    return 0;
}

INTERPOSER int clock_gettime(clockid_t clock, struct timespec *time)
{
    return (int)CALL(SYS_clock_gettime, clock, (long)time);
}

INTERPOSER int clock_getres(clockid_t clock, struct timespec *resolution)
{
    return (int)CALL(SYS_clock_getres, clock, (long)resolution);
}

INTERPOSER int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
    return (int)CALL(SYS_gettimeofday, (long)time, (long)zone);
}

INTERPOSER time_t time(time_t *result)
{
    struct timespec now = {0};
    CALL(SYS_clock_gettime, CLOCK_REALTIME, (long)&now);
    if (result != NULL) {
        *result = now.tv_sec;
    }
    return now.tv_sec;
}

INTERPOSER int timespec_get(struct timespec *time, int base)
{
    return base == TIME_UTC && CALL(SYS_clock_gettime, CLOCK_REALTIME, (long)time) == 0 ? base : 0;
}

INTERPOSER int timespec_getres(struct timespec *time, int base)
{
    return base == TIME_UTC && CALL(SYS_clock_getres, CLOCK_REALTIME, (long)time) == 0 ? base : 0;
}

INTERPOSER clock_t clock(void)
{
    struct timespec used = {0};
    CALL(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, (long)&used);
    return clocks_duration_of(&used) / (SECOND / CLOCKS_PER_SEC);
}
