#include "engine/worker/search.h"

#include "engine/base/map.h"
#include "engine/core/choose.h"
#include "engine/core/ignore.h"
#include "engine/core/pins.h"
#include "engine/core/tally.h"
#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/core/watch.h"
#include "engine/core/yield_realign.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/program.h"
#include "engine/memory/heap.h"
#include "engine/models/streams/script_steps.h"
#include "engine/platform/gate.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/search/strategies.h"
#include "engine/worker/registry.h"
#include "engine/worker/sandbox.h"

#include <dlfcn.h>
#include <stdio.h>

static PERSISTENT struct {
    const struct bt_declaration *test;
    const struct strategy_ops *strategy;
    struct progress totals;
    uint64_t job_runs; /* over all its leaves */
    struct map causes; /* of the failures so far */
    bool has_more, gave_up, moved_clock, had_tasks, had_threads;
} search;

static void begin_leaf(uint64_t leaf)
{
    static const struct strategy_ops plain_strategy = {0};
    static const struct strategy_ops *const strategies[STRATEGY_COUNT] = {
        &plain_strategy, &deterministic_strategy, &exhaustive_strategy, &fuzz_strategy};
    search.test = registry_test(job.test);
    if (search.test == NULL || job.strategy >= STRATEGY_COUNT) {
        system_die("backtick asked for a test or a strategy that this program does not have");
    }
    search.strategy =
        (job.flags & JOB_REALIGNS_YIELDS) != 0 ? &realign_strategy : strategies[job.strategy];
    search.has_more = true;
    channel->progress = search.totals = (struct progress){.leaf = leaf, .run_seed = job.seed};
    map_free(&search.causes);
    struct record record;
    for (size_t at = 0; job_read(&at, RECORD_CAUSE, &record);) {
        map_put(&search.causes, record.cause, MAP_NUMBER(1));
    }
    if (search.strategy->load_state != NULL) {
        search.strategy->load_state();
    }
    decide_with(search.strategy);
    choose_load_leaf();
    pins_load();
    script_steps_load();
}

static void run_test(void *unused)
{
    (void)unused;
    const struct bt_declaration *test = search.test;
    const struct bt_declaration *other = NULL;
    for (size_t at = 0; (other = registry_next(test, BT_DECLARES_AXIS, &at)) != NULL;) {
        other->body();
    }
    for (size_t at = 0; (other = registry_next(test, BT_DECLARES_FILTER, &at)) != NULL;) {
        choose_filter(other->site, other->name, other->options[0].assume);
    }
    for (size_t at = 0; at < test->option_count; at++) {
        if (test->options[at].assume != NULL) {
            choose_filter(test->site, "the test's .assume", test->options[at].assume);
        }
    }
    for (size_t at = 0; at < test->option_count; at++) {
        if (test->options[at].setup != NULL) {
            choose_set_up(test->options[at].setup);
        }
    }
    program_run_body(test);
}

static void start_run(void)
{
    pins_begin_run();
    scheduler_prepare();
    node_of_test = node_new("test");
    script_steps_begin_run();
    scheduler_force(&task_new(name_claim(name_get(program_is_the_test() ? "main" : "test")),
                              node_of_test, run_test, NULL)
                         ->actor,
                    0);
    scheduler_start();
}

/* A run changes neither the job nor the count of runs, and a wild write to them could end the
 * search early, as a pass. */
static const struct run_end *execute_sealed(const struct job *job_before, uint64_t seed,
                                            uint64_t search_seed)
{
    const struct progress totals_before = search.totals;
    const struct strategy_ops *strategy_before = search.strategy;
    sandbox_enter(&limits, seed);
    const struct run_end *ending = run_execute(seed, search_seed, start_run);
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-*): it is the bytes that count */
    if (memcmp(job_before, &job, sizeof job) != 0 || strategy_before != search.strategy ||
        memcmp(&totals_before, &search.totals, sizeof totals_before) != 0) {
        job_die_overwritten();
    }
    return ending;
}

/* The estimate is rough, the more so the fewer runs it has seen. It is made only at powers of two,
 * so that a job that does not know its `first_run` seldom passes one. */
static bool looks_too_large(void)
{
    const uint64_t runs = job.first_run + search.totals.runs;
    if ((runs & (runs - 1)) != 0) {
        return false;
    }
    const double slack = runs < 256 ? 1e4 : 30;
    const double estimate = exhaustive_estimate(runs) / slack;
    const double ticks_per_run = (double)(job.first_tick + search.totals.ticks) / (double)runs;
    return estimate > (double)job.affordable_runs ||
           estimate * ticks_per_run > (double)job.affordable_ticks;
}

static const struct run_end *run_once(const struct job *job_before)
{
    const uint64_t index = job.first_run + search.totals.runs * (job.skipped_runs + 1);
    const bool is_later_fuzz = job.strategy == STRATEGY_FUZZ && index > 0;
    const uint64_t search_seed = is_later_fuzz ? hash_at(job.seed, index) : job.seed;
    const uint64_t seed = (job.flags & JOB_KEEPS_SEED) != 0 ? job.seed : search_seed;
    struct progress *progress = &channel->progress;
    progress->run_seed = seed;
    progress->run_ticks = progress->run_decisions = progress->run_faults = 0;
    if (search.strategy->begin_run != NULL) {
        search.strategy->begin_run(index);
    }
    const struct run_end *ending = execute_sealed(job_before, seed, hash_mix(search_seed));
    run_note(ending->verdict);
    scheduler_close_tick();
    watch_update();
    sandbox_leave();
    run.phase = PHASE_OUTSIDE;
    progress->used_heap = search.totals.used_heap |= heap_was_used();
    search.moved_clock |= run.now > 0 && !run.offers_stalls;
    search.had_tasks |= run.has_spawned;
    search.had_threads |= run.has_threads;
    tally_end_run(ending->verdict == VERDICT_HALTED);
    progress->ticks = search.totals.ticks += run.ticks;
    progress->halted_runs = search.totals.halted_runs += ending->verdict == VERDICT_HALTED;
    progress->failed_runs = search.totals.failed_runs += ending->verdict == VERDICT_FAIL;
    progress->runs = ++search.totals.runs;
    search.job_runs++;
    progress->gave_up = search.gave_up =
        (job.flags & JOB_GIVES_UP) != 0 && (progress->gaps != 0 || looks_too_large());
    progress->has_more = search.has_more =
        search.strategy->end_run != NULL && search.strategy->end_run(ending);
    return ending;
}

