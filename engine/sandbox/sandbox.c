#include "engine/sandbox/sandbox.h"

#include "engine/sandbox/arena.h"
#include "engine/sandbox/heap.h"
#include "engine/sandbox/restore.h"
#include "engine/sandbox/signals.h"
#include "engine/sandbox/stack.h"
#include "engine/sandbox/trap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unwind.h>

/* The kernel's copy is on the first stack, which is not put back. */
static void move_environment_to_heap(void)
{
    size_t count = 0;
    while (environ[count] != NULL) {
        count++;
    }
    char **copy = calloc(count + 1, sizeof *copy);
    for (size_t at = 0; at < count; at++) {
        copy[at] = strdup(environ[at]);
    }
    environ = copy;
}

static _Unwind_Reason_Code skip_frame(struct _Unwind_Context *frame, void *unused)
{
    (void)frame, (void)unused;
    return _URC_NO_REASON;
}

void sandbox_start(const struct limits *limits)
{
    move_environment_to_heap();
    /* The unwinder's first use makes a system call, which a run would refuse. */
    _Unwind_Backtrace(skip_frame, NULL);
    /* Output belongs to the tick that wrote it. */
    fflush(stdout);
    setvbuf(stdout, NULL, _IONBF, 0);
    /* One more than the tasks, for slices. */
    stack_start(limits->of[LIMIT_STACK_BYTES], limits->of[LIMIT_TASKS] + 1);
    signals_start();
    trap_start();
    restore_start(heap_seal());
}

void sandbox_enter(const struct limits *limits, uint64_t seed)
{
    restore_memory();
    stack_reset();
    heap_reset(seed, limits->of[LIMIT_HEAP_BYTES]);
    arena_reset(limits->of[LIMIT_HEAP_BYTES]);
    trap_close();
}

void sandbox_leave(void)
{
    trap_open();
    heap_divert(true);
    arena_set_lasting(true);
}
