#include "engine/kernel/entropy.h"

#include "engine/core/decide.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/kernel/syscall.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    GETENTROPY_BYTES_MAX = 256
};

/* In glibc only since 2.36. */
#if !__GLIBC_PREREQ(2, 36)
uint32_t arc4random(void);
void arc4random_buf(void *bytes, size_t size);
uint32_t arc4random_uniform(uint32_t bound);
#endif

void entropy_fill(void *bytes, size_t size)
{
    static uint64_t observer_draws;
    const bool is_observer_call = run.phase == PHASE_OBSERVER;
    const uint64_t seed = is_observer_call ? 0 : decide_stream_seed(hash_mix(run.node->key));
    uint64_t *draws = is_observer_call ? &observer_draws : &run.node->entropy_draws;
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        const uint64_t bits = hash_at(seed, ++*draws);
        memcpy((char *)bytes + done, &bits, size - done < sizeof bits ? size - done : sizeof bits);
    }
}

long entropy_getrandom(const long *arguments)
{
    entropy_fill((void *)arguments[0], (size_t)arguments[1]);
    return arguments[1];
}

INTERPOSER ssize_t getrandom(void *bytes, size_t size, unsigned flags)
{
    return CALL(SYS_getrandom, (long)bytes, (long)size, flags);
}

INTERPOSER int getentropy(void *bytes, size_t size)
{
    if (size > GETENTROPY_BYTES_MAX) {
        return (int)syscall_result(-EIO);
    }
    return CALL(SYS_getrandom, (long)bytes, (long)size) < 0 ? -1 : 0;
}

INTERPOSER void arc4random_buf(void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const long count = CALL(SYS_getrandom, (long)bytes + (long)done, (long)(size - done));
        if (count < 0 && errno != EINTR) {
            abort();
        }
        done += count < 0 ? 0 : (size_t)count;
    }
}

INTERPOSER uint32_t arc4random(void)
{
    uint32_t bits = 0;
    arc4random_buf(&bits, sizeof bits);
    return bits;
}

INTERPOSER uint32_t arc4random_uniform(uint32_t bound)
{
    uint64_t bits = 0;
    arc4random_buf(&bits, sizeof bits);
    return (uint32_t)hash_below(bits, bound);
}
