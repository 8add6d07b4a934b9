/* Faults that a user has put into a run, which its test does not offer. The job lists them, each
 * for one occurrence of a point. There it adds a decision, `skip FAULT` or `inject FAULT`, and only
 * a pin or a prefix ever takes the second. So an injection is a departure like any other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct name;

/* Reads those of a new search. */
void injections_load(void);
extern bool injections_exist;

/* Decides on the point's faults from `*position` on, which starts at 0. Returns the next that is to
 * happen, or NULL. */
const char *injection_next(struct name *name, uint64_t occurrence, size_t *position);

/* Whether any is at an occurrence of passed.h. */
bool injections_were_passed(void);
