#include "engine/models/faults/timetable.h"

#include "engine/base/hash.h"
#include "engine/core/clock.h"
#include "engine/core/run.h"
#include "engine/search/swarm.h"

#define ENDLESS_WINDOW BT_SECONDS(60)

enum {
    /* A scale of time is the window, halved fewer times than this. */
    TIME_SCALES = 8,
    /* One of ticks is from 16 to 8,192. */
    TICKS_LEAST = 16,
    TICK_SCALES = 10,
    /* Up to 32 ticks: about one request, with its replication. */
    LAG_SCALES = 6,
    /* A tick is unusual if its actor has had none for this many. */
    SILENCE_TICKS = 256,
};

/* A length, or a moment that has come once the run has passed both. */
struct span {
    bt_time time;
    uint64_t ticks;
};

/* What a fault waits for once it is due. Without a cue and a lag, it would nearly always follow a
 * timer, since those are the first ticks after a quiet time. */
enum cue {
    CUE_NONE,
    CUE_CLIENT,
    CUE_UNUSUAL,
    CUE_COUNT
};

struct repair {
    bool is_planned;
    struct span due;
};

static struct {
    unsigned kinds;
    bt_time window;
    uint64_t draws;
    uint64_t weights[FAULT_COUNT];
    struct span pace; /* the longest wait between two faults */
    /* The next fault. */
    struct span due;
    enum cue cue;
    uint64_t lag; /* in ticks after its cue */
    /* The last of this kind is kept for when the clients have ended, since nothing then has time to
     * be synced or copied. */
    enum fault finale;
    struct repair heal, restart;
    struct span file_endings_from, file_errors_from;
    const struct host *latest_server; /* to have had a tick */
} timetable;

static uint64_t draw_below(uint64_t bound)
{
    return hash_below(swarm_bits("timetable", ++timetable.draws), bound);
}

static struct span draw_scale(void)
{
    return draw_below(2) == 0
               ? (struct span){.time = timetable.window >> draw_below(TIME_SCALES)}
               : (struct span){.ticks = (uint64_t)TICKS_LEAST << draw_below(TICK_SCALES)};
}

static struct span draw_moment(struct span scale)
{
    const bt_time time = clock_after((bt_time)draw_below((uint64_t)scale.time + 1));
    return (struct span){time, run.ticks + draw_below(scale.ticks + 1)};
}

static const struct span at_once = {0}, never = {.time = BT_FOREVER};

static bool has_come(struct span moment)
{
    return run.now >= moment.time && run.ticks >= moment.ticks;
}

static void plan_fault(bool is_in_burst)
{
    timetable.due = is_in_burst ? at_once : draw_moment(timetable.pace);
    timetable.cue = is_in_burst ? CUE_NONE : (enum cue)draw_below(CUE_COUNT);
    timetable.lag = draw_below(UINT64_C(1) << draw_below(LAG_SCALES));
}

void timetable_begin(unsigned kinds, bt_time window)
{
    timetable.kinds = kinds;
    timetable.window = window > 0 ? window : ENDLESS_WINDOW;
    for (enum fault fault = FAULT_NONE; fault < FAULT_COUNT; fault++) {
        const bool is_timed =
            (kinds & 1U << fault) != 0 && fault != FAULT_HEAL && fault != FAULT_RESTART;
        timetable.weights[fault] = is_timed ? UINT64_C(1) << 2 * draw_below(4) : 0;
    }
    timetable.pace = draw_scale();
    plan_fault(false);
    const enum fault ending = draw_below(2) == 0 ? FAULT_CRASH : FAULT_KILL;
    const enum fault offered = (kinds & 1U << ending) != 0 ? ending
                               : ending == FAULT_KILL      ? FAULT_CRASH
                                                           : FAULT_KILL;
    timetable.finale = (kinds & 1U << offered) != 0 && draw_below(6) == 0 ? offered : FAULT_NONE;
    timetable.heal.is_planned = timetable.restart.is_planned = false;
    /* A busy disk would otherwise take every crash that is on offer. */
    const bool ends_in_calls = timetable.finale == FAULT_NONE && draw_below(3) == 0;
    timetable.file_endings_from = ends_in_calls ? draw_moment(draw_scale()) : never;
    timetable.file_errors_from = draw_moment(draw_scale());
}

