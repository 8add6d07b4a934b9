/* Tells a slip in the name of an act from an act that the program no longer has. A correct fix
 * often takes an act away, so only a near miss of a word counts as a slip. */
#pragma once

#include "formats/results/report.h"

struct act_slip {
    const char *nearest; /* of the acts that were seen, or NULL if this one was, or none is near */
    /* Its variable or function is in none of them, and is a letter or two from the nearest's. */
    bool is_misspelt;
};

/* `seen` has the names that runs have used, of acts and of other things. */
struct act_slip act_slip_find(const char *name, const struct tallies *seen);
