#include "recorder/search/worker_pool.h"

#include "recorder/suite/progress.h"

#include <stdlib.h>

/* A job should dwarf the handing over, and be small beside the search, since the last may be
 * wasted.
 */
#define JOB_SECONDS_LEAST 0.002
#define JOB_SECONDS_MOST 0.05
#define JOB_SHARE_OF_SEARCH (1.0 / 128)
/* A search that has taken this long is worth the start of another process. */
#define SECONDS_BEFORE_HELP 0.01
#define SECONDS_FOR_EACH_HELPER 0.002

enum {
    SLICE_GROWTH_MAX = 16,
    /* For each worker: how far they may get ahead of a unit that is slow. */
    JOBS_AHEAD_MAX = 4,
    BATCH_LOG_MAX = 9,
    GRAIN_LOG_MAX = 16,
};
_Static_assert(1 << BATCH_LOG_MAX <= WORKER_BATCH_MAX, "a batch must fit a job");

struct hand {
    struct exchange exchange; /* first, so that it leads to the hand */
    struct worker *worker;
    bool is_busy;
    struct unit *unit;  /* that the job has come to, or NULL if it is no longer wanted */
    size_t later_count; /* the units after it that the job holds */
    uint64_t runs_left_behind;
    bool ends_at_audit, was_cut_by_grains;
    double began;
    struct request request;
    struct scenario scenario;
    struct ending ending;
    wheel_array handed_back;
    ARRAY(choice_array) later_leaves;
    ARRAY(struct leaf_limits) later_limits;
};

struct request crew_request(const struct sweep *sweep, const struct turn *turn,
                            struct scenario *scenario)
{
    static const enum strategy strategies[MODE_COUNT] = {
        [MODE_PLAIN] = STRATEGY_PLAIN,
        [MODE_DETERMINISTIC] = STRATEGY_DETERMINISTIC,
        [MODE_EXHAUSTIVE] = STRATEGY_EXHAUSTIVE,
        [MODE_FUZZ] = STRATEGY_FUZZ,
    };
    const struct search *search = sweep->search;
    const struct profile *profile = &search->trial->session->options->profile;
    *scenario = *search->scenario;
    scenario->choices = turn->target->choices;
    struct rates rates = profile->rates;
    for (enum rate rate = 0; rate < RATE_COUNT; rate++) {
        if ((search->faults_off & rate_bit(rate)) != 0) {
            rates.is_set[rate] = true;
            rates.of[rate] = 0;
        }
    }
    return (struct request){
        {JOB_START, sweep->flags, strategies[sweep->mode], profile->tactic, rates,
         .test = search->trial->test->index, .first_run = sweep->first_run + sweep->seeds.index,
         .skipped_runs = sweep->seeds.count - 1, .affordable_runs = sweep->affordable.runs,
         .affordable_ticks = sweep->affordable.ticks, .run_limit = UINT64_MAX,
         .tick_limit = UINT64_MAX},
        scenario,
        search->pins,
        .cancel = sweep->cancel,
        .onlooker = pulse_onlooker(search->trial),
    };
}

static void listen(void *context, const struct record *record)
{
    struct hand *hand = context;
    if (record->type == RECORD_WHEEL) {
        array_push(&hand->handed_back, record->wheel);
    } else if (record->type == RECORD_TALLY && hand->unit != NULL) {
        struct unit *unit = hand->unit;
        const size_t end = unit->tallies.count + record_word_count(record);
        array_reserve(&unit->tallies, end);
        record_write(unit->tallies.items + unit->tallies.count, record);
        unit->tallies.count = end;
    }
}

static void leave_leaf(void *context, const struct ending *ending)
{
    struct hand *hand = context;
    struct unit *unit = hand->unit;
    if (unit != NULL) {
        unit->state = UNIT_DONE;
        unit->ending = *ending;
        unit->is_cut = ending->end != JOB_EXHAUSTED;
        hand->unit = unit->next;
        hand->later_count--;
        hand->runs_left_behind += ending->progress.runs;
    }
}

static size_t count_hands_allowed(const struct crew *crew)
{
    const struct trial *trial = crew->sweep->search->trial;
    const struct session *session = trial->session;
    const uint64_t asked = session->options->profile.jobs;
    const uint64_t most = crew->hands_max != 0 ? crew->hands_max
                          : asked != 0         ? asked
                                               : session->core_count;
    const double spare = trial->pace.seconds - SECONDS_BEFORE_HELP;
    const uint64_t earned = spare < 0 ? 0 : 1 + (uint64_t)(spare / SECONDS_FOR_EACH_HELPER);
    const uint64_t started = trial->pace.seconds < JOB_SECONDS_LEAST ? 0 : session->helpers.count;
    return crew->sweep->careful_runs > 0 ? 1 : smaller(most, 1 + larger(earned, started));
}