bool timetable_holds_back(bool are_endings)
{
    return !has_come(are_endings ? timetable.file_endings_from : timetable.file_errors_from);
}

/* It is planned when the damage is first seen, which a pin or a file call may have done. */
static bool is_repair_due(struct repair *repair, const struct menu *menu, enum fault fault)
{
    if (menu->counts[fault] == 0 || (timetable.kinds & 1U << fault) == 0) {
        repair->is_planned = false;
        return false;
    }
    if (!repair->is_planned) {
        /* Clients often wait for a node that is down, so that only makes the run long. */
        const bool is_extreme = draw_below(4) == 0;
        repair->due = !is_extreme           ? draw_moment(draw_scale())
                      : fault == FAULT_HEAL ? never
                                            : at_once;
    }
    repair->is_planned = !has_come(repair->due);
    return !repair->is_planned;
}

static bool is_client(const struct host *host)
{
    return host != NULL && host->is_spared;
}

static bool have_clients_ended(void)
{
    if (run.node->host == NULL || !run.node->host->is_retired) {
        return false;
    }
    ARRAY_EACH (host, &hosts_in_use) {
        if (is_client(*host)) {
            return false;
        }
    }
    return true;
}

static bool is_fault_due(struct name *point)
{
    const bool is_unusual = point->last_tick == 0 || run.ticks - point->last_tick > SILENCE_TICKS;
    point->last_tick = run.ticks;
    if (!has_come(timetable.due)) {
        return false;
    }
    if (timetable.cue == CUE_CLIENT ? is_client(run.node->host) : is_unusual) {
        timetable.cue = CUE_NONE;
    }
    return timetable.cue == CUE_NONE && timetable.lag-- == 0;
}

/* FAULT_NONE if none is possible. */
static enum fault draw_kind(const struct menu *menu)
{
    enum fault chosen = FAULT_NONE;
    uint64_t total = 0;
    for (enum fault fault = FAULT_NONE; fault < FAULT_COUNT; fault++) {
        const bool is_kept = fault == timetable.finale && (menu->last_ones & 1U << fault) != 0;
        const uint64_t weight = menu->counts[fault] > 0 && !is_kept ? timetable.weights[fault] : 0;
        total += weight;
        chosen = weight > 0 && draw_below(total) < weight ? fault : chosen;
    }
    return chosen;
}

/* Half hit the server that has just acted. A client alone is seldom worth a fault, so it must be
 * drawn twice running. */
static uint64_t aim(const struct menu *menu, enum fault fault)
{
    uint64_t target = draw_below(menu->counts[fault]);
    if (is_client(menu_host(fault, target))) {
        target = draw_below(menu->counts[fault]);
    }
    if (timetable.latest_server != NULL && draw_below(2) == 0) {
        menu_find_host(fault, timetable.latest_server, &target);
    }
    return menu_join(menu, fault, target);
}

uint64_t timetable_pick(const struct point *point)
{
    const struct menu *menu = point->context;
    if (run.node != node_of_test && !is_client(run.node->host)) {
        timetable.latest_server = run.node->host;
    }
    if (timetable.finale != FAULT_NONE && menu->counts[timetable.finale] > 0 &&
        have_clients_ended()) {
        return aim(menu, timetable.finale);
    }
    if (is_repair_due(&timetable.restart, menu, FAULT_RESTART)) {
        return menu_join(menu, FAULT_RESTART, draw_below(menu->counts[FAULT_RESTART]));
    }
    if (is_repair_due(&timetable.heal, menu, FAULT_HEAL)) {
        return menu_join(menu, FAULT_HEAL, 0);
    }
    if (!is_fault_due(point->name)) {
        return 0;
    }
    plan_fault(draw_below(4) == 0);
    const enum fault fault = draw_kind(menu);
    if (fault == FAULT_NONE) {
        return 0;
    }
    /* The network's latest fault has its full time. */
    timetable.heal.is_planned &= fault_kinds[fault].targets != TARGETS_IN_USE;
    return aim(menu, fault);
}
