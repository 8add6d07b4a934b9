#include "engine/models/streams/script_steps.h"

#include "engine/core/job.h"
#include "engine/core/task.h"
#include "engine/models/streams/operand.h"
#include "engine/platform/region.h"

struct loaded_step {
    const char *point, *operand;
    bt_site site;
    enum bt_verb verb;
    size_t count;
    bool joins;   /* it is part of the same step as the one before */
    size_t place; /* of its point, among those of the script */
};

static PERSISTENT ARRAY(struct loaded_step) script_steps;
static PERSISTENT size_t point_count;

static struct {
    ARRAY(struct hook *) hooks;
    /* The parts of the step that is waiting to begin. */
    const struct loaded_step *first, *end;
    struct list waiters;
    bool has_seen_an_end;
} progress;

#define EACH_WAITING(script_step)                                                                  \
    for (const struct loaded_step *script_step = progress.first; script_step < progress.end;       \
         script_step++)

void script_steps_load(void)
{
    SCOPED(map_free) struct map places = {0};
    struct record record;
    script_steps.count = 0;
    for (size_t position = 0; job_read(&position, RECORD_SCRIPT_STEP, &record);) {
        const char *site = record.text + strlen(record.text) + 1;
        const uint64_t key = name_key(record.text);
        if (map_get(&places, key).number == 0) {
            const uint64_t number = places.count + 1;
            map_put(&places, key, MAP_NUMBER(number));
        }
        array_push(&script_steps,
                   (struct loaded_step){record.text, site + strlen(site) + 1, site,
                                        (enum bt_verb)record.script_step.verb,
                                        record.script_step.count, record.script_step.joins != 0,
                                        map_get(&places, key).number - 1});
    }
    point_count = places.count;
}

static struct hook *hook_of(const struct loaded_step *script_step)
{
    return progress.hooks.items[script_step->place];
}

static bool is_decision(const struct loaded_step *script_step)
{
    return script_step->verb < BT_VERB_PAUSE;
}

static bool is_wait(const struct loaded_step *script_step)
{
    return script_step->verb >= BT_VERB_PAUSE_UNTIL_COUNT;
}

static struct hook_step step_of(const struct loaded_step *script_step)
{
    return (struct hook_step){
        .verb = script_step->verb, .count = script_step->count, .site = script_step->site};
}

/* Pauses take effect as soon as their step is reached, as they do in C. */
static void reach_next_step(void)
{
    const struct loaded_step *const last = script_steps.items + script_steps.count;
    progress.first = progress.end;
    while (progress.end < last && (progress.end == progress.first || progress.end->joins)) {
        if (!is_decision(progress.end)) {
            hook_pause(hook_of(progress.end), progress.end->verb);
        }
        progress.end++;
    }
}

/* The first part of the waiting step that cannot be given yet, or NULL. */
static const struct loaded_step *find_blocker(void)
{
    EACH_WAITING(script_step)
    {
        const struct hook *hook = hook_of(script_step);
        if (!is_decision(script_step) && !is_wait(script_step)) {
            continue;
        }
        if (!hook_is_built(hook)) {
            return script_step;
        }
        run.site = script_step->site;
        step_check_verb(hook, script_step->verb, script_step->count);
        if (hook_group_of_script.hooks.count > 0 ||
            (is_wait(script_step) && hook->input->lanes.items.count < script_step->count)) {
            return script_step;
        }
    }
    return NULL;
}

static void give_decision(const struct loaded_step *script_step)
{
    struct hook *hook = hook_of(script_step);
    const struct group *group = hook->group;
    const struct hook *other = group->hooks.count == 0 ? hook : group->hooks.items[0];
    run.site = script_step->site;
    if (hook->has_step) {
        run_error("%s is given two decisions in one step", hook->name->text);
    }
    if (other->input->slice != hook->input->slice) {
        run_error("%s and %s belong to different slices, so no one tick takes both; give each a "
                  "step of its own, beginning with '- '",
                  other->name->text, hook->name->text);
    }
    struct hook_step step = step_of(script_step);
    operand_read(script_step->operand, hook->input, &step);
    hook_give(hook, step);
}

static bool is_finished(void)
{
    return progress.first == progress.end && hook_group_of_script.hooks.count == 0;
}

void script_steps_advance(void)
{
    const bt_site site = run.site;
    while (progress.first < progress.end && find_blocker() == NULL) {
        EACH_WAITING(script_step)
        {
            if (is_decision(script_step)) {
                give_decision(script_step);
            }
        }
        progress.has_seen_an_end = false;
        reach_next_step();
    }
    run.site = site;
    if (is_finished()) {
        task_wake_all(&progress.waiters);
    }
}

bt_site script_steps_site(void)
{
    const struct group *group = &hook_group_of_script;
    return group->hooks.count > 0          ? group->hooks.items[0]->step.site
           : progress.first < progress.end ? progress.first->site
                                           : array_last(&script_steps).site;
}

/* Returns if no step is stuck. */
static void report_stuck_step(void)
{
    const struct group *group = &hook_group_of_script;
    if (group->hooks.count > 0) {
        if (group->hooks.items[0]->input->slice->actor.state == ACTOR_IDLE) {
            hook_report_stuck(group);
        }
        return;
    }
    const bt_site site = run.site;
    const struct loaded_step *script_step = find_blocker();
    run.site = script_step == NULL ? site : script_step->site;
    if (script_step != NULL && !hook_is_built(hook_of(script_step))) {
        hook_report_missing(hook_of(script_step));
    }
    if (script_step != NULL) {
        hook_report_endless(hook_of(script_step),
                            step_wait_text(script_step->verb, script_step->count));
    }
}

static bool is_withholding(void)
{
    ARRAY_EACH (hook, &progress.hooks) {
        if (hook_is_built(*hook) && (*hook)->input->lanes.items.count > 0) {
            return true;
        }
    }
    return false;
}

/* A run that stops for want of a step's output shows nothing about the program. */
static void take_blame(enum failure_kind failure)
{
    if (failure == FAILURE_DEADLOCK || (failure == FAILURE_HANG && run.is_in_grace) ||
        (failure == FAILURE_EVENTUALLY && is_withholding()) ||
        (failure == FAILURE_CHECK && progress.has_seen_an_end)) {
        report_stuck_step();
    }
}

void script_steps_note_end(bool has_ended)
{
    progress.has_seen_an_end = has_ended;
}

void script_steps_begin_run(void)
{
    if (script_steps.count == 0) {
        return;
    }
    for (const struct loaded_step *script_step = script_steps.items;
         progress.hooks.count < point_count; script_step++) {
        if (script_step->place == progress.hooks.count) {
            struct hook *hook = hook_named(node_of_test, script_step->point, script_step->site);
            hook->group = &hook_group_of_script;
            array_push(&progress.hooks, hook);
        }
    }
    progress.end = script_steps.items;
    reach_next_step();
    run_blame_with(take_blame);
}

void script_steps_finish(void)
{
    script_steps_advance();
    while (!is_finished()) {
        if (task_wait(&(struct wait){"waits for the steps of ", "the script", "", &progress.waiters,
                                     BT_FOREVER, WAIT_IS_LOCKSTEP | WAIT_ENDS_IF_STUCK}) ==
            WAKE_STUCK) {
            report_stuck_step();
        }
    }
}
