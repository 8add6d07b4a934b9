/* Standing in for a function of libc in order to report the bytes that it touches, when
 * instrumented code calls it. Any other call is passed straight on.
 * What a function reads, and what it is sure to write, is reported before it is called; and once
 * more if other threads have run meanwhile, since they may have moved a string's end. The rest
 * comes after, once the result says how much there was. */
#pragma once

#include "engine/guest/checked_access.h"
#include "engine/guest/interpose.h"
#include "engine/guest/watch.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

struct caller {
    bt_site site;
    const void *stack;
    enum access_moment moment;
    bool was_stopped;
};

/* Unless it is changed, for what has been done already. */
#define CALLER (&(struct caller){SITE_OF_CALLER, STACK_OF_CALLER, ACCESS_MADE, false})
static inline void touches(struct caller *caller, enum operation_kind kind, const void *start,
                           size_t size)
{
    if (size > 0 && gate_libc_access(caller->site, kind, start, size, caller->moment,
                                     is_below_stack(caller->stack, start))) {
        caller->was_stopped = true;
    }
}

static inline void reads(struct caller *caller, const void *start, size_t size)
{
    touches(caller, OPERATION_READ, start, size);
}

static inline void writes(struct caller *caller, const void *start, size_t size)
{
    touches(caller, OPERATION_WRITE, start, size);
}

/* Of a string that is read up to its end or for `most` bytes, whichever comes first. */
static inline size_t size_within(const char *string, size_t most)
{
    const size_t length = strnlen(string, most);
    return length < most ? length + 1 : most;
}

static inline void reads_string(struct caller *caller, const char *string)
{
    reads(caller, string, strlen(string) + 1);
}

/* Of a result, which is NULL after a failure. */
static inline void writes_string(struct caller *caller, const char *string)
{
    writes(caller, string, string == NULL ? 0 : strlen(string) + 1);
}

/* libc locks a stream itself, so a use of one conflicts only with the fclose that frees it. */
static inline void uses_stream(struct caller *caller, const FILE *stream)
{
    reads(caller, stream,
          stream != NULL && stream != stdin && stream != stdout && stream != stderr);
}

static inline bool must_report_again(struct caller *caller)
{
    const bool must = caller->moment == ACCESS_TO_COME && caller->was_stopped;
    caller->moment = must ? ACCESS_IMMINENT : ACCESS_MADE;
    return must;
}

#define WITHOUT_BRACKETS(...) __VA_ARGS__

_Static_assert(offsetof(struct memory_watch, range_count) == 8 &&
                   offsetof(struct hidden_function, address) == 16,
               "the assembly below knows these");

/* Begins the definition of a C function that gets the calls of `name` in a process with
 * instrumented code. In any other, assembly passes them on with no frame, whatever their arguments
 * are. In C it has another name, so that libc's headers and the compiler assume nothing of it. */
#define FRONT(type, name, parameters)                                                              \
    HIDDEN_FUNCTION(real_##name, #name, NULL);                                                     \
    __asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n.balign 32\n" #name \
            ":\n.cfi_startproc\n"                                                                  \
            "cmpq $0, memory_watch + 8(%rip)\n"                                                    \
            "jne front_" #name "\n"                                                                \
            "mov real_" #name " + 16(%rip), %r11\n"                                                \
            "test %r11, %r11\n"                                                                    \
            "jz front_" #name "\n"                                                                 \
            "jmp *%r11\n"                                                                          \
            ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection\n");                        \
    __attribute__((used)) static type front_##name parameters

#define NEXT(name) ((__typeof__(&front_##name))interpose_address(&real_##name))

/* `before` and `after` are statements, which may use `caller`, the parameters and the second of
 * them `result`. */
#define STAND_IN(type, name, parameters, arguments, before, after)                                 \
    STAND_IN_KEEPING(, type, name, parameters, arguments, before, after)

/* The same, beginning with declarations of what `after` needs. */
#define STAND_IN_KEEPING(kept, type, name, parameters, arguments, before, after)                   \
    __attribute__((noinline)) static type watch_##name(struct caller *caller,                      \
                                                       WITHOUT_BRACKETS parameters);               \
    FRONT(type, name, parameters)                                                                  \
    {                                                                                              \
        return CALLER_IS_INSTRUMENTED ? watch_##name(CALLER, WITHOUT_BRACKETS arguments)           \
                                      : NEXT(name) arguments;                                      \
    }                                                                                              \
    static type watch_##name(struct caller *caller, WITHOUT_BRACKETS parameters)                   \
    {                                                                                              \
        kept;                                                                                      \
        caller->moment = ACCESS_TO_COME;                                                           \
        do {                                                                                       \
            before;                                                                                \
        } while (must_report_again(caller));                                                       \
        type result = NEXT(name) arguments;                                                        \
        after;                                                                                     \
        return result;                                                                             \
    }

/* The same, with the form that _FORTIFY_SOURCE calls, which also takes the room that there is. */
#define STAND_IN_FORTIFIED(type, name, parameters, arguments, before, after)                       \
    STAND_IN(type, name, parameters, arguments, before, after)                                     \
    STAND_IN(type, __##name##_chk, (WITHOUT_BRACKETS parameters, size_t room),                     \
             (WITHOUT_BRACKETS arguments, room), before, after)

/* The type to give for a function that returns nothing. */
typedef long unused_result;
