/* While an offer stands, each tick is followed by a `fault` decision at the point "after ACTOR",
 * with the actor's own occurrence. So "crash n1 right after its third append lands" has a name that
 * does not depend on what else ran. */
#include "engine/models/faults/faults.h"

#include "engine/base/hash.h"
#include "engine/base/list.h"
#include "engine/base/text.h"
#include "engine/core/clock.h"
#include "engine/core/decide.h"
#include "engine/core/idle.h"
#include "engine/core/job.h"
#include "engine/core/name.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/scratch.h"
#include "engine/core/site.h"
#include "engine/core/step.h"
#include "engine/core/tally.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/core/watch.h"
#include "engine/models/faults/binary_fault.h"
#include "engine/models/network/host.h"
#include "engine/models/network/link.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/option.h"
#include "engine/protocol/record.h"
#include "engine/protocol/words.h"
#include "engine/search/rare_event_faults.h"
#include "engine/search/swarm.h"

#include <sys/param.h>

enum fault {
    FAULT_NONE,
    FAULT_CRASH,
    FAULT_RESTART,
    FAULT_ISOLATE,
    FAULT_HEAL,
    FAULT_STALL_ACTOR,
    FAULT_STALL_NODE,
    FAULT_KILL,
    FAULT_COUNT
};

struct stall {
    struct alarm alarm;
    struct actor *actor;
    struct name *name;
};

static RARELY_WRITTEN struct {
    bt_fault_offer left;
    bt_site site;
    bool is_open;
    bool was_possible[OFFER_COUNT]; /* in this run */
    uint64_t option_counts[FAULT_COUNT];
    /* How a sampling search behaves in this run. */
    uint64_t rates[FAULT_COUNT], total_rate; /* a tick, out of 2^64 */
    bt_time warm_up_until;
    bool aims_at_rare_events;
    struct alarm deadline;
    struct actor healer;
} faults;

static const struct {
    const char *field;
    enum rate rate;
} offers[OFFER_COUNT] = {[OFFER_CRASHES] = {".crashes", RATE_CRASH},
                         [OFFER_KILLS] = {".kills", RATE_KILL},
                         [OFFER_PARTITIONS] = {".partitions", RATE_PARTITION},
                         [OFFER_DISK_ERRORS] = {".disk_errors", RATE_DISK_ERROR},
                         [OFFER_STALLS] = {".stall_max", RATE_STALL}};

/* Returns `is_possible`, having noted that this part of the offer was not made in vain. */
static bool note_possible(enum offer offer, bool is_possible)
{
    if (is_possible && !faults.was_possible[offer]) {
        faults.was_possible[offer] = true;
        tally_add(TALLY_OFFER, offers[offer].field);
    }
    return is_possible;
}

static int *endings_left(enum offer how)
{
    return how == OFFER_KILLS ? &faults.left.kills : &faults.left.crashes;
}

static bool may_end_any(enum offer how)
{
    const size_t down = host_count(HOST_DOWN) + host_count(HOST_CRASHED);
    const size_t down_max = (size_t)faults.left.down_max;
    return note_possible(how, *endings_left(how) > 0 && host_count(HOST_UP) > 0 &&
                                  (down_max == 0 || down < down_max));
}

bool faults_may_end(const bt_node *node, enum offer how)
{
    return node != node_of_test && !node->host->is_spared && may_end_any(how);
}

bool faults_may_fail_disk(void)
{
    return note_possible(OFFER_DISK_ERRORS, faults.left.disk_errors > 0);
}

void faults_end(bt_node *node, enum offer how)
{
    --*endings_left(how);
    (how == OFFER_KILLS ? host_kill : host_crash)(node->host, HOST_CRASHED);
}

void faults_fail_disk(void)
{
    faults.left.disk_errors--;
}

bool faults_are_warming_up(void)
{
    return run.now < faults.warm_up_until;
}

/* The kind of an option, which becomes its number within that kind. */
static enum fault split(uint64_t *option)
{
    enum fault fault = FAULT_NONE;
    for (; *option >= faults.option_counts[fault]; fault++) {
        *option -= faults.option_counts[fault];
    }
    return fault;
}

