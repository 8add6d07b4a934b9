#include "engine/kernel/entropy.h"

#include "engine/base/hash.h"
#include "engine/core/decide.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/kernel/call.h"
#include "engine/kernel/server.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"

#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>

void entropy_fill(void *bytes, size_t size)
{
    static uint64_t observer_draws;
    call_end_boot();
    server_wait_if_held();
    const bool is_observer_call = run.phase == PHASE_OBSERVER;
    const uint64_t seed = is_observer_call ? 0 : decide_stream_seed(hash_mix(run.node->key));
    uint64_t *draws = is_observer_call ? &observer_draws : &run.node->entropy_draws;
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        const uint64_t bits = hash_at(seed, ++*draws);
        memcpy((char *)bytes + done, &bits, MIN(size - done, sizeof bits));
    }
}

SYSCALL(getrandom, "-lx", CALL_QUERY)
{
    const size_t size = MIN((size_t)arguments[1], INT_MAX);
    void *bytes = user_writable(arguments[0], size);
    /* malloc draws a mark for its free blocks. That is no reason to call a search incomplete. */
    const struct module *module = space_module_at(seat_current->space, (uintptr_t)bytes);
    if (module != NULL && module->elf->role == ELF_LIBC) {
        memset(bytes, 0x5a, size);
    } else {
        entropy_fill(bytes, size);
    }
    return (long)size;
}
