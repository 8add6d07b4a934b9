#include "engine/gate/hosts.h"

#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/task.h"
#include "engine/kernel/thread.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/limits.h"

#include <elf.h>
#include <errno.h>
#include <string.h>

/* How the names of those functions begin. */
static const char *const telling_names[] = {
    "pthread_",  "thrd_",         "mtx_",         "cnd_",         "tss_",   "call_once",
    "sem_",      "flockfile",     "ftrylockfile", "sigaction",    "signal", "bsd_signal",
    "sigset",    "__sysv_signal", "sysv_signal",  "timer_create", "fork",   "_Fork",
    "vfork",     "daemon",        "clone",        "syscall",      "dlopen", "dlmopen",
    "uselocale", "aio_",          "lio_"};

static const struct shim_services *shim;

static bool imports(const struct elf_symbols *symbols, const char *const *names, size_t count)
{
    for (const Elf64_Sym *symbol = symbols->first; symbol < symbols->end; symbol++) {
        const char *name = elf_symbol_name(symbols, symbol);
        for (size_t at = 0; symbol->st_shndx == SHN_UNDEF && at < count; at++) {
            if (strncmp(name, names[at], strlen(names[at])) == 0) {
                return true;
            }
        }
    }
    return false;
}

bool hosts_are_needed(const struct space *space)
{
    ARRAY_EACH (module, &space->modules) {
        const struct elf_file *elf = module->elf;
        if ((elf->role == ELF_PROGRAM || elf->role == ELF_SANITIZER) &&
            (elf_file_segment(elf, PT_TLS) != NULL ||
             imports(&elf->dynamic_symbols, telling_names, ARRAY_LENGTH(telling_names)))) {
            return true;
        }
    }
    return false;
}

bool gate_wants_rehearsal(void)
{
    static const char *const creators[] = {"pthread_create", "thrd_create"};
    const struct space *space = seat_current->space;
    if (!run.is_booting || space->has_asan) {
        return false;
    }
    bool creates = space->heaps != NULL && hosts_are_needed(space);
    ARRAY_EACH (module, &space->modules) {
        creates |= module->elf->role == ELF_PROGRAM &&
                   imports(&module->elf->dynamic_symbols, creators, ARRAY_LENGTH(creators));
    }
    return run.is_rehearsing = creates;
}

/* pthread_create borrows the main thread's seat, and its clone gives this task a seat of its own.
 */
static void host(void (*function)(void *), void *argument)
{
    struct thread *thread = thread_current();
    const enum phase phase = run_narrow(PHASE_ATOMIC);
    thread->is_hosting = true;
    const int error = shim->host(function, argument, limits.of[LIMIT_STACK_BYTES]);
    run.phase = phase;
    if (error != 0) {
        run_error("libc cannot make a thread for %s: %s%s", run_actor_name(),
                  strerrordesc_np(error),
                  error == EINVAL ? "; its thread-local variables must fit in --limit stack_bytes=N"
                                  : "");
    }
    thread->is_detached = true;
    thread_run(thread);
}

void hosts_begin(const struct shim_services *services)
{
    shim = services;
    task_host_with(host);
}