static struct hand *hand_at(struct crew *crew, size_t place)
{
    struct session *session = crew->sweep->search->trial->session;
    if (place > session->helpers.count) {
        struct worker *helper = memory_resize(NULL, 0, sizeof *helper);
        *helper = (struct worker){.program = session->searcher.program};
        array_push(&session->helpers, helper);
    }
    if (place == crew->hands.count) {
        struct hand *hand = memory_resize(NULL, 0, sizeof *hand);
        *hand = (struct hand){.worker = place == 0 ? &session->searcher
                                                   : session->helpers.items[place - 1]};
        array_push(&crew->hands, hand);
    }
    return crew->hands.items[place];
}

/* About how many runs of a fuzz there are from this unit on. */
static uint64_t expect_runs(const struct sweep *sweep, const struct unit *unit)
{
    const struct turn *turn = unit->turn;
    const struct test_result *result = sweep->search->trial->result;
    const double runs_per_tick = turn->runs > 0
                                     ? (double)turn->runs / ((double)turn->ticks + 1)
                                     : ((double)result->runs + 1) / ((double)result->ticks + 1);
    const double by_ticks = (double)turn->limits.ticks * runs_per_tick + 1;
    return left_of(by_ticks < (double)turn->limits.runs ? (uint64_t)by_ticks : turn->limits.runs,
                   unit->first_run);
}

static bool is_whole(const struct unit *unit)
{
    return unit->opens_turn && unit->most_runs == UNIT_UNBOUNDED && unit->wheels.count == 0;
}

/* The end of a fuzz is left until it comes first, when it is known where the budget runs out. */
static bool is_worth_starting(const struct sweep *sweep, const struct unit *unit)
{
    const struct turn *first = sweep->units->turn;
    if (unit == sweep->units) {
        return true;
    }
    const double deadline = unit->turn == first ? sweep->turn_deadline : sweep->deadline;
    return (deadline == 0 || worker_clock() < deadline) &&
           (!sweep_is_by_seeds(sweep) || unit->opens_turn || unit->most_runs != UNIT_UNBOUNDED ||
            expect_runs(sweep, unit) > sweep->search->trial->pace.slice / 32);
}

static struct unit *find_work(const struct sweep *sweep, size_t hand_count)
{
    size_t jobs_ahead = 0;
    for (struct unit *unit = sweep->units; unit != NULL && jobs_ahead < JOBS_AHEAD_MAX * hand_count;
         unit = unit->next) {
        if (unit->state == UNIT_WAITING && is_worth_starting(sweep, unit)) {
            return unit;
        }
        jobs_ahead += unit->ends_job;
    }
    return NULL;
}

/* So that other workers have something to begin on. A fuzz's units get smaller towards its end. */
static void cut_to_size(struct crew *crew, struct hand *hand, size_t hand_count)
{
    const struct sweep *sweep = crew->sweep;
    struct unit *unit = hand->unit;
    const uint64_t slice = sweep->search->trial->pace.slice;
    hand->was_cut_by_grains = false;
    if (hand_count == 1 || unit->most_runs != UNIT_UNBOUNDED) {
        return;
    }
    if (sweep_is_by_seeds(sweep)) {
        const uint64_t expected = expect_runs(sweep, unit);
        const bool is_last_turn = unit->turn == &array_last(&sweep->turns);
        const uint64_t share = is_last_turn ? expected / hand_count / 2 : expected - expected / 16;
        if (expected > (is_last_turn || !unit->opens_turn ? slice / 32 : slice)) {
            unit_cut_runs(unit, larger(smaller(slice, share), slice / 32 + 1));
        }
    } else if (sweep->mode == MODE_EXHAUSTIVE && unit->wheels.count > 0) {
        unit_cut_grains(unit, UINT64_C(1) << crew->grain_log);
        hand->was_cut_by_grains = true;
    }
}

/* Adds whole leaves after the hand's own, leaving the other workers their share. */
static void gather_batch(struct crew *crew, struct hand *hand, size_t hand_count)
{
    const struct sweep *sweep = crew->sweep;
    const size_t turns_left = (size_t)(&array_last(&sweep->turns) - hand->unit->turn);
    const size_t most = smaller(((size_t)1 << crew->batch_log) - 1, turns_left / hand_count);
    hand->later_leaves.count = hand->later_limits.count = 0;
    for (struct unit *unit = hand->unit->next;
         is_whole(hand->unit) && sweep->careful_runs == 0 && hand->later_leaves.count < most &&
         unit != NULL && unit->state == UNIT_WAITING && is_whole(unit) &&
         unit->turn->target->hung_after_ticks == 0;
         unit = unit->next) {
        array_push(&hand->later_leaves, unit->turn->target->choices);
        array_push(&hand->later_limits, unit->turn->limits);
    }
    hand->later_count = hand->later_leaves.count;
}

