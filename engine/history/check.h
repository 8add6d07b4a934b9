/* Whether a history is linearizable: whether each operation can be given one moment between its
 * start and its end, such that in that order they obey the model. One that failed has none. One
 * whose outcome is unknown may have any moment after its start, or none. Keys are checked apart. */
#pragma once

#include "engine/history/history.h"
#include "engine/protocol/words.h"

enum {
    HISTORY_STEPS_STANDARD = 200000000,
    HISTORY_CHECK_BYTES_MAX = 512 << 20,
};

typedef ARRAY(const struct history_op *) history_op_array;

/* It points into the history. */
struct history_finding {
    enum verdict verdict; /* pass, fail or inconclusive */
    size_t key_count;
    uint64_t steps;
    /* Unless it passed: */
    history_text key;
    size_t key_op_count;
    bool is_out_of_memory; /* and not of steps, if it is inconclusive */
    /* Of a failure, in the order in which they began. These have no order, whichever of the key's
     * other operations took effect. */
    history_op_array cut;
};

/* The cut of a failure may take as many steps again. */
struct history_finding history_check(const struct history *history, uint64_t steps_max);
void history_finding_free(struct history_finding *finding);
