/* The program's own draws and faults. */
#include "engine/core/decide.h"
#include "engine/core/run.h"
#include "engine/models/faults/binary_fault.h"

uint64_t bt_random_at(bt_site site, const char *label, uint64_t bound)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(label);
    if (bound == 0) {
        run_error("bt_random needs a bound above zero");
    }
    return decide_draw(name_on(run.node, label), site, bound);
}

uint64_t bt_derive_seed_at(bt_site site, const char *label)
{
    RUN_ENTER(site, PHASE_PROPERTY);
    RUN_NEED(label);
    /* The complement keeps it apart from the stream that bt_random has for the same label. */
    return decide_stream_seed(~name_key(label));
}

bool bt_fault_at(bt_site site, const char *label)
{
    if (run.phase == PHASE_OUTSIDE) {
        return false;
    }
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(label);
    struct name *name = name_on(run.node, label);
    const struct binary_fault fault = {
        OPTION_SUCCEED,
        {OPTION_FAIL, ""},
        RATE_FAULT,
        .swarm = {"bt_fault", .one_in_min = 2, .one_in_max = 128, .quiet_percent = 12},
        .swarm_key = name->key};
    return binary_fault_strikes(&fault, name, ++name->decisions, site);
}