static struct host *target_of(enum fault fault, uint64_t option)
{
    if (fault == FAULT_ISOLATE) {
        return hosts.items[option];
    }
    return host_at(fault == FAULT_RESTART ? HOST_CRASHED : HOST_UP, option);
}

static const struct {
    enum option_verb verb;
    enum rate rate;
} kinds[FAULT_COUNT] = {
    [FAULT_NONE] = {.verb = OPTION_NONE},
    [FAULT_CRASH] = {OPTION_CRASH, RATE_CRASH},
    [FAULT_RESTART] = {OPTION_RESTART, RATE_RESTART},
    [FAULT_ISOLATE] = {OPTION_ISOLATE, RATE_PARTITION},
    [FAULT_HEAL] = {OPTION_HEAL, RATE_HEAL},
    [FAULT_STALL_ACTOR] = {OPTION_STALL, RATE_STALL},
    [FAULT_STALL_NODE] = {OPTION_STALL, RATE_STALL},
    [FAULT_KILL] = {OPTION_KILL, RATE_KILL},
};

static enum option_verb describe(const struct point *point, uint64_t option, struct text *operand)
{
    (void)point;
    const enum fault fault = split(&option);
    if (fault == FAULT_STALL_ACTOR) {
        text_append(operand, scheduler_ready_at(option)->name->text);
    } else if (fault != FAULT_NONE && fault != FAULT_HEAL) {
        text_append(operand, fault == FAULT_STALL_NODE ? OPTION_NODE_PREFIX : "");
        text_append(operand, target_of(fault, option)->node->name);
    }
    return kinds[fault].verb;
}

static enum rate rate_of_option(const struct point *point, uint64_t option)
{
    (void)point;
    return kinds[split(&option)].rate;
}

static double draw_chance(enum fault fault)
{
    static const struct swarm_rate per_tick = {"cluster fault", .one_in_min = 12,
                                               .one_in_max = 6144, .quiet_percent = 12,
                                               .quiet_divisor = 1024};
    /* A third of the runs restart a node within a few ticks, while what it was doing is still
     * under way on the others. */
    if (fault == FAULT_RESTART && hash_below(swarm_bits("prompt restart", 0), 3) == 0) {
        return 0.5;
    }
    return swarm_draw(&per_tick, fault);
}

/* A tick has one fault at most. So if the rates that the job sets add up to more than that they are
 * scaled down, and drawn rates are scaled into the room that is left. Returns whether any is
 * set. */
static bool choose_rates(void)
{
    double chances[FAULT_COUNT] = {0};
    double set = 0;
    double drawn = 0;
    bool is_any_set = false;
    for (enum fault fault = FAULT_CRASH; fault < FAULT_COUNT; fault++) {
        const enum rate rate = kinds[fault].rate;
        if (job.rates.is_set[rate]) {
            /* Two kinds share the rate of stalls. */
            set += chances[fault] = job.rates.of[rate] / (rate == RATE_STALL ? 2 : 1);
            is_any_set = true;
        } else {
            drawn += chances[fault] = draw_chance(fault);
        }
    }
    const double set_scale = 1 / MAX(set, 1);
    const double room = 1 - MIN(set, 1);
    const double drawn_scale = drawn > room ? room / drawn : 1;
    faults.total_rate = 0;
    for (enum fault fault = FAULT_CRASH; fault < FAULT_COUNT; fault++) {
        const double scale = job.rates.is_set[kinds[fault].rate] ? set_scale : drawn_scale;
        faults.rates[fault] = swarm_threshold(chances[fault] * scale);
        faults.total_rate += faults.rates[fault];
    }
    return is_any_set;
}

/* High rates spend the offer at once. So when it has a deadline, half the runs begin with a warm-up
 * that has no faults, and half aim their faults at rare events. */
