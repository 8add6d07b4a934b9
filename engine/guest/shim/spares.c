/* Spare threads (kernel/calls/spares.h). */
#include "engine/guest/interpose.h"
#include "engine/guest/shim/shim.h"
#include "engine/protocol/gate.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

static size_t stack_bytes; /* libc's default */
static bool exits_through_libc;
static struct gate_spare *spares[GATE_SPARES_MAX];
static size_t spare_count;

static void *run_spare(void *place)
{
    struct gate_spare *spare = place;
    spare->result = spare->function(spare->argument);
    /* The child of a fork is to exit as a process does. */
    if (!exits_through_libc && gate_reaps_threads()) {
        syscall(SYS_exit, 0);
    }
    return spare->result;
}

static int create_on(struct gate_spare *spare, pthread_t *handle)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, spare->stack, (size_t)((char *)spare - spare->stack));
    return REAL(pthread_create)(handle, &attributes, run_spare, spare);
}

/* Below the stack is a guard page, as libc would leave. */
static bool make_spare(void)
{
    char *guard = mmap(NULL, PAGE_SIZE + stack_bytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (guard == MAP_FAILED ||
        mprotect(guard + PAGE_SIZE, stack_bytes, PROT_READ | PROT_WRITE) != 0) {
        return false;
    }
    struct gate_spare *spare = (struct gate_spare *)(void *)(guard + PAGE_SIZE + stack_bytes) - 1;
    spare->stack = guard + PAGE_SIZE;
    gate_spare_announce(spares[spare_count++] = spare);
    return create_on(spare, &spare->handle) == 0;
}

void shim_make_spares(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_getstacksize(&attributes, &stack_bytes);
    exits_through_libc = gate_wants_thread_exits();
    while (spare_count < GATE_SPARES_MAX && make_spare()) {
    }
}

bool shim_use_spare(pthread_t *handle, size_t wanted_bytes, void *(*function)(void *),
                    void *argument)
{
    bool has_started = false;
    struct gate_spare *spare =
        wanted_bytes == 0 || wanted_bytes == stack_bytes ? gate_spare_take(&has_started) : NULL;
    if (spare == NULL) {
        return false;
    }
    if (spare->is_join_owed) {
        spare->is_join_owed = false;
        REAL(pthread_tryjoin_np)(spare->handle, NULL);
    }
    spare->function = function;
    spare->argument = argument;
    *handle = spare->handle;
    return has_started || create_on(spare, handle) == 0;
}

bool shim_reap_spare(pthread_t handle)
{
    for (size_t at = 0; at < spare_count; at++) {
        if (spares[at]->handle == handle) {
            return spares[at]->is_join_owed = true;
        }
    }
    return false;
}

const struct gate_spare *shim_join_spare(void)
{
    struct gate_spare *spare = gate_spare_being_joined();
    if (spare != NULL) {
        for (int id = 0; (id = *spare->id) != 0;) {
            const int error_number = errno;
            syscall(SYS_futex, spare->id, FUTEX_WAIT, id, NULL);
            /* Only if it differs, which most often spares putting its page back. */
            if (errno != error_number) {
                errno = error_number;
            }
        }
        spare->is_join_owed = true;
    }
    return spare;
}
