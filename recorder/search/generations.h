/* Grows each leaf's set of shared sites (engine/accesses/shared_sites.h) as it is searched.
 *
 * A *generation* is a parallel search with one set. It ends with the first run, in order, that
 * nominates a site, so its length does not depend on the workers. Each nominated pair then gets a
 * few runs that seek its witness. After that a fuzz goes on from its next run, and an exhaustive
 * search begins again, since its tree has changed. */
#pragma once

#include "formats/support/error.h"
#include "recorder/search/parallel_search.h"

#include <stdbool.h>

/* As chunk_merger_run. Each leaf search ends with the runs of all its generations. */
bool generations_run(struct parallel_search *parallel, struct error *error);
