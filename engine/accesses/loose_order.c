#include "engine/accesses/loose_order.h"

#include "engine/accesses/shared_sites.h"
#include "engine/core/step.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/record.h"

enum {
    KEY = 1 /* those of sites are hashes */
};

static bool has_had_step;

void loose_order_note_step(void)
{
    has_had_step = true;
    if (shared_sites_has(KEY)) {
        /* As a seq_cst fence does. */
        step_touch(&GATE->sight, 1, true);
    }
}

void loose_order_note_glimpse(void)
{
    has_had_step = true;
    running_step.footprint.is_everything |= shared_sites_has(KEY);
}

bool loose_order_is_in_doubt(void)
{
    return has_had_step && running_step.follower != NULL && !shared_sites_has(KEY);
}

void loose_order_note_effect(void)
{
    shared_sites_nominate((struct nomination){.sites = {KEY}});
}
