/* A history: what some clients asked of a system, and what they were told, in the order in which
 * that happened. The worker keeps one for a run, and the supervisor reads one from a file. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/base/text.h"
#include "engine/include/backtick.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    HISTORY_OPS_MAX = 1000000,
    HISTORY_LINE_BYTES_MAX = 1 << 20,
    HISTORY_BYTES_MAX = 256 << 20, /* of its distinct values */
};

enum history_model {
    MODEL_REGISTER,
    MODEL_KV,
    MODEL_SET,
    MODEL_QUEUE,
    MODEL_CUSTOM, /* written in C, and so not to be had by a word */
};
static const char *const history_model_words[MODEL_CUSTOM] = {"register", "kv", "set", "queue"};

/* The type of an event, and the outcome of an operation: that of its latest event. */
enum history_type {
    HISTORY_INVOKE,
    HISTORY_OK,
    HISTORY_FAIL,
    HISTORY_INFO,
    HISTORY_TYPE_COUNT
};
static const char *const history_type_words[HISTORY_TYPE_COUNT] = {"invoke", "ok", "fail", "info"};

enum history_function {
    FUNCTION_READ,
    FUNCTION_WRITE,
    FUNCTION_APPEND,
    FUNCTION_CAS,
    FUNCTION_ADD,
    FUNCTION_REMOVE,
    FUNCTION_ENQUEUE,
    FUNCTION_DEQUEUE,
    FUNCTION_CUSTOM,
};

/* The number of a text that the history keeps once. Keys and values are JSON in one spelling, so
 * equal ones have equal numbers. */
typedef uint32_t history_text;
enum {
    TEXT_ABSENT,
    TEXT_NULL
};

/* What the values of one key have been. */
enum history_shape {
    SHAPE_APPENDED = 1,
    SHAPE_STRING = 2,
    SHAPE_LIST = 4,
    SHAPE_OTHER = 8,
};

struct history_op {
    enum history_function function;
    enum history_type outcome;
    history_text process, name, key;
    history_text value;    /* what it was given; for a cas, the new value */
    history_text observed; /* what it returned; for a cas, the old value */
    /* Its events, counted from 1, and their lines or ticks. The second is 0 until it comes. */
    uint32_t began, ended;
    uint64_t began_at, ended_at;
    uint32_t first_member, member_count; /* of a set that it has read */
    uint64_t life;
    bt_site site;
};

/* A zeroed one is empty, and needs only its model and its unit. */
struct history {
    enum history_model model;
    const char *unit; /* "line" or "tick" */
    bt_model custom;
    volatile uint64_t *heartbeat; /* unless NULL, a check keeps changing it */
    ARRAY(struct history_op) ops; /* in the order in which they began */
    ARRAY(history_text) members;
    uint32_t event_count;
    bool has_appends; /* on any key */
    struct text bytes;
    ARRAY(uint32_t) text_ends;
    struct map texts;  /* by hash */
    struct map open;   /* by process: 1 more than the index of the operation that it is in */
    struct map shapes; /* by key: a set of history_shape */
};

void history_release(struct history *history);

history_text history_intern(struct history *history, const char *bytes, size_t size);
/* Valid until the next text is added. TEXT_ABSENT gives "". */
const char *history_string(const struct history *history, history_text text);
size_t history_size(const struct history *history, history_text text);
/* Appends the text, less its middle if it is long. Returns whether it is whole. */
bool history_quote(const struct history *history, history_text text, struct text *out);

/* Whether it hands back something of the model's state, and is given nothing. */
static inline bool history_function_returns(enum history_function function)
{
    return function == FUNCTION_READ || function == FUNCTION_DEQUEUE;
}
