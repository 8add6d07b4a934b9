#include "engine/kernel/refusal.h"

#include "engine/base/array.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

static const char *const names[] = {
#include "call_names.inc"
};

static const char for_threads[] = "use pthreads or <threads.h>, which are simulated";
static const char for_processes[] = "model another process as a node, with bt_node_start";

/* The patterns are fnmatch's, extended. */
static const struct {
    const char *pattern, *advice;
} families[] = {
    {"@(*sock*|connect|bind|listen|accept*|send@(to|*msg)|recv*|shutdown|getpeername)",
     "send messages between nodes with bt_send and bt_receive"},
    {"@(*poll*|*select*|pipe*|eventfd*|io_*|mq_*|msg*)",
     "wait for a message with bt_receive, or for a stream with bt_await"},
    {"@(clone*|*fork|exec*|wait*|pidfd_*)", for_processes},
    {"@(futex*|sem*)", for_threads},
    {"@(alarm|?etitimer|timer*)", "use bt_after or bt_every, which run in virtual time"},
    {"@(*kill|*sig*|pause)",
     "signals are not delivered, so call the handler, or stop things with bt_cancel or "
     "bt_node_crash"},
    {"@(settimeofday|clock_settime|*adjtime*)", "set a node's wall clock with bt_node_skew"},
    {"@(brk|shm*|memfd_*)", "use malloc or an anonymous mmap"},
    {"@(sendfile|copy_file_range|splice|p@(read|write)v2)", "use read, write and fsync"},
    {"@(mknod*|*xattr|?notify_*|fanotify_*)",
     "the simulated disk lacks that, so wrap the statement in bt_allow"},
};

static const char *advice_for(const char *name)
{
    for (size_t at = 0; at < ARRAY_LENGTH(families); at++) {
        if (fnmatch(families[at].pattern, name, FNM_EXTMATCH) == 0) {
            return families[at].advice;
        }
    }
    return "if the run cannot depend on its result, wrap the statement in bt_allow";
}

static bool is_in_loader(const void *address)
{
    Dl_info place;
    return dladdr(address, &place) != 0 && (uintptr_t)place.dli_fbase == getauxval(AT_BASE);
}

static _Noreturn void refuse(const char *call, const char *advice)
{
    run_error_at(SITE_NONE, "%s called %s, which would leave the simulation; %s", run_actor_name(),
                 call, advice);
}

void refusal_of_loading(void)
{
    refuse("dlopen", "link the library, or load it in a constructor, before the first run");
}

/* One system call lies behind several functions, and its name is not the one in the program. */
static _Noreturn void refuse_clone(const char *name, uint64_t flags)
{
    const bool is_thread = (flags & CLONE_THREAD) != 0;
    const char *function = (flags & CLONE_VFORK) != 0 ? "system, popen or posix_spawn" : "fork";
    refuse(scratch_format("%s (system call %s)", is_thread ? "for a thread of its own" : function,
                          name),
           is_thread ? for_threads : for_processes);
}

static const char *path_of(const char *name, const long *arguments)
{
    if (fnmatch("@(*at|*at2|statx)", name, FNM_EXTMATCH) == 0 &&
        fnmatch("@(creat|*stat|shmat|symlinkat)", name, FNM_EXTMATCH) != 0) {
        return (const char *)arguments[1];
    }
    const char *const first = "@(open|creat|?(l)stat|access|unlink|rename|@(mk|rm|ch)dir|execve)";
    return fnmatch(first, name, FNM_EXTMATCH) == 0 ? (const char *)arguments[0] : NULL;
}

void refusal_end_run(const struct system_request *request, const char *advice)
{
    const long number = request->number;
    const char *name = (size_t)number < ARRAY_LENGTH(names) ? names[number] : NULL;
    if (is_in_loader(request->address)) {
        refusal_of_loading();
    }
    if (name == NULL) {
        refuse(scratch_format("system call %ld", number), advice_for(""));
    }
    if (number == SYS_clone) {
        refuse_clone(name, (uint64_t)request->arguments[0]);
    }
    if (number == SYS_clone3 && request->arguments[0] != 0) {
        refuse_clone(name, *(const uint64_t *)request->arguments[0]);
    }
    const char *path = path_of(name, request->arguments);
    refuse(path == NULL || *path == '\0' ? name : scratch_format("%s on \"%s\"", name, path),
           advice != NULL ? advice : advice_for(name));
}
