#include "engine/accesses/race.h"

#include "engine/accesses/loose_order.h"

#include "engine/accesses/race_report.h"
#include "engine/accesses/shadow.h"
#include "engine/accesses/shared_sites.h"
#include "engine/base/array.h"
#include "engine/base/invariant.h"
#include "engine/core/happens_before.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/task.h"
#include "engine/kernel/thread.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/protocol/gate_accesses.h"
#include "engine/protocol/record.h"

#include <sys/param.h>

/* A thread that is stopped before an access. */
struct standing_access {
    struct actor *actor;
    struct operation operation;
    uint64_t start; /* space_key */
    uint64_t site_key;
};

struct range {
    uint64_t start, end;
};

static struct {
    ARRAY(struct standing_access) standing;
    size_t standing_plain;
    ARRAY(struct range) benign; /* by space_key */
    struct operation checked;

} races;

static bool is_benign(const void *address)
{
    const uint64_t key = space_key(seat_current->space, address);
    ARRAY_EACH (range, &races.benign) {
        if (key >= range->start && key < range->end) {
            return true;
        }
    }
    return false;
}

static bool ignores_races(const struct actor *actor)
{
    return task_of(actor)->thread->ignoring_depth > 0;
}

static void compare(const struct standing_access *other, const struct standing_access *own)
{
    const enum operation_kind kinds[] = {other->operation.kind, own->operation.kind};
    const uint64_t start = MAX(other->start, own->start);
    if (start >= MIN(other->start + other->operation.size, own->start + own->operation.size) ||
        !(operation_writes(kinds[0]) || operation_writes(kinds[1])) ||
        !(operation_is_plain(kinds[0]) || operation_is_plain(kinds[1]))) {
        return;
    }
    const void *address = (const char *)own->operation.object + (start - own->start);
    /* One that a crash has ended is still listed. Nodes are separate machines, and share globals
     * only for the sake of the test. */
    if (other->actor->state == ACTOR_READY &&
        other->actor->next.object == other->operation.object &&
        other->actor->node == own->actor->node && !ignores_races(other->actor) &&
        !ignores_races(own->actor) && !is_benign(address)) {
        race_report_witness(other->actor, other->site_key, own->operation, own->site_key, address);
    }
}

void race_stand_before(struct operation operation, uint64_t site_key)
{
    const struct standing_access own = {scheduler_current(), operation,
                                        space_key(seat_current->space, operation.object), site_key};
    const bool is_plain = operation_is_plain(operation.kind);
    race_report_note_access(operation, site_key);
    if (is_plain || races.standing_plain > 0) {
        ARRAY_EACH (other, &races.standing) {
            compare(other, &own);
        }
    }
    array_push(&races.standing, own);
    races.standing_plain += is_plain;
    task_current()->thread->standing_place = races.standing.count;
}

void race_stand_down(void)
{
    struct thread *thread = task_current()->thread;
    struct standing_access *own = &races.standing.items[thread->standing_place - 1];
    INVARIANT(own->actor == scheduler_current());
    races.standing_plain -= operation_is_plain(own->operation.kind);
    *own = races.standing.items[--races.standing.count];
    task_of(own->actor)->thread->standing_place = thread->standing_place;
}

/* libc gives a new thread the stack and the thread-local variables of one that has ended, and
 * synchronises that out of sight. */
static bool was_to_an_earlier_stack(const struct past_access *earlier, const void *address)
{
    const struct seat *seat = seat_current;
    const bool is_own =
        (const char *)address >= seat->stack_bottom &&
        (const char *)address < MAX(seat->stack_top, (char *)seat->thread_pointer) &&
        seat != seat_home;
    const bt_task *owner = is_own ? task_current() : task_with_stack_at(address);
    return owner != NULL && owner->actor.timeline != NULL &&
           owner->actor.timeline->first_stamp > earlier->epoch.stamp &&
           owner->actor.timeline->now.slot != earlier->epoch.slot;
}

static uint64_t key_to_share(const struct past_access *access)
{
    return access->is_atomic || access->site == 0 || shared_sites_has(access->site) ? 0
                                                                                    : access->site;
}

/* Takes what key_to_share gave. */
static bool was_point(uint64_t key)
{
    return key == 0 || shared_sites_was_named(key);
}

static void note_conflict(const struct past_access *earlier, const struct past_access *later,
                          const void *address)
{
    const struct nomination nomination = {{key_to_share(earlier), key_to_share(later)},
                                          earlier->epoch.slot,
                                          earlier->epoch.stamp,
                                          earlier->writes,
                                          space_key(seat_current->space, address),
                                          run.ticks};
    const bool is_new = nomination.sites[0] != 0 || nomination.sites[1] != 0;
    const bool is_weakly_ordered = !earlier->is_ignored && !later->is_ignored &&
                                   timeline_current()->weak_read_stamp >= earlier->epoch.stamp;
    const bool is_proven =
        is_weakly_ordered && !timeline_may_know(timeline_current(), earlier->epoch);
    if (is_weakly_ordered && !is_proven && loose_order_is_in_doubt()) {
        loose_order_note_effect();
    }
    if ((!is_new && !is_proven) ||
        (run.phase == PHASE_TASK && was_to_an_earlier_stack(earlier, address))) {
        return;
    }
    if (is_new) {
        shared_sites_nominate(nomination);
    }
    if (is_proven && was_point(nomination.sites[0]) && was_point(nomination.sites[1]) &&
        !is_benign(address)) {
        race_report_weak_order(earlier, races.checked, later->site, address);
    }
}

void race_check(struct operation operation, uint64_t site_key, bool may_skip)
{
    const struct thread *thread = thread_current();
    const struct past_access access = {site_key,
                                       timeline_current()->now,
                                       .writes = operation_writes(operation.kind),
                                       .is_atomic = operation_is_atomic(operation.kind),
                                       .is_in_handler = thread->handler_depth > 0,
                                       .is_ignored = thread->ignoring_depth > 0};
    races.checked = operation;
    shadow_add(operation, &access, may_skip, note_conflict);
}

void race_note_bystander(struct operation operation)
{
    const bool is_property = run.phase == PHASE_PROPERTY;
    const struct past_access access = {.epoch = is_property ? (struct epoch){SLOT_OF_PROPERTIES, 0}
                                                            : timeline_current()->now,
                                       .writes = operation_writes(operation.kind),
                                       .is_ignored = true};
    shadow_add(operation, &access, !is_property && operation.kind != OPERATION_FREE, note_conflict);
}

void gate_annotate(enum annotation annotation, const volatile void *address, size_t size)
{
    const uint64_t key = space_key(seat_current->space, (const void *)address);
    if (run.phase < PHASE_ATOMIC && !run.is_booting) {
        return;
    }
    switch (annotation) {
    case ANNOTATION_ACQUIRE:
        happens_before_acquire_at((const void *)address);
        /* ThreadSanitizer knows no fences, so code puts this in place of one after an atomic. */
        happens_before_fence(true, false, false);
        break;
    case ANNOTATION_RELEASE:
        happens_before_release_at((const void *)address);
        break;
    case ANNOTATION_BENIGN_RACE:
        array_push(&races.benign, (struct range){key, key + size});
        break;
    case ANNOTATION_BEGIN_IGNORING:
        thread_current()->ignoring_depth++;
        break;
    case ANNOTATION_END_IGNORING:
        thread_current()->ignoring_depth -= thread_current()->ignoring_depth > 0;
        access_allowance_withdraw();
        break;
    }
}
