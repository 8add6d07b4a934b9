/* Which stops (stops.h) get a breakpoint in this run: a sample, and those that pins name.
 *
 * Both are written down as decisions, so that the picks alone repeat a run. But they are implied,
 * and no script has them. A pin on a stop places its own breakpoint, and a breakpoint at which no
 * thread is preempted leaves no mark on a run. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct space;

/* The name of a stop's point is the thread's, ACT_STOP_WORDS, the stop's ordinal from 1, these
 * words, and the function's name. Scripts store it, so it may never be reworded. */
#define PLACEMENT_FUNCTION_WORDS " of "

enum {
    /* No thread is preempted at a later pass over one stop. */
    PLACEMENT_PASSES_MAX = (1 << 13) - 1
};

/* Makes the run's decisions, as its first thread is created. Returns whether any stop may be
 * chosen.
 */
bool placement_decide(const struct space *space);

/* Whether a fuzz run with this search seed has a sample whatever the program, at the usual rate. */
bool placement_favours(uint64_t search_seed);

/* Whether the sample has any stops in this page of a module that has this many pages of code; and
 * if so, whether it has the one at this address. Addresses are the module's own. */
bool placement_samples_page(uint64_t page, size_t page_count);
bool placement_samples_stop(uint64_t address, bool is_hooked, size_t page_count);
/* How often a stop of the sample may be passed before its breakpoint is taken out. */
uint64_t placement_sampled_passes(void);

/* Functions go by their stops_key_of. The second counts the pins on one stop, and the third says
 * whether one is for this pass of a thread. Each may also say yes by mistake, though seldom. */
bool placement_has_pins(void);
bool placement_pins_function(uint32_t function_key);
size_t placement_count_pins(uint32_t function_key, size_t ordinal);
bool placement_pins_pass(uint32_t function_key, size_t ordinal, uint64_t thread_key, uint64_t pass);
