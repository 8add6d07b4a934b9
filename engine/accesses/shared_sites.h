/* The sites at which a plain access is a scheduling point.
 *
 * The order of accesses that happen one before the other cannot differ, so only a site that the
 * clocks have found in an unordered conflict need be a point. By the time that a run finds one it
 * has passed the first access. The set is therefore an input to the run, and the supervisor grows
 * it between runs from the *nominations* that they make. */
#pragma once

#include "engine/include/backtick.h"
#include "engine/protocol/record.h"

#include <stdbool.h>
#include <stdint.h>

/* Reads the sites of a new leaf. */
void shared_sites_load(void);

/* For a code address of the running guest. It is never 0. Where there are symbols it outlasts a
 * change in another function, and a rebuild with a sanitizer or with gcov. */
uint64_t shared_sites_key(bt_site site);

/* A site of the running guest's that has this key, or SITE_NONE. */
bt_site shared_sites_find(uint64_t key);

bool shared_sites_are_all(void);
bool shared_sites_has(uint64_t key);

/* A site at which the job has named an access (core/acts.h) was a point there, shared or not. */
void shared_sites_note_named(uint64_t key);
bool shared_sites_was_named(uint64_t key);

/* Tells the supervisor, unless the run has nominated both sites before. */
void shared_sites_nominate(struct nomination nomination);

/* Whether the last run has told it of any. */
bool shared_sites_grew(void);
