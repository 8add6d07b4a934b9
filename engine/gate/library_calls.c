/* What libbacktick's versions of libc's functions ask of the engine. */
#include "engine/core/decide.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/task.h"
#include "engine/kernel/clocks.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/entropy.h"
#include "engine/kernel/identity.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/models/disk/disk.h"
#include "engine/platform/arena.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/limits.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Wide enough for the date plus, or exclusive-or, a process id or some days of virtual time. */
    DATE_SEED_SPREAD = 1 << 20
};

/* Whether another of the node's tasks, timers or slices could reach its files. */
static bool has_company(void)
{
    const bool has_disk = run.node->disk != NULL && run.node->disk->is_mounted;
    return run.node->resources.count > 1U + has_disk + (run.node->process != NULL);
}

/* A task that is preempted has its point in the system call. */
void gate_file_call(bt_site site, int descriptor, const char *path)
{
    if (run.phase != PHASE_TASK || scheduler_current()->is_thread || !has_company()) {
        return;
    }
    const struct open_file *file = descriptor < 0 ? NULL : descriptors_find(descriptor);
    if (path != NULL ? strncmp(path, "/dev/", strlen("/dev/")) != 0
                     : file != NULL && disk_file_of(file) != NULL) {
        run.site = site;
        task_yield(true);
    }
}

bool gate_is_foreign(int descriptor)
{
    return !run.is_allowed && descriptors_is_foreign(descriptor);
}

enum generators_owner gate_generators(size_t size, void **state)
{
    if (run.phase == PHASE_OUTSIDE || run.phase == PHASE_OBSERVER || run.is_allowed) {
        return run.phase == PHASE_OBSERVER ? GENERATORS_OF_OBSERVER
               : run.is_booting            ? GENERATORS_OF_BOOT
                                           : GENERATORS_OF_REAL;
    }
    run.inputs++;
    if (run.node == node_of_test || !process_current()->is_under_test) {
        return GENERATORS_OF_TEST;
    }
    struct process *process = process_of(run.node);
    *state = process->generators =
        process->generators != NULL ? process->generators : arena_allocate(size);
    return GENERATORS_OF_NODE;
}

/* The date and the process id are fixed here and vary in real life, so a seed made from them must
 * not let a search claim to have tried everything. One that looks like the date also varies with
 * the run's seed. Within a run, equal seeds always give equal sequences. */
unsigned gate_vary_seed(long seed)
{
    if (run.phase == PHASE_OUTSIDE || run.phase == PHASE_OBSERVER || run.is_allowed) {
        return (unsigned)seed;
    }
    if (labs((long)(unsigned)seed - NODE_EPOCH_SECONDS) < DATE_SEED_SPREAD) {
        return (unsigned)decide_stream_seed((unsigned)seed);
    }
    if (clocks_were_read() || identity_was_read()) {
        decide_stream_seed(0);
    }
    return (unsigned)seed;
}

void gate_entropy(void *bytes, size_t size)
{
    entropy_fill(bytes, size);
}

void gate_crash(const char *message)
{
    run_crash("%s", message);
}

void gate_exceed_heap(void)
{
    run_exceed(LIMIT_HEAP_BYTES);
}