static void plan_sampling(void)
{
    const bool has_set_rates = choose_rates();
    const bt_time window = faults.left.until - run.now;
    const uint64_t warm_up = swarm_bits("warm-up", 0);
    faults.warm_up_until = window > 0 && warm_up % 2 == 0
                               ? run.now + (bt_time)hash_below(warm_up, (uint64_t)window)
                               : 0;
    faults.aims_at_rare_events =
        !has_set_rates && window > 0 && swarm_bits("aim at rare events", 0) % 2 == 0;
    if (faults.aims_at_rare_events) {
        rare_event_begin(window);
    }
}

/* A fault that is aimed hits the node that has just acted, or what has just become ready, since
 * that is when there is something to lose. */
static uint64_t sample_target(enum fault fault, bool is_aimed, uint64_t bits)
{
    const struct host *host = run.node == node_of_test ? NULL : run.node->host;
    if (is_aimed && fault == FAULT_STALL_ACTOR) {
        return scheduler_option_of(scheduler_ready_before(NULL));
    }
    if (is_aimed && host != NULL && fault == FAULT_ISOLATE) {
        return host->index;
    }
    if (is_aimed && host != NULL && host->state == HOST_UP &&
        (fault == FAULT_CRASH || fault == FAULT_KILL || fault == FAULT_STALL_NODE)) {
        return host_option(host);
    }
    return hash_below(bits, faults.option_counts[fault]);
}

static uint64_t weight_of(enum fault fault)
{
    return faults.option_counts[fault] > 0 ? faults.rates[fault] : 0;
}

/* The run's rates only weigh the kinds that are possible now against each other. */
static uint64_t sample_at_rare_event(const struct point *point, uint64_t bits)
{
    if (!rare_event_is_due(point->name, bits)) {
        return 0;
    }
    uint64_t total = 0;
    for (enum fault fault = FAULT_NONE; fault < FAULT_COUNT; fault++) {
        total += weight_of(fault);
    }
    enum fault fault = FAULT_NONE;
    uint64_t first = 0;
    for (uint64_t rest = hash_below(hash_at(bits, 1), total); rest >= weight_of(fault); fault++) {
        rest -= weight_of(fault);
        first += faults.option_counts[fault];
    }
    if (fault != FAULT_RESTART && fault != FAULT_HEAL) {
        rare_event_pause(hash_at(bits, 2));
    }
    return first + sample_target(fault, true, hash_at(bits, 3));
}

static uint64_t sample(const struct point *point, uint64_t bits)
{
    if (faults.aims_at_rare_events) {
        return sample_at_rare_event(point, bits);
    }
    if (bits >= faults.total_rate) {
        return 0;
    }
    const uint64_t more_bits = hash_mix(bits);
    enum fault fault = FAULT_NONE;
    uint64_t first = 0;
    for (; bits >= faults.rates[fault]; fault++) {
        bits -= faults.rates[fault];
        first += faults.option_counts[fault];
    }
    if (faults_are_warming_up() && !job.rates.is_set[kinds[fault].rate]) {
        return 0;
    }
    /* Stalling a node visits all that is ready, so the more that is, the rarer it must be. */
    const bool is_too_costly =
        fault == FAULT_STALL_NODE && hash_below(hash_mix(more_bits), scheduler_ready_count()) >= 32;
    return faults.option_counts[fault] == 0 || is_too_costly
               ? 0
               : first + sample_target(fault, more_bits % 2 == 0, more_bits);
}

static enum option_verb describe_side(const struct point *point, uint64_t option,
                                      struct text *operand)
{
    text_append(operand, ((const bt_node *)point->context)->name);
    return option == 0 ? OPTION_LEAVE : OPTION_TAKE;
}

/* Small minorities are the likelier, as they are in practice. A partition that is aimed at a rare
 * event mostly cuts off one node. */
static uint64_t sample_side(const struct point *point, uint64_t bits)
{
    const uint64_t shape = swarm_bits("partition shape", point->occurrence);
    const bool is_alone = faults.aims_at_rare_events && shape % 4 != 0;
    return !is_alone && hash_below(bits, 2 + hash_below(shape, hosts.count)) == 0;
}

