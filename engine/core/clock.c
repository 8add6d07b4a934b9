#include "engine/core/clock.h"

#include "engine/base/array.h"
#include "engine/core/story.h"

/* Heaps are not stable, so the order of setting is part of the key. */
struct entry {
    bt_time deadline;
    uint64_t sequence;
    struct alarm *alarm;
};

static ARRAY(struct entry) heap;
static uint64_t alarms_set;

static bool rings_before(const struct entry *left, const struct entry *right)
{
    return left->deadline != right->deadline ? left->deadline < right->deadline
                                             : left->sequence < right->sequence;
}

static void put(size_t at, struct entry entry)
{
    heap.items[at] = entry;
    entry.alarm->place = at + 1;
}

/* Fills the hole at `at`, wherever the entry then belongs. */
static void settle(size_t at, struct entry entry)
{
    while (at > 0 && rings_before(&entry, &heap.items[(at - 1) / 2])) {
        put(at, heap.items[(at - 1) / 2]);
        at = (at - 1) / 2;
    }
    for (size_t child = 2 * at + 1; child < heap.count; child = 2 * at + 1) {
        child += child + 1 < heap.count && rings_before(&heap.items[child + 1], &heap.items[child]);
        if (!rings_before(&heap.items[child], &entry)) {
            break;
        }
        put(at, heap.items[child]);
        at = child;
    }
    put(at, entry);
}

void clock_set(struct alarm *alarm, bt_time deadline, void (*ring)(struct alarm *))
{
    alarm->ring = ring;
    alarm->cause = run_tick();
    if (deadline <= run.now) {
        ring(alarm);
    } else if (deadline != BT_FOREVER) {
        array_reserve(&heap, heap.count + 1);
        heap.count++;
        settle(heap.count - 1, (struct entry){deadline, alarms_set++, alarm});
    }
}

void clock_cancel(struct alarm *alarm)
{
    if (alarm->place != 0) {
        const size_t hole = alarm->place - 1;
        alarm->place = 0;
        if (hole < --heap.count) {
            settle(hole, heap.items[heap.count]);
        }
    }
}

bool clock_has_alarms(void)
{
    return heap.count > 0;
}

void clock_advance(void)
{
    const bt_time deadline = heap.items[0].deadline;
    if (story_is_on()) {
        job_write(
            &(struct record){.type = RECORD_CLOCK, .clock = {(uint64_t)(deadline - run.now)}});
    }
    run.now = deadline;
    run_note((uint64_t)deadline);
    while (heap.count > 0 && heap.items[0].deadline == deadline) {
        struct alarm *alarm = heap.items[0].alarm;
        clock_cancel(alarm);
        alarm->ring(alarm);
    }
}

bt_time bt_now_at(bt_site site)
{
    RUN_ENTER(site, PHASE_ASIDE);
    return run.now;
}

uint64_t bt_stamp_at(bt_site site)
{
    static uint64_t stamps;
    RUN_ENTER(site, PHASE_PROPERTY);
    return ++stamps;
}
