/* The instructions that would tell a program of the real machine. */
#include <cpuid.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <x86intrin.h>

int main(void)
{
    unsigned processor = 1;
    const uint64_t first = __rdtsc();
    const uint64_t second = __rdtscp(&processor);
    sleep(1000);
    printf("it rises: %d; processor %u; %" PRIu64 " cycles a nanosecond\n", second > first,
           processor, (uint64_t)(__rdtsc() - second) / 1000000000000);
    printf("first %" PRIu64 "\n", first);

    unsigned basic[4];
    unsigned extended[4];
    __cpuid(1, basic[0], basic[1], basic[2], basic[3]);
    __cpuid_count(7, 0, extended[0], extended[1], extended[2], extended[3]);
    printf("sse2 %d, rdrand %d, rdseed %d, processor %u\n", (basic[3] & bit_SSE2) != 0,
           (basic[2] & bit_RDRND) != 0, (extended[1] & bit_RDSEED) != 0, basic[1] >> 24);
    return 0;
}
