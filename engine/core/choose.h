/* The program's own choices, and the leaf that fixes the named ones. */
#pragma once

#include "engine/include/backtick.h"

/* Reads the leaf of a new search. */
void choose_load_leaf(void);
/* Halts the run unless the predicate accepts the leaf. Does nothing in a discovery run. */
void choose_filter(bt_site site, const char *name, bool (*accepts)(const bt_choices *));
/* Calls the test's setup, in which a halt is an error. */
void choose_set_up(void (*setup)(void));
