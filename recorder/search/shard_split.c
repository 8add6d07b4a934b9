#include "recorder/search/shard_split.h"

#include "recorder/search/worker_pool.h"

enum {
    /* Subtrees differ in size, which many to a shard evens out. */
    PARTS_PER_SHARD = 64,
    PARTS_MAX = 4 * SHARDS_MAX,
};

static void listen(void *context, const struct record *record)
{
    if (record->type == RECORD_WHEEL) {
        array_push((wheel_array *)context, record->wheel);
    }
}

/* Runs a unit that is a single path, to learn the wheels beyond its end. One that has none, or
 * whose run loses the process or hangs, is marked done. */
static bool look_deeper(const struct sweep *sweep, struct unit *unit, struct error *error)
{
    struct scenario scenario;
    wheel_array wheels = {0};
    struct request request = crew_request(sweep, unit->turn, &scenario);
    request.job.slice = 1;
    request.wheels = &unit->wheels;
    request.listen = listen;
    request.context = &wheels;
    struct ending ending;
    struct worker *worker = &sweep->search->trial->session->searcher;
    bool ran = worker_run(worker, &request, &ending, error);
    /* A kill from outside must not give this shard another division than the rest. */
    if (ran && ending.died) {
        wheels.count = 0;
        ran = worker_run(worker, &request, &ending, error);
    }
    if (!ran || ending.died || ending.hung || wheels.count == 0) {
        unit->state = UNIT_DONE;
        array_free(&wheels);
        return ran;
    }
    /* They stand at the second run. */
    array_last(&wheels).pick = 0;
    array_free(&unit->wheels);
    unit->wheels = wheels;
    return true;
}

static bool cut_up(const struct sweep *sweep, struct unit *first, struct error *error)
{
    const struct unit *end = first->next;
    const uint64_t wanted = smaller(PARTS_PER_SHARD * sweep->search->shard.count, PARTS_MAX);
    for (uint64_t count = 1, before = 0; count > before && count < wanted;) {
        before = count;
        for (struct unit *unit = first, *next = NULL; unit != end; unit = next) {
            next = unit->next;
            if (unit->state == UNIT_DONE || cancel_is_requested(sweep->cancel)) {
                continue;
            }
            if (!unit_halve(unit)) {
                if (!look_deeper(sweep, unit, error)) {
                    return false;
                }
                unit_halve(unit);
            }
            count += unit->next != next;
        }
    }
    return true;
}

bool division_make(const struct sweep *sweep, struct unit **link, struct error *error)
{
    const struct unit *end = (*link)->next;
    const struct turn *turn = (*link)->turn;
    if (!cut_up(sweep, *link, error)) {
        return false;
    }
    const size_t count = sweep->search->shard.count;
    /* Each hand begins one shard further on, or a shard might get one option of every decision. */
    for (size_t at = 0; *link != end; at++) {
        struct unit *unit = *link;
        if (search_owns(sweep->search, turn->leaf + at + at / count)) {
            unit->state = UNIT_WAITING;
            unit->grain_depth = unit->wheels.count;
            link = &unit->next;
        } else {
            unit_remove(link);
        }
    }
    return true;
}
