#include "engine/models/streams/script_steps.h"

#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/models/streams/operand.h"
#include "engine/platform/region.h"

struct cue {
    const char *point, *operand;
    bt_site site;
    enum bt_verb verb;
    size_t count;
    bool joins;   /* the step of the cue before it */
    size_t place; /* of its point, among those of the script */
};

static LASTING ARRAY(struct cue) cues;
static LASTING size_t point_count;

static struct {
    ARRAY(struct hook *) hooks;
    /* The cues of the step that is waiting to begin. */
    const struct cue *first, *end;
    struct list waiters;
    bool has_seen_an_end;
} progress;

#define EACH_WAITING(cue) for (const struct cue *cue = progress.first; cue < progress.end; cue++)

void cues_load(void)
{
    struct map places = {0};
    struct record record;
    cues.count = 0;
    for (size_t position = 0; job_read(&position, &record);) {
        if (record.type == RECORD_CUE) {
            const char *site = record.text + strlen(record.text) + 1;
            const uint64_t key = name_key(record.text);
            if (map_get(&places, key).number == 0) {
                const uint64_t number = places.count + 1;
                map_put(&places, key, MAP_NUMBER(number));
            }
            array_push(&cues,
                       (struct cue){record.text, site + strlen(site) + 1, site,
                                    (enum bt_verb)record.cue.verb, record.cue.count,
                                    record.cue.joins != 0, map_get(&places, key).number - 1});
        }
    }
    point_count = places.count;
    map_free(&places);
}

static struct hook *hook_of(const struct cue *cue)
{
    return progress.hooks.items[cue->place];
}

static bool is_decision(const struct cue *cue)
{
    return cue->verb < BT_VERB_PAUSE;
}

static bool is_wait(const struct cue *cue)
{
    return cue->verb >= BT_VERB_PAUSE_UNTIL_COUNT;
}

static struct step step_of(const struct cue *cue)
{
    return (struct step){.verb = cue->verb, .count = cue->count, .site = cue->site};
}

/* Pauses take effect as soon as their step is reached, as they do in C. */
static void reach_next_step(void)
{
    const struct cue *const last = cues.items + cues.count;
    progress.first = progress.end;
    while (progress.end < last && (progress.end == progress.first || progress.end->joins)) {
        if (!is_decision(progress.end)) {
            hook_pause(hook_of(progress.end), progress.end->verb);
        }
        progress.end++;
    }
}

/* The first cue of the waiting step that cannot be given yet, or NULL. */
static const struct cue *find_obstacle(void)
{
    EACH_WAITING(cue)
    {
        const struct hook *hook = hook_of(cue);
        if (!is_decision(cue) && !is_wait(cue)) {
            continue;
        }
        if (!hook_is_built(hook)) {
            return cue;
        }
        run.site = cue->site;
        step_check_verb(hook, cue->verb, cue->count);
        if (hook_group_of_script.hooks.count > 0 ||
            (is_wait(cue) && hook->input->lanes.items.count < cue->count)) {
            return cue;
        }
    }
    return NULL;
}

static void give_decision(const struct cue *cue)
{
    struct hook *hook = hook_of(cue);
    const struct group *group = hook->group;
    const struct hook *other = group->hooks.count == 0 ? hook : group->hooks.items[0];
    run.site = cue->site;
    if (hook->has_step) {
        run_error("%s is given two decisions in one step", hook->name->text);
    }
    if (other->input->slice != hook->input->slice) {
        run_error("%s and %s belong to different slices, so no one tick takes both; give each a "
                  "step of its own, beginning with '- '",
                  other->name->text, hook->name->text);
    }
    struct step step = step_of(cue);
    operand_read(cue->operand, hook->input, &step);
    hook_give(hook, step);
}

static bool is_finished(void)
{
    return progress.first == progress.end && hook_group_of_script.hooks.count == 0;
}

void cues_advance(void)
{
    const bt_site site = run.site;
    while (progress.first < progress.end && find_obstacle() == NULL) {
        EACH_WAITING(cue)
        {
            if (is_decision(cue)) {
                give_decision(cue);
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

bt_site cues_site(void)
{
    const struct group *group = &hook_group_of_script;
    return group->hooks.count > 0          ? group->hooks.items[0]->step.site
           : progress.first < progress.end ? progress.first->site
                                           : array_last(&cues).site;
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
    const struct cue *cue = find_obstacle();
    run.site = cue == NULL ? site : cue->site;
    if (cue != NULL && !hook_is_built(hook_of(cue))) {
        hook_report_missing(hook_of(cue));
    }
    if (cue != NULL) {
        hook_report_endless(hook_of(cue), step_wait_text(cue->verb, cue->count));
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

void cues_note_end(bool has_ended)
{
    progress.has_seen_an_end = has_ended;
}

void cues_begin_run(void)
{
    if (cues.count == 0) {
        return;
    }
    for (const struct cue *cue = cues.items; progress.hooks.count < point_count; cue++) {
        if (cue->place == progress.hooks.count) {
            struct hook *hook = hook_named(node_of_test, cue->point, cue->site);
            hook->group = &hook_group_of_script;
            array_push(&progress.hooks, hook);
        }
    }
    progress.end = cues.items;
    reach_next_step();
    run_blame_with(take_blame);
}

void cues_finish(void)
{
    cues_advance();
    while (!is_finished()) {
        if (task_wait(&(struct wait){"waits for the steps of ", "the script", "", &progress.waiters,
                                     BT_FOREVER, WAIT_IS_LOCKSTEP | WAIT_ENDS_IF_STUCK}) ==
            WAKE_STUCK) {
            report_stuck_step();
        }
    }
}
