/* The two decisions of weak memory, which the running thread makes at run.site. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct history;

/* The age of the store that a load reads. */
size_t atomic_choose_store(struct history *history, int order);

/* Whether a weak compare-exchange fails although its values are equal. */
bool atomic_choose_failure(struct history *history);