static uint64_t choose_slice(const struct sweep *sweep, struct hand *hand)
{
    const struct trial *trial = sweep->search->trial;
    const struct unit *unit = hand->unit;
    const uint64_t slice =
        sweep->careful_runs > 0 ? 1 : smaller(trial->pace.slice, unit->most_runs);
    /* Only a job's last run can be repeated. */
    const uint64_t until_audit = larger(left_of(trial->next_audit, trial->result->runs), 1);
    hand->ends_at_audit = unit == sweep->units && !unit->turn->is_muted && until_audit <= slice;
    return hand->ends_at_audit ? until_audit : slice;
}

static void write_request(const struct sweep *sweep, struct hand *hand)
{
    struct unit *unit = hand->unit;
    const struct turn *turn = unit->turn;
    const bool is_first_turn = turn == sweep->units->turn;
    unit->stands = unit == sweep->units;
    unit->is_exact = unit->stands || unit->opens_turn;
    unit->first_run = unit->is_exact ? turn->runs : unit->first_run;
    unit->slice = choose_slice(sweep, hand);

    struct request *request = &hand->request;
    *request = crew_request(sweep, turn, &hand->scenario);
    struct job *job = &request->job;
    job->flags &= unit->is_exact ? UINT64_MAX : ~(uint64_t)JOB_GIVES_UP;
    job->first_run += unit->first_run * sweep->seeds.count;
    job->first_tick = turn->ticks;
    job->run_limit = turn->limits.runs - turn->runs;
    job->tick_limit = turn->limits.ticks - turn->ticks;
    job->slice = unit->slice;
    request->wheels = &unit->wheels;
    request->causes = sweep->causes.items;
    request->cause_count = is_first_turn ? sweep->causes.count : 0;
    request->hung_after_ticks =
        unit->opens_turn && sweep->mode != MODE_FUZZ ? turn->target->hung_after_ticks : 0;
    request->deadline =
        is_first_turn && hand->later_count == 0 ? sweep->turn_deadline : sweep->deadline;
    request->listen = listen;
    request->context = hand;
    request->later_leaves = hand->later_leaves.items;
    request->later_limits = hand->later_limits.items;
    request->later_leaf_count = hand->later_count;
    request->on_leaf = leave_leaf;
}

static bool start_job(struct crew *crew, struct hand *hand, size_t hand_count, struct error *error)
{
    cut_to_size(crew, hand, hand_count);
    gather_batch(crew, hand, hand_count);
    write_request(crew->sweep, hand);
    hand->handed_back.count = 0;
    hand->runs_left_behind = 0;
    if (!worker_begin(&hand->exchange, hand->worker, &hand->request, &hand->ending, error)) {
        return false;
    }
    hand->began = worker_clock();
    hand->is_busy = true;
    struct unit *unit = hand->unit;
    unit->state = UNIT_RUNNING;
    for (size_t at = 0; at < hand->later_count; at++) {
        unit = unit->next;
        unit->state = UNIT_RUNNING;
        unit->is_exact = true;
        unit->slice = hand->unit->slice;
    }
    return true;
}

/* Steers the size of the next jobs by how this one went. */
static void learn_pace(struct crew *crew, const struct hand *hand, uint64_t runs)
{
    struct pace *pace = &crew->sweep->search->trial->pace;
    const double seconds = worker_clock() - hand->began;
    const bool was_full = runs >= pace->slice;
    if (hand->was_cut_by_grains && was_full) {
        crew->grain_log -= crew->grain_log > 0;
    } else if (hand->was_cut_by_grains && runs < pace->slice / 8) {
        crew->grain_log += crew->grain_log < GRAIN_LOG_MAX;
    }
    if (hand->later_count > 0) {
        crew->batch_log -= crew->batch_log > 0;
    } else if (runs < pace->slice / 2) {
        crew->batch_log = smaller(crew->batch_log + 2, BATCH_LOG_MAX);
    }
    pace->seconds += seconds;
    double wanted = pace->seconds * JOB_SHARE_OF_SEARCH;
    wanted = wanted < JOB_SECONDS_LEAST ? JOB_SECONDS_LEAST : wanted;
    wanted = wanted > JOB_SECONDS_MOST ? JOB_SECONDS_MOST : wanted;
    const double growth = wanted < seconds * SLICE_GROWTH_MAX ? wanted / seconds : SLICE_GROWTH_MAX;
    const uint64_t fitting = (uint64_t)((double)runs * growth) + 1;
    /* A short job is mostly overhead, and one slow job may only have waited for a core. */
    if (fitting > pace->slice || seconds > wanted) {
        pace->slice = larger(fitting, pace->slice / 2);
    }
}

