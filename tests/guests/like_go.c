/* Has the section by which a Go program is known, and so reads its clocks through the vDSO. */
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

__attribute__((used, retain, section(".go.buildinfo"))) static const char mark = 1;

static long long nanoseconds(struct timespec time)
{
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

int main(void)
{
    printf("has a vDSO: %d\n", getauxval(AT_SYSINFO_EHDR) != 0);
    struct timespec before;
    struct timespec between;
    struct timespec after;
    struct timeval day;
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &before);
    usleep(20000);
    clock_gettime(CLOCK_REALTIME, &between);
    gettimeofday(&day, NULL);
    const time_t seconds = time(NULL);
    usleep(1000);
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &after);
    printf("clock_gettime: %d\n",
           nanoseconds(before) < nanoseconds(between) && nanoseconds(between) < nanoseconds(after));
    printf("gettimeofday: %d\n", before.tv_sec <= day.tv_sec && day.tv_sec <= after.tv_sec);
    printf("time: %d\n", before.tv_sec <= seconds && seconds <= after.tv_sec);
    printf("no such clock: %d\n", clock_gettime(1000, &between));
    return 0;
}
