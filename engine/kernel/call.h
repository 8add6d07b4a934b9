/* System calls: one table for every guest, in which any call may block.
 *
 * To simulate another, write a SYSCALL in any file of the kernel. Its handler takes the arguments
 * and returns the result or a negative errno. It runs in the caller's task with the caller's memory
 * shown, and checks each pointer through user.h before it changes anything. */
#pragma once

#include "engine/base/array.h"
#include "engine/platform/system.h"

#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

struct frame;
struct text;
struct watcher;

enum call_flag {
    /* Where another task may run first. With none of these, the call is no scheduling point. */
    CALL_POINT = 1,         /* in any task */
    CALL_ON_PATH = 2,       /* in a task that is preempted */
    CALL_ON_DESCRIPTOR = 4, /* as the open file of its first argument says */
    /* It may come before the snapshot, so it makes no decision, name or alarm, and does not wait. A
     * handler that finds that it must calls call_end_boot first. */
    CALL_BOOTS = 8,
    CALL_QUIET = 16, /* a trace does not show it */
    CALL_OBSERVES =
        32,          /* a function that prints a watch may make it, and it then changes nothing */
    CALL_STAYS = 64, /* in the simulation even under bt_allow, since the worker depends on it */

    /* What most calls are that concern only the caller. */
    CALL_PRIVATE = CALL_BOOTS | CALL_QUIET,
    CALL_QUERY = CALL_PRIVATE | CALL_OBSERVES,
    CALL_FILE = CALL_ON_DESCRIPTOR | CALL_BOOTS,
    CALL_PATH = CALL_ON_PATH | CALL_BOOTS,
};

/* Results for a call that a signal has cut short. Each has it made again unless a handler runs. */
enum {
    CALL_RESTART = 512, /* and even then, if the handler has SA_RESTART */
    CALL_REPEAT = 513,  /* and even then: the call had not begun */
    CALL_INTERRUPTED = 514,
};

/* libc's unwind table stops just short of clone, so a backtrace must start this much earlier. */
#define CALL_CLONE_UNWIND_BYTES 3

struct syscall {
    long number;
    const char *name;
    /* How a trace shows each argument: d an int, l a long, x in hex, f a descriptor, s a string, S
     * a signal, b bytes whose count is the next argument, r bytes whose count is the result, and -
     * not at all. Those past the end are left out. socket_note.h has four more. */
    const char *shown;
    unsigned flags;
    long (*handler)(const long *arguments);
};

#define SYSCALL_ROW(number, name, shown, flags, handler)                                           \
    __attribute__((used, section("backtick_calls"),                                                \
                   aligned(sizeof(long)))) static const struct syscall row_of_##name = {           \
        number, #name, shown, flags, handler}

/* Begins the definition of a handler, whose parameter is `arguments`. */
#define SYSCALL(name, shown, flags)                                                                \
    static long sys_##name(const long *arguments);                                                 \
    SYSCALL_ROW(SYS_##name, name, shown, flags, sys_##name);                                       \
    static long sys_##name(__attribute__((unused)) const long *arguments)

/* Defines a call in terms of a handler, which is given these arguments and then zeroes. */
#define SYSCALL_AS(name, shown, flags, handler, ...)                                               \
    SYSCALL(name, shown, flags)                                                                    \
    {                                                                                              \
        return handler((const long[SYSTEM_ARGUMENT_COUNT]){__VA_ARGS__});                          \
    }                                                                                              \
    struct syscall

/* Defines a call that always gives this result. */
#define SYSCALL_GIVES(name, shown, flags, result)                                                  \
    SYSCALL(name, shown, flags)                                                                    \
    {                                                                                              \
        return result;                                                                             \
    }                                                                                              \
    struct syscall

/* One that is being served. */
struct call {
    struct frame *frame;
    long number;
    long arguments[SYSTEM_ARGUMENT_COUNT];
    struct call *outer;
    bool is_hushed; /* the trace needs no note of it */
    /* It is the dynamic loader's or a sanitizer's: no point, no note and no fault. */
    bool is_hidden;
    /* Let go when it ends, even if its thread is killed. */
    struct open_file *file;
    ARRAY(struct watcher *) watchers;
    void *escape[5];
};

/* Comes before the boot. */
void call_start(void);

/* Serves the call that a guest has just made. */
void call_serve(struct frame *frame);

struct call *call_current(void);
bool call_is_a_sanitizers(const struct call *call);

/* The scheduling point before a call, for one that is a point only with some arguments. Returns
 * false if a signal has come, and the handler must then give -CALL_REPEAT. */
bool call_offer_turn(void);

/* Runs the handler of another call, which must have a row, as part of the one being served. */
long call_as(long number, const long *arguments);
#define CALL_AS(name, ...) call_as(SYS_##name, (const long[SYSTEM_ARGUMENT_COUNT]){__VA_ARGS__})

/* Leaves the handler at once, with this negative errno. */
_Noreturn void call_fail(long result);

/* Unless the boot is over: ends it here, so that each run begins by making this call again. */
void call_end_boot(void);

/* Lets go of what the call holds. */
void call_release(struct call *call);

/* For a call with no row: ENOSYS if programs expect to cope with that, and otherwise a refusal. */
long call_answer_unknown(void);

/* Shows the call in the trace. */
void call_note(const struct syscall *row, const long *arguments, long result);

/* Appends bytes as a C string, cut short after `most`. */
void call_append_bytes(const char *bytes, size_t size, size_t most, struct text *out);
