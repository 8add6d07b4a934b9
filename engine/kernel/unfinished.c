#include "engine/kernel/unfinished.h"

#include "engine/core/run.h"
#include "engine/core/site.h"
#include "engine/core/task.h"
#include "engine/kernel/call.h"
#include "engine/kernel/thread.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/memory/symbols.h"
#include "engine/platform/context.h"
#include "engine/platform/frame.h"
#include "engine/platform/system.h"

#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unwind.h>

static const struct {
    int in_tables, in_frames;
} kept_registers[UNFINISHED_KEPT_REGISTERS] = {{3, REG_RBX},  {6, REG_RBP},  {12, REG_R12},
                                               {13, REG_R13}, {14, REG_R14}, {15, REG_R15}};

enum stretch {
    STRETCH_ENGINE,
    STRETCH_PROGRAM,
    /* These two go on through the shim, which has yet to tell the engine of any lock that is won.
     */
    STRETCH_SYSTEM_CALL,
    STRETCH_INTERRUPTED,
    STRETCH_CALLBACK,
};

/* A frame, and the word that holds the address at which it goes on. */
struct place {
    uintptr_t address;
    uintptr_t *word;
};

enum {
    /* Every thread begins in clone and then in one more function of libc's. */
    FIRST_FRAMES = 2
};

struct walk {
    const struct frame *frame; /* of the system call, or NULL */
    enum stretch stretch;
    struct unfinished_call open;
    size_t depth; /* the frames of the stretch, so far */
    struct place latest[FIRST_FRAMES + 2];
    struct unfinished_calls found;
};

/* These hold no lock, and would go on to change the program's data on the word of a function that
 * has not run. The last never returns. */
static bool is_better_left(uintptr_t address)
{
    static const char *const names[] = {"qsort", "search",   "find",           "tdelete",
                                        "twalk", "tdestroy", "libc_start_main"};
    const char *function = symbols_function((const void *)address);
    for (size_t at = 0; at < ARRAY_LENGTH(names); at++) {
        if (strstr(function, names[at]) != NULL) {
            return true;
        }
    }
    return false;
}

static void begin_callback(struct walk *walk, struct _Unwind_Context *frame)
{
    walk->stretch = STRETCH_CALLBACK;
    walk->open.next = _Unwind_GetIP(frame);
    walk->open.stack_pointer = _Unwind_GetCFA(frame);
    for (size_t at = 0; at < UNFINISHED_KEPT_REGISTERS; at++) {
        walk->open.kept[at] = _Unwind_GetGR(frame, kept_registers[at].in_tables);
    }
}

/* `outside` is the place in `latest` of the first frame that is no part of it. */
static void end_call(struct walk *walk, size_t outside)
{
    walk->open.return_address = walk->latest[outside].word;
    if (walk->stretch == STRETCH_SYSTEM_CALL) {
        walk->found.return_address = walk->open.return_address;
    } else if (!is_better_left(walk->latest[outside + 1].address)) {
        array_push(&walk->found.others, walk->open);
    }
}

static _Unwind_Reason_Code look_at_frame(struct _Unwind_Context *frame, void *argument)
{
    struct walk *walk = argument;
    int was_interrupted = 0;
    const uintptr_t next = _Unwind_GetIPInfo(frame, &was_interrupted);
    if (system_owns(next - 1)) {
        return walk->stretch == STRETCH_ENGINE ? _URC_NO_REASON : _URC_END_OF_STACK;
    }
    const struct module *module = space_module_at(seat_current->space, next - 1);
    const bool is_libcs =
        module != NULL && (module->elf->role == ELF_LIBC || module->elf->role == ELF_LOADER);
    const bool is_ours = !is_libcs && site_is_ours(next - 1);
    memmove(walk->latest + 1, walk->latest, sizeof walk->latest - sizeof *walk->latest);
    walk->latest[0] = (struct place){next - 1, (uintptr_t *)_Unwind_GetCFA(frame) - 1};
    walk->depth = walk->stretch <= STRETCH_PROGRAM ? 0 : walk->depth + 1;
    if (walk->stretch == STRETCH_ENGINE && walk->frame != NULL && (is_libcs || is_ours)) {
        walk->stretch = STRETCH_SYSTEM_CALL;
    } else if (walk->stretch <= STRETCH_PROGRAM) {
        walk->stretch = STRETCH_PROGRAM;
        if (stack_holding(walk->latest[0].word) != NULL) {
            return _URC_END_OF_STACK;
        }
        if (is_libcs && was_interrupted == 0) {
            begin_callback(walk, frame);
        }
    } else if (was_interrupted != 0) {
        /* What came before was the way back from a handler. */
        walk->stretch = !is_libcs                           ? STRETCH_PROGRAM
                        : walk->stretch == STRETCH_CALLBACK ? STRETCH_INTERRUPTED
                                                            : walk->stretch;
    } else if (!is_libcs && (!is_ours || walk->stretch == STRETCH_CALLBACK)) {
        if (module != NULL) {
            end_call(walk, 0);
        } else if (next == 0 && walk->depth > FIRST_FRAMES) {
            /* The thread's function has jumped to libc, in place of a last call. */
            end_call(walk, FIRST_FRAMES);
        }
        walk->stretch = STRETCH_PROGRAM;
    }
    return _URC_NO_REASON;
}

static void unwind(void *walk)
{
    _Unwind_Backtrace(look_at_frame, walk);
}

static void unwind_from_frame(void *walk)
{
    frame_call_from(((struct walk *)walk)->frame, unwind, walk);
}

static struct context_transfer unwind_visited(struct context_transfer visit)
{
    run_observer_call(unwind, visit.data);
    context_leave(visit.from);
}

struct unfinished_calls unfinished_find(const struct thread *thread, const struct call *call)
{
    struct walk walk = {0};
    struct frame frame;
    if (call != NULL) {
        frame = *call->frame;
        if (call->number == SYS_clone || call->number == SYS_clone3) {
            frame.registers[REG_RIP] -= CALL_CLONE_UNWIND_BYTES;
        }
        walk.frame = &frame;
        run_observer_call(unwind_from_frame, &walk);
    } else if (thread->engine_stack == stack_holding(__builtin_frame_address(0))) {
        run_observer_call(unwind, &walk);
    } else if (thread->task->actor.context != NULL) {
        /* The task will never go on, and nothing has used its stack since it ended. */
        ontop_fcontext(thread->task->actor.context, &walk, unwind_visited);
    }
    return walk.found;
}

struct frame unfinished_frame(const struct unfinished_call *call)
{
    struct frame frame = {0};
    frame_clear(&frame, call->next, call->stack_pointer);
    /* The floating-point modes are to stay as they are. */
    frame.extended = NULL;
    for (size_t at = 0; at < UNFINISHED_KEPT_REGISTERS; at++) {
        frame.registers[kept_registers[at].in_frames] = (greg_t)call->kept[at];
    }
    return frame;
}
