/* Keeps the races that a run has shown. A race does not end its run: it is the verdict if nothing
 * else goes wrong, and is otherwise listed with the failure. */
#pragma once

#include "engine/protocol/operation.h"

#include <stdbool.h>
#include <stdint.h>

struct actor;
struct past_access;
struct text;

/* `list` appends the locks that the running thread holds. */
void race_report_list_locks_with(void (*list)(struct text *out));

/* The running thread has come to a point before this access, at run.site. A recording keeps its
 * stack and its locks, in case it turns out to race. */
void race_report_note_access(struct operation operation, uint64_t site_key);

/* Each is for an access that the running thread is about to make, at run.site. `address` is the
 * first byte that both touch. */
void race_report_witness(const struct actor *other, uint64_t other_key, struct operation operation,
                         uint64_t site_key, const void *address);
void race_report_weak_order(const struct past_access *earlier, struct operation operation,
                            uint64_t site_key, const void *address);

/* Whether the run has shown a race, even one that is ignored. */
bool race_report_has_any(void);
