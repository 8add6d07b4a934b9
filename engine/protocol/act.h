/* An *act* is one thing that a thread does, by a name that outlasts a rebuild:
 *
 *     THREAD VERB [OBJECT] [in FUNCTION]            main:consume locks mutex in take
 *
 * Acts with one name are counted, from 1. Traces and scripts store the names, so no verb may ever
 * be reworded. */
#pragma once

#include "engine/base/text.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* Where one verb begins another, the longer comes first. */
/* clang-format off */
#define ACT_VERBS(X) \
    /* These have an object. The first three are plain accesses. */ \
    X(READS, "reads") X(WRITES, "writes") X(FREES, "frees") \
    X(LOADS, "loads") X(STORES, "stores") X(UPDATES, "updates") \
    X(LOCKS, "locks") X(SHARES, "read-locks") X(UNLOCKS, "unlocks") X(WAITS, "waits on") \
    X(SIGNALS, "signals") X(INSPECTS, "inspects") X(DESTROYS, "destroys") X(JOINS, "joins") \
    X(CALLS, "calls") \
    X(WAKES, "wakes from") X(RETRIES, "retries") X(LEAVES, "goes on from") \
    /* These have none. */ \
    X(STARTS, "starts") X(FENCES, "fences") X(RETURNS, "returns") X(COMPUTES, "computes") \
    X(GOES_ON, "goes on")

#define ACT_CONSTANT(name, word) ACT_##name,
#define ACT_WORD(name, word) word,
enum act_verb {
    ACT_VERBS(ACT_CONSTANT)
    ACT_VERB_COUNT
};
/* clang-format on */

static const char *const act_words[ACT_VERB_COUNT] = {ACT_VERBS(ACT_WORD)};

#define ACT_IN " in "
/* With a thread's name after it, the object that stands for all its local variables. */
#define ACT_STACK "stack of "

/* The value of a pin that only makes its act a scheduling point. */
#define ACT_YIELD "yield"

/* This follows the thread in the name of a breakpoint's stop, which is a point and no act. */
#define ACT_STOP_WORDS " at stop "

static inline bool act_is_plain_access(enum act_verb verb)
{
    return verb <= ACT_FREES;
}

static inline bool act_has_object(enum act_verb verb)
{
    return verb < ACT_STARTS;
}

/* Whether it takes a lock, and so is not done until the thread has that. */
static inline bool act_acquires(enum act_verb verb)
{
    return verb == ACT_LOCKS || verb == ACT_SHARES || verb == ACT_WAKES;
}

/* Part of a name. It need not end in a NUL. */
struct act_part {
    const char *text;
    int size;
};

struct act_parts {
    struct act_part thread, object, function; /* the last two may be empty */
    enum act_verb verb;
};

/* A point that follows each tick of an actor has one of these before the actor's name. For a
 * thread, a pin has it before the name of an act. Returns its size, or 0. */
static inline size_t act_prefix_size(const char *name)
{
    static const char *const prefixes[] = {"after ", "clock after "};
    for (size_t at = 0; at < sizeof prefixes / sizeof *prefixes; at++) {
        if (strncmp(name, prefixes[at], strlen(prefixes[at])) == 0) {
            return strlen(prefixes[at]);
        }
    }
    return 0;
}

/* `rest` is all that follows the verb. */
static inline void act_split_rest(const char *rest, struct act_parts *parts)
{
    const char *end = rest + strlen(rest);
    const char *in = end;
    for (const char *at = strstr(rest, ACT_IN); at != NULL; at = strstr(at + 1, ACT_IN)) {
        in = at;
    }
    const char *function = in == end ? end : in + strlen(ACT_IN);
    parts->function = (struct act_part){function, (int)(end - function)};
    parts->object = (struct act_part){rest + (in > rest), (int)(in - rest) - (in > rest)};
}

/* Passes over a prefix. Returns false if the name has no verb. */
static inline bool act_parse(const char *name, struct act_parts *parts)
{
    name += act_prefix_size(name);
    for (const char *gap = strchr(name, ' '); gap != NULL; gap = strchr(gap + 1, ' ')) {
        for (enum act_verb verb = 0; verb < ACT_VERB_COUNT; verb++) {
            const size_t size = strlen(act_words[verb]);
            if (strncmp(gap + 1, act_words[verb], size) == 0 &&
                (gap[1 + size] == ' ' || gap[1 + size] == '\0')) {
                *parts = (struct act_parts){{name, (int)(gap - name)}, .verb = verb};
                act_split_rest(gap + 1 + size, parts);
                return true;
            }
        }
    }
    return false;
}

/* An object without its offset: "forks" of "forks+40", and "a block from push" of "byte 8 of a
 * block from push". */
static inline struct act_part act_holder_of(struct act_part object)
{
    const char *end = object.text + object.size;
    const char *of = memmem(object.text, (size_t)object.size, " of ", strlen(" of "));
    if (of != NULL && strncmp(object.text, "byte ", strlen("byte ")) == 0) {
        return (struct act_part){of + strlen(" of "), (int)(end - of - (int)strlen(" of "))};
    }
    const char *digits = end;
    while (digits > object.text && digits[-1] >= '0' && digits[-1] <= '9') {
        digits--;
    }
    const bool has_offset = digits < end && digits > object.text && digits[-1] == '+';
    return (struct act_part){object.text,
                             has_offset ? (int)(digits - 1 - object.text) : object.size};
}

/* "st" for 1, "th" for 11. */
static inline const char *ordinal_suffix(uint64_t number)
{
    static const char *const suffixes[] = {"th", "st", "nd", "rd"};
    return number % 10 < 4 && number / 10 % 10 != 1 ? suffixes[number % 10] : "th";
}

/* Appends "count#2" or "requests#2.3"; for an act, "main locks mutex in put", the same with " (2nd
 * time)", or with " (2nd time, decision 3)". A part of 0 is left out. */
static inline void occurrence_spell(const char *name, bool is_act, uint64_t count, uint64_t part,
                                    struct text *out)
{
    text_append(out, name);
    if (is_act && count == 1 && part == 0) {
        return;
    }
    text_append(out, is_act ? " (" : "#");
    text_append_number(out, count);
    if (is_act) {
        text_append(out, ordinal_suffix(count));
        text_append(out, " time");
    }
    if (part != 0) {
        text_append(out, is_act ? ", decision " : ".");
        text_append_number(out, part);
    }
    text_append(out, is_act ? ")" : "");
}
