/* Hooks: points whose decisions the test scripts. follower.c keeps the script in step with the run,
 * and step.c works out what one scripted decision means for its point. */
#pragma once

#include "engine/streams/slice.h"

/* A scripted decision. */
struct step {
    enum bt_verb verb;
    size_t count;
    bt_items values;
    bt_site site;
};

struct hook {
    struct name *name;
    bt_site site;
    struct input *input; /* NULL until the point is built */
    bool is_paused, pauses_itself, has_step;
    struct step step;
    /* What bt_pause_until waits for. */
    bool (*is_ready)(size_t buffered, void *);
    void *argument;
    struct list waiters;
};

void hook_note_point(struct input *input);
/* The slice has made its decisions. */
void hook_note_tick(const bt_slice *slice);
/* Waits until every decision scripted so far has been made. */
void hook_barrier(void);
/* For the body when it has returned. */
void hook_finish(void);

/* For a hooked point: plans what it gives its slice's next tick. */
enum outlook hook_outlook(struct input *input);
/* For a hooked in-tick ordering, once it holds the batch: checks the script against it, and plans
 * each place in turn. */
void hook_check_permutation(const struct input *ordering);
void hook_plan_place(struct input *ordering, size_t place);

/* Ends the run unless the step suits the hook's point, which must exist. */
void step_check(const struct hook *hook, const struct step *step);
const char *step_text(const struct hook *hook);