static void partition(struct host *first)
{
    struct name *name = name_get("partition");
    struct point point = {.kind = DECISION_FAULT,
                          .flags = DECISION_PART_OF_SET,
                          .option_count = 2,
                          .name = name,
                          .site = faults.site,
                          .occurrence = ++name->decisions,
                          .describe = describe_side,
                          .sample = sample_side};
    link_end_partition();
    link_isolate(first);
    for (point.part = 1; point.part <= hosts.count + 1; point.part++) {
        struct host *host =
            point.part <= hosts.count ? hosts.items[point.part - 1] : host_of(node_of_test);
        point.context = host->node;
        if (host != first && decide(&point) == 1) {
            link_isolate(host);
        }
    }
    link_show_partition();
}

static void end_stall(struct alarm *alarm)
{
    struct stall *stall = CONTAINER_OF(alarm, struct stall, alarm);
    emit_stall_end(stall->name);
    if (stall->actor->state == ACTOR_HELD && stall->actor->name == stall->name) {
        scheduler_ready(stall->actor, alarm->cause);
    }
    arena_release(stall, sizeof *stall);
}

static bt_time decide_stall(struct name *victim)
{
    const bt_time time_left = faults.left.until - run.now;
    const bt_time most = faults.left.until > 0 && time_left < faults.left.stall_max
                             ? time_left
                             : faults.left.stall_max;
    return most -
           (bt_time)decide_draw(name_around("", victim, " stall"), faults.site, (uint64_t)most);
}

void faults_stall_actor(struct actor *actor, bt_time duration)
{
    struct stall *stall = ARENA_NEW(struct stall);
    *stall = (struct stall){.actor = actor, .name = actor->name};
    scheduler_withdraw(actor);
    actor->state = ACTOR_HELD;
    EMIT_NOTE("stall %s for %s", actor->name->text, scratch_time(duration));
    EMIT_SET(SECTION_NODE, emit_name(actor->name), 0, "stalled until %s",
             scratch_time(clock_after(duration)));
    clock_set(&stall->alarm, clock_after(duration), end_stall);
}

/* A restart is an option after the next tick. But if only the body can have that tick, it may be
 * the run's last, so the node gets its chance now. */
static void offer_return(struct host *host)
{
    const size_t ready = scheduler_ready_count();
    if (ready > 1 || (ready == 1 && scheduler_ready_at(0) != &task_body()->actor)) {
        return;
    }
    struct name *name = name_around("", host->name, " down");
    const struct binary_fault restart = {
        OPTION_NONE,
        {OPTION_RESTART, host->node->name},
        RATE_RESTART,
        .swarm = {"last restart", .one_in_min = 2, .one_in_max = 2}};
    if (binary_fault_strikes(&restart, name, ++name->decisions, faults.site)) {
        host_restart(host);
    }
}

static void inject(enum fault fault, uint64_t option)
{
    run.site = faults.site;
    if (fault == FAULT_HEAL) {
        link_end_partition();
        return;
    }
    if (fault == FAULT_STALL_ACTOR) {
        struct actor *actor = scheduler_ready_at(option);
        faults_stall_actor(actor, decide_stall(actor->name));
        return;
    }
    struct host *host = target_of(fault, option);
    if (fault == FAULT_CRASH || fault == FAULT_KILL) {
        faults_end(host->node, fault == FAULT_KILL ? OFFER_KILLS : OFFER_CRASHES);
        offer_return(host);
    } else if (fault == FAULT_RESTART) {
        host_restart(host);
    } else if (fault == FAULT_ISOLATE) {
        faults.left.partitions--;
        partition(host);
    } else {
        host_stall(host, decide_stall(host->name));
    }
}

static void heal_all(void)
{
    run.site = faults.site;
    EMIT_NOTE("heal all that the search broke");
    while (host_count(HOST_CRASHED) > 0) {
        host_restart(host_at(HOST_CRASHED, 0));
    }
    link_end_partition();
}

static void run_healer(struct actor *actor)
{
    actor->state = ACTOR_IDLE;
    heal_all();
}

static bool is_anything_broken(void)
{
    return host_count(HOST_CRASHED) > 0 || link_has_partition();
}