static void keep_logs(struct unit *unit, const struct worker *worker)
{
    const struct progress *progress = &unit->ending.progress;
    array_reserve(&unit->picks, progress->run_decisions + 1);
    array_reserve(&unit->hashes, progress->run_ticks + 1);
    memcpy(unit->picks.items, worker_picks(worker), progress->run_decisions * sizeof(uint64_t));
    memcpy(unit->hashes.items, worker_hashes(worker), progress->run_ticks * sizeof(uint32_t));
    unit->has_logs = true;
}

/* A lost process takes its tallies with it, so the runs that it finished are made again. The last
 * is not, since the kill may have come from outside. Returns the unit for that one. */
static struct unit *set_death_apart(struct unit *unit, struct ending *ending)
{
    const uint64_t finished = ending->progress.runs - 1;
    struct unit *last = finished == 0 ? NULL : unit_cut_runs(unit, finished);
    if (last != NULL) {
        unit_reset(unit);
        ending->progress.runs = ending->progress.failed_runs = 1;
        ending->progress.halted_runs = 0;
        ending->progress.ticks = ending->progress.run_ticks;
        unit = last;
    }
    unit->stands = true;
    return unit;
}

static void take_ending(const struct sweep *sweep, struct hand *hand)
{
    struct ending *ending = &hand->ending;
    const struct progress *progress = &ending->progress;
    struct unit *unit = hand->unit;
    if (ending->died && !ending->spoiled) {
        unit = set_death_apart(unit, ending);
    }
    unit->state = UNIT_DONE;
    unit->ends_job = true;
    unit->ending = *ending;
    if (ending->spoiled) {
        unit->tallies.count = 0;
        if (unit->slice > 1) {
            return;
        }
    }
    /* Only a fuzz can be taken up again without the process. */
    unit->is_cut =
        ending->cancelled || progress->runs == 0 || (ending->died && !sweep_is_by_seeds(sweep));
    if (!unit->is_cut && (ending->died || progress->has_more != 0)) {
        struct unit *rest = unit_cut_runs(unit, progress->runs);
        if (rest != NULL) {
            unit_take_wheels(rest, unit, &hand->handed_back);
        }
    }
    if (ending->end == JOB_FAILED || hand->ends_at_audit ||
        (unit->turn->leaf == 0 && (unit->next == NULL || unit->next->turn != unit->turn))) {
        keep_logs(unit, hand->worker);
    }
}

static void release_unreached(const struct hand *hand)
{
    struct unit *unit = hand->unit;
    for (size_t at = 0; at < hand->later_count; at++) {
        unit = unit->next;
        unit_reset(unit);
    }
}

static struct hand *await_hand(struct crew *crew)
{
    crew->busy.count = 0;
    ARRAY_EACH (hand, &crew->hands) {
        if ((*hand)->is_busy) {
            array_push(&crew->busy, &(*hand)->exchange);
        }
    }
    if (crew->busy.count == 0) {
        return NULL;
    }
    struct hand *hand = (struct hand *)worker_await(crew->busy.items, crew->busy.count);
    hand->is_busy = false;
    return hand;
}

bool crew_work(struct crew *crew, struct error *error)
{
    struct sweep *sweep = crew->sweep;
    const size_t hand_count = count_hands_allowed(crew);
    for (size_t place = 0; place < hand_count; place++) {
        if (place < crew->hands.count && crew->hands.items[place]->is_busy) {
            continue;
        }
        struct unit *unit = find_work(sweep, hand_count);
        if (unit == NULL) {
            break;
        }
        struct hand *hand = hand_at(crew, place);
        hand->unit = unit;
        if (!start_job(crew, hand, hand_count, error)) {
            if (place == 0) {
                return false;
            }
            crew->hands_max = place;
            break;
        }
    }
    struct hand *hand = await_hand(crew);
    if (hand == NULL || hand->unit == NULL) {
        return true;
    }
    release_unreached(hand);
    learn_pace(crew, hand, hand->runs_left_behind + hand->ending.progress.runs);
    take_ending(sweep, hand);
    return true;
}

void crew_drop_first(struct crew *crew)
{
    struct unit *unit = crew->sweep->units;
    for (size_t at = 0; unit->state == UNIT_RUNNING && at < crew->hands.count; at++) {
        struct hand *hand = crew->hands.items[at];
        if (hand->is_busy && hand->unit == unit) {
            worker_abandon(&hand->exchange);
            release_unreached(hand);
            hand->unit = NULL;
        }
    }
    unit_remove(&crew->sweep->units);
}

void crew_dismiss(struct crew *crew)
{
    while (await_hand(crew) != NULL) {
    }
    ARRAY_EACH (hand, &crew->hands) {
        array_free(&(*hand)->handed_back);
        array_free(&(*hand)->later_leaves);
        array_free(&(*hand)->later_limits);
        free(*hand);
    }
    array_free(&crew->hands);
    array_free(&crew->busy);
}
