/* What a search of threads does not see, in a program that has hooks and in one that has none. The
 * worker tallies each as a caveat, and the supervisor rewords it once breakpoints have been tried.
 */
#pragma once

enum blind_spot {
    BLIND_SPOT_WITH_HOOKS,
    BLIND_SPOT_WITHOUT_HOOKS,
    BLIND_SPOT_COUNT
};

static const struct {
    const char *unobserved, *sampled;
} blind_spots[BLIND_SPOT_COUNT] = {
    {"unhooked code unobserved", "unhooked code only sampled"},
    {"memory accesses unobserved", "memory accesses only sampled"},
};
