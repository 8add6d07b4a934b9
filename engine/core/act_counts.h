/* Counts plain accesses by their names as acts (acts.h), without spelling them. They may be many
 * millions, and nearly all are in loops, so what a site last touched is remembered. */
#pragma once

#include "engine/core/acts.h"
#include "engine/protocol/act.h"

struct name;

/* Begins a search. Unless it is to count all, it counts only what is then wanted. */
void act_counts_load(bool counts_all);
void act_counts_want(const struct act_parts *parts);

struct access_counts {
    uint64_t of[ACT_NAME_COUNT]; /* as in struct act_identity; 0 if it is not counted */
    bool is_news;                /* this thread has not come to this site before */
};

/* For an access at run.site. */
struct access_counts act_counts_add(const struct name *thread, enum act_verb verb,
                                    const void *address);
