/* Several bundles as one result. */
#pragma once

#include "formats/results/results.h"

/* Adds a bundle's report, and leaves it empty. A test of one program and script that is in several
 * bundles becomes one, and so does a leaf: runs and tallies add up, every failure is kept, and the
 * worst verdict stands. */
void merge_report(struct results *results, struct report *report);
/* The same, into a report of that program. */
void merge_into(struct report *into, struct report *report);
/* Adds a copy to the report's reasons for being inconclusive. */
void merge_doubt(struct report *report, const char *doubt);
