/* Finds bundles and merges them. */
#pragma once

#include "formats/results/results.h"

/* Each of `folders` is a bundle or holds some, at any depth; one that holds none is an error. No
 * symbolic link below them is followed, and a bundle that is reached twice counts once. One that
 * `run` began and never finished makes the results inconclusive. */
bool collect_bundles(const char *const *folders, size_t count, struct results *results,
                     struct error *error);
