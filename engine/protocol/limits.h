/* What one run may use. A run depends on these, so traces and scripts carry them. */
#pragma once

#include <stdint.h>

enum limit {
    LIMIT_TICKS,     /* then as many again as a grace period, and then the run is ended */
    LIMIT_DECISIONS, /* in one run */
    LIMIT_TASKS,     /* alive at once */
    LIMIT_HEAP_BYTES,
    LIMIT_STACK_BYTES, /* of each task */
    LIMIT_BUFFERED_ITEMS,
    LIMIT_MESSAGE_BYTES,
    LIMIT_TICK_MS,  /* processor time that one tick may take */
    LIMIT_STALL_MS, /* virtual time that may pass, in all, while threads are ready */
    LIMIT_COUNT
};

struct limits {
    uint64_t of[LIMIT_COUNT];
};

/* A setting is raised with `--limit NAME=VALUE`, or under `limits:` in a profile or a script. */
static const struct limit_setting {
    const char *name;
    uint64_t standard, least, most;
} limit_settings[LIMIT_COUNT] = {
    {"ticks", 1000000, 1, UINT64_C(1) << 32},
    {"decisions", UINT64_C(1) << 26, 1, UINT64_C(1) << 33},
    {"tasks", 30000, 1, 1000000},
    {"heap_bytes", UINT64_C(4) << 30, 1 << 16, UINT64_C(1) << 40},
    {"stack_bytes", 8 << 20, 1 << 16, 1 << 30},
    {"buffered_items", 10000000, 1, UINT32_MAX},
    {"message_bytes", 64 << 20, 1, UINT32_MAX},
    {"tick_ms", 3000, 10, 86400000},
    {"stall_ms", 120000, 1, INT64_MAX / 1000000},
};

static inline struct limits limits_standard(void)
{
    struct limits limits;
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        limits.of[limit] = limit_settings[limit].standard;
    }
    return limits;
}