/* Where addresses cannot be kept from being random, they differ from worker to worker. */
static uint64_t hash_address(uintptr_t address, uint64_t hash)
{
    Dl_info object;
    const bool is_known = dladdr((void *)address, &object) != 0;
    return hash_at(hash, address - (is_known ? (uintptr_t)object.dli_fbase : 0));
}

/* A hash of a failure's kind and place. It only filters out repeats: the supervisor decides whether
 * two failures are the same. */
static uint64_t cause_of(const struct run_end *ending)
{
    uint64_t cause = hash_mix(ending->failure);
    if (site_is_address(ending->site)) {
        return hash_address((uintptr_t)ending->site & ~SITE_ADDRESS_TAG, cause);
    }
    if (ending->site != SITE_NONE) {
        return hash_string(ending->site, cause);
    }
    for (size_t at = 0; at < ending->backtrace.count; at++) {
        cause = hash_address(ending->backtrace.frames[at], cause);
    }
    return cause;
}

/* Whether the job should stop for this run. */
static bool is_news(const struct run_end *ending)
{
    if (ending->verdict != VERDICT_FAIL || (job.flags & JOB_KEEPS_GOING) == 0) {
        return ending->verdict != VERDICT_PASS && ending->verdict != VERDICT_HALTED;
    }
    const uint64_t cause = channel->progress.cause = cause_of(ending);
    const bool is_new = map_get(&search.causes, cause).number == 0;
    map_put(&search.causes, cause, MAP_NUMBER(1));
    return is_new;
}

static bool must_pause(void)
{
    return search.job_runs == job.max_runs ||
           __atomic_load_n(&channel->stop, __ATOMIC_RELAXED) != 0;
}

/* The linker defines it where gcc's race points have taken the place of ASan's own checks. */
extern const char asan_is_partial[] __asm__("bt_asan_is_partial")
    __attribute__((weak, visibility("default")));

static void report_what_was_fixed(void)
{
    /* A search that may give up is auto's, which samples other layouts. */
    if (search.totals.used_heap != 0 && job.strategy != STRATEGY_FUZZ &&
        (job.flags & JOB_GIVES_UP) == 0) {
        tally_add(TALLY_FIXED, "one heap layout");
    }
    if (!gate_is_available()) {
        tally_add(TALLY_FIXED, "system calls were not trapped, for want of syscall user dispatch");
        tally_add(TALLY_CAVEAT, "system calls unobserved");
    }
    if (search.moved_clock) {
        tally_add(TALLY_FIXED, "no stalls offered");
    }
    if (search.had_tasks && every_task_races == NULL) {
        tally_add(TALLY_FIXED, "memory accesses not explored (build with --races)");
    }
    if (search.had_threads || (search.had_tasks && every_task_races != NULL)) {
        preempt_report_blind_spots();
    }
    for (enum rate rate = 0; rate < RATE_COUNT; rate++) {
        if (rates_are_off(&job.rates, rate)) {
            char label[40];
            snprintf(label, sizeof label, "the rate of %s is 0", rate_words[rate]);
            tally_add(TALLY_FIXED, label);
        }
    }
    if (asan_is_partial != NULL) {
        tally_add(TALLY_FIXED, "no ASan red zones around variables (use clang, or --no-races)");
    }
    search.moved_clock = search.had_tasks = search.had_threads = false;
    tally_end_run(false);
}

enum job_end search_continue(void)
{
    const struct run_end *ending = NULL;
    enum job_end end = search.has_more ? JOB_SPENT : JOB_EXHAUSTED;
    const struct job job_before = job;
    while (end == JOB_SPENT) {
        ending = run_once(&job_before);
        if (is_news(ending)) {
            end = JOB_FAILED;
        } else if (!search.has_more || emit_is_on()) {
            end = JOB_EXHAUSTED;
        } else if (search.gave_up || search.totals.runs >= job.run_limit ||
                   search.totals.ticks >= job.tick_limit || must_pause()) {
            break;
        }
    }
    if (ending != NULL) {
        emit_end(ending);
    }
    report_what_was_fixed();
    tally_report();
    pins_report();
    return end;
}

enum job_end search_start(void)
{
    search.job_runs = 0;
    ignore_load();
    begin_leaf(0);
    enum job_end end = search_continue();
    while (end != JOB_FAILED && !must_pause() && job_next_leaf()) {
        const struct progress *totals = &search.totals;
        job_write(&(struct record){RECORD_LEAF,
                                   .leaf = {end, totals->runs, totals->ticks, totals->halted_runs,
                                            channel->progress.gaps, totals->used_heap}});
        begin_leaf(totals->leaf + 1);
        end = search_continue();
    }
    if (job.max_runs != 0 && search.has_more && search.strategy->save_state != NULL) {
        search.strategy->save_state();
    }
    return end;
}