/* Returns whether there is anything to heal. */
static bool call_healer(void)
{
    const bool is_needed = is_anything_broken();
    if (is_needed && faults.healer.state == ACTOR_IDLE) {
        scheduler_force(&faults.healer, run_tick());
    }
    return is_needed;
}

static void close_offer(struct alarm *alarm)
{
    (void)alarm;
    faults.is_open = false;
    faults.left = (bt_fault_offer){0};
    call_healer();
}

static uint64_t count_options(void)
{
    const bt_fault_offer *left = &faults.left;
    uint64_t *counts = faults.option_counts;
    counts[FAULT_NONE] = 1;
    counts[FAULT_CRASH] = may_end_any(OFFER_CRASHES) ? host_count(HOST_UP) : 0;
    counts[FAULT_KILL] = may_end_any(OFFER_KILLS) ? host_count(HOST_UP) : 0;
    counts[FAULT_RESTART] = host_count(HOST_CRASHED);
    counts[FAULT_ISOLATE] = left->partitions > 0 ? hosts.count : 0;
    counts[FAULT_HEAL] = link_has_partition();
    counts[FAULT_STALL_ACTOR] =
        left->stall_max > 0 && !scheduler_has_forced() ? scheduler_ready_count() : 0;
    counts[FAULT_STALL_NODE] = left->stall_max > 0 ? host_count(HOST_UP) : 0;
    note_possible(OFFER_PARTITIONS, counts[FAULT_ISOLATE] > 0);
    note_possible(OFFER_STALLS, counts[FAULT_STALL_ACTOR] + counts[FAULT_STALL_NODE] > 0);
    uint64_t total = 0;
    for (enum fault fault = FAULT_NONE; fault < FAULT_COUNT; fault++) {
        total += counts[fault];
    }
    return total;
}

static void after_tick(void)
{
    if (faults.is_open && run.is_in_grace) {
        close_offer(NULL);
    }
    const uint64_t option_count = faults.is_open ? count_options() : 0;
    if (option_count > 1) {
        uint64_t option = decide(&(struct point){.kind = DECISION_FAULT,
                                                 .option_count = option_count,
                                                 .name = name_around("after ", run.actor, ""),
                                                 .site = faults.site,
                                                 .occurrence = run.occurrence,
                                                 .describe = describe,
                                                 .sample = sample,
                                                 .rate_of = rate_of_option});
        const enum fault fault = split(&option);
        if (fault != FAULT_NONE) {
            inject(fault, option);
            watch_catch_up();
        }
    }
}

void bt_offer_faults_at(bt_site site, bt_fault_offer offer)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    const int64_t amounts[OFFER_COUNT] = {[OFFER_CRASHES] = offer.crashes,
                                          [OFFER_KILLS] = offer.kills,
                                          [OFFER_PARTITIONS] = offer.partitions,
                                          [OFFER_DISK_ERRORS] = offer.disk_errors,
                                          [OFFER_STALLS] = offer.stall_max};
    for (enum offer part = 0; part < OFFER_COUNT; part++) {
        if (amounts[part] < 0 || offer.down_max < 0 || offer.until < 0) {
            run_error("bt_offer_faults takes no negative number");
        }
        if (amounts[part] > 0 && !rates_are_off(&job.rates, offers[part].rate)) {
            tally_mention(TALLY_OFFER, offers[part].field);
        }
    }
    if (faults.site == SITE_NONE) {
        faults.healer = actor_new(name_claim(name_get("faults")), node_of_test, run_healer);
        faults.healer.is_light = true;
        scheduler_call_after_ticks(after_tick);
        step_note_observer();
        idle_heal_with(call_healer);
    }
    faults.left = offer;
    faults.site = site;
    faults.is_open = true;
    run.offers_stalls |= offer.stall_max > 0;
    plan_sampling();
    clock_cancel(&faults.deadline);
    clock_set(&faults.deadline, offer.until == 0 ? BT_FOREVER : offer.until, close_offer);
}

void bt_end_faults_at(bt_site site)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    clock_cancel(&faults.deadline);
    faults.is_open = false;
    faults.left = (bt_fault_offer){0};
    if (is_anything_broken()) {
        heal_all();
    }
}
