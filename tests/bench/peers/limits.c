/* What the machine allows with no simulator: no names, no log, no checks.
 *
 *     limits yields TASKS COUNT   each yield switches straight to a task picked at random
 *     limits runs 2 COUNT         runs of the lost update, with the written page put back each time
 */
#include "engine/platform/context.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    TASKS_MAX = 100,
    PAGE_SIZE = 4096,
    STACK_SIZE = 5 * PAGE_SIZE + 64 /* so that the tops do not share a set of the cache */
};

static _Alignas(16) char stacks[TASKS_MAX][STACK_SIZE];
static void *home, *tasks[TASKS_MAX];
static uint64_t draws = 1, current, task_count, yields_left;
static _Alignas(PAGE_SIZE) struct {
    int counter;
    char rest[PAGE_SIZE - sizeof(int)];
} globals, saved_globals;

static uint64_t pick(void)
{
    draws = draws * UINT64_C(6364136223846793005) + 1;
    return (draws >> 32) * task_count >> 32;
}

static void yield(void)
{
    const uint64_t from = current;
    current = pick();
    if (current != from) {
        context_switch(&tasks[from], tasks[current]);
    }
}

static void yield_often(void)
{
    while (yields_left > 0) {
        yields_left--;
        yield();
    }
    context_leave(home);
}

static void increment(void)
{
    const int seen = globals.counter;
    yield();
    globals.counter = seen + 1;
    tasks[current] = tasks[--task_count];
    current = pick();
    context_leave(task_count > 0 ? tasks[current] : home);
}

static void run_tasks(uint64_t count, void (*start)(void))
{
    for (task_count = 0; task_count < count; task_count++) {
        tasks[task_count] = context_new(stacks[task_count] + STACK_SIZE, start);
    }
    current = pick();
    context_switch(&home, tasks[current]);
}

int main(int argc, char **argv)
{
    const uint64_t width = argc == 4 ? strtoull(argv[2], NULL, 10) : 0;
    if (width == 0 || width > TASKS_MAX) {
        return 2;
    }
    const uint64_t count = strtoull(argv[3], NULL, 10);
    if (strcmp(argv[1], "yields") == 0) {
        yields_left = count;
        run_tasks(width, yield_often);
        return 0;
    }
    for (uint64_t run = 0; run < count; run++) {
        run_tasks(width, increment);
        if (globals.counter < 1) {
            return 1;
        }
        /* Read through a volatile, or the compiler clears the page and copies nothing. */
        const void *volatile saved = &saved_globals;
        memcpy(&globals, saved, sizeof globals);
    }
    return 0;
}
