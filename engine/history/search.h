/* The search for an order in which a puzzle's operations obey their model. */
#pragma once

#include "engine/history/machine.h"
#include "engine/protocol/words.h"

/* VERDICT_PASS if there is one, VERDICT_FAIL if there is none, and VERDICT_INCONCLUSIVE once the
 * puzzle is too hard. Adds to its steps, and may change its entries. */
enum verdict search_order(struct puzzle *puzzle);
