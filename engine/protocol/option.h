/* An option of a decision is a verb and an operand: `crash` and "n1", or `reveal` and "2".
 *
 * Traces and scripts store an option as its verb's word, a space and its operand. That spelling is
 * part of their formats and never changes, so it is no place for a message. Code compares verbs by
 * the enumeration, and never looks for words in text. */
#pragma once

#include "engine/base/text.h"

#include <stdbool.h>
#include <string.h>

/* clang-format off */
#define OPTION_VERBS(X) \
    /* These may stand without an operand. */ \
    X(NONE, "none") X(WAIT, "wait") X(SUCCEED, "succeed") X(FAIL, "fail") X(DELIVER, "deliver") \
    X(DROP, "drop") X(DUPLICATE, "duplicate") X(HEAL, "heal") X(PREEMPT, "preempt") \
    /* The rest always have one, though it may be an empty string. */ \
    X(RUN, "run") X(DRAW, "draw") X(CHOOSE, "choose") X(WAKE, "wake") X(RELEASE, "release") \
    X(HOLD, "hold") X(REVEAL, "reveal") X(KEEP, "keep") X(NEXT, "next") X(PLACE, "place") \
    X(CRASH, "crash") X(KILL, "kill") X(RESTART, "restart") X(ISOLATE, "isolate") \
    X(STALL, "stall") X(LEAVE, "leave") X(TAKE, "take") X(READ, "read") X(WRITE, "write") \
    X(LOSE, "lose") X(TEAR, "tear") X(UNDO, "undo") X(END, "end") X(PAD, "pad") \
    X(DELAY, "delay") X(FOLLOWS, "follows") X(OVERTAKES, "overtakes") X(INJECT, "inject") \
    X(SKIP, "skip") X(PAUSE, "pause") X(MUTE, "mute") X(DEAFEN, "deafen") X(SLOW, "slow") \
    X(SKEW, "skew")

#define OPTION_CONSTANT(name, word) OPTION_##name,
#define OPTION_WORD(name, word) word,
enum option_verb {
    OPTION_VERBS(OPTION_CONSTANT)
    OPTION_VERB_COUNT,
    OPTION_BARE = OPTION_VERB_COUNT /* a pin or an edit has left out the verb */
};
/* clang-format on */
_Static_assert(OPTION_VERB_COUNT < 64, "RECORD_FATE holds a set of verbs in one word");

static const char *const option_words[OPTION_VERB_COUNT] = {OPTION_VERBS(OPTION_WORD)};

/* The operand of `stall` begins with this if it names a node, and not an actor. */
#define OPTION_NODE_PREFIX "node "
/* That of `skew` is one of these and a node. */
#define OPTION_FORWARD_PREFIX "forward "
#define OPTION_BACK_PREFIX "back "

/* An injected delay ends with this if later messages may pass it on a link that keeps order. */
#define OPTION_OUT_OF_ORDER " out of order"

struct decision_option {
    enum option_verb verb;
    const char *operand; /* "" if the verb takes none */
};

/* The operand points into `spelling`. */
static inline struct decision_option option_parse(const char *spelling)
{
    const size_t size = strcspn(spelling, " ");
    for (enum option_verb verb = 0; verb < OPTION_VERB_COUNT; verb++) {
        if (strncmp(option_words[verb], spelling, size) == 0 && option_words[verb][size] == '\0') {
            return (struct decision_option){verb, spelling + size + (spelling[size] == ' ')};
        }
    }
    return (struct decision_option){OPTION_BARE, spelling};
}

static inline bool option_has_operand(struct decision_option option)
{
    return option.verb >= OPTION_RUN || *option.operand != '\0';
}

static inline void option_spell(struct decision_option option, struct text *out)
{
    if (option.verb != OPTION_BARE) {
        text_append(out, option_words[option.verb]);
        text_append(out, option_has_operand(option) ? " " : "");
    }
    text_append(out, option.operand);
}

/* Whether a pin or an edit that says `wanted` means this option. It may leave out the verb, and a
 * bare operand may itself begin like a verb, as the option `choose drop` does. */
static inline bool option_is(struct decision_option option, const char *wanted)
{
    const struct decision_option parsed = option_parse(wanted);
    return (parsed.verb == option.verb && strcmp(parsed.operand, option.operand) == 0) ||
           (option_has_operand(option) && strcmp(wanted, option.operand) == 0);
}

/* What follows `prefix` in the operand, or NULL if it does not begin so. */
static inline const char *option_after(struct decision_option option, const char *prefix)
{
    return strncmp(option.operand, prefix, strlen(prefix)) == 0 ? option.operand + strlen(prefix)
                                                                : NULL;
}

/* Whether the option begins a partition. */
static inline bool option_partitions(struct decision_option option)
{
    return option.verb == OPTION_ISOLATE || option.verb == OPTION_MUTE ||
           option.verb == OPTION_DEAFEN;
}

/* The name of the node that the option acts on, or NULL. */
static inline const char *option_node(struct decision_option option)
{
    if (option.verb == OPTION_STALL) {
        return option_after(option, OPTION_NODE_PREFIX);
    }
    if (option.verb == OPTION_SKEW) {
        const char *node = option_after(option, OPTION_FORWARD_PREFIX);
        return node != NULL ? node : option_after(option, OPTION_BACK_PREFIX);
    }
    const bool acts_on_node = option.verb == OPTION_CRASH || option.verb == OPTION_KILL ||
                              option.verb == OPTION_RESTART || option.verb == OPTION_PAUSE ||
                              option.verb == OPTION_SLOW || option_partitions(option);
    return acts_on_node && *option.operand != '\0' ? option.operand : NULL;
}
