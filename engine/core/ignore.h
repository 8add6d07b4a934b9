/* The failures that the user has asked not to be told of. */
#pragma once

#include "engine/core/site.h"
#include "engine/protocol/words.h"

/* Reads the rules of a new job. */
void ignore_load(void);

/* Names a variable or a property that the coming failure is about, for a glob to match. */
void ignore_note_subject(const char *name);
void ignore_note_variable(const void *address);

/* The first rule that matches a failure at `site`, or NULL. A match is counted for the report.
 * Either way, the subjects are forgotten. */
const char *ignore_find(enum failure_kind failure, bt_site site);
