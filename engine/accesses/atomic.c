/* Atomic operations. */
#include "engine/accesses/access.h"
#include "engine/core/happens_before.h"
#include "engine/core/run.h"
#include "engine/core/tally.h"
#include "engine/kernel/preempt.h"
#include "engine/protocol/gate_atomics.h"
#include "engine/protocol/operation.h"
#include "engine/protocol/record.h"

static bool acquires(int order)
{
    return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
}

static bool releases(int order)
{
    return order >= __ATOMIC_RELEASE;
}

void gate_atomic(bt_site site, enum operation_kind kind, const volatile void *address, size_t size,
                 int order)
{
    const struct operation operation = {kind, (const void *)address, size};
    /* The bits above are hints to the processor. */
    order &= 0xffff;
    run.site = site;
    if (order != __ATOMIC_SEQ_CST && preempt_sees_accesses()) {
        tally_add(TALLY_CAVEAT, "weak memory orders taken as seq_cst");
    }
    if (kind == OPERATION_FENCE) {
        happens_before_fence_unseen();
    } else if (access_begin_atomic(operation)) {
        if (kind != OPERATION_STORE && acquires(order)) {
            happens_before_acquire_at(operation.object);
        } else if (kind != OPERATION_STORE) {
            timeline_current()->weak_read_stamp = happens_before_latest_stamp();
        }
        access_end_atomic(operation);
        if (kind != OPERATION_LOAD && releases(order)) {
            happens_before_release_at(operation.object);
        }
    }
}
