/* gdb makes each step, and knows nothing of whose code it is in. */
#include "recorder/inspect/query_steps.h"

#include "recorder/inspect/query_state.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* A header's function may call the user's, as std::function does, so it is followed for this
     * many lines before it is passed over. */
    HEADER_LINES_MAX = 64
};

/* Where a task stands, in the user's terms. */
struct standing {
    bool has_users_frame, has_line; /* the latter, of the innermost frame */
    size_t level, depth;            /* of the user's frame, from the innermost and the outermost */
    uint32_t line;
};

/* Of the first frame of the user's that is at most this deep. */
static bool find_standing(struct query_session *session, uint64_t task, size_t depth_max,
                          struct standing *standing, struct error *error)
{
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) stack_frame_array frames = {0};
    *standing = (struct standing){0};
    if (query_task(session, task) == NULL) {
        return true;
    }
    if (!query_stack(session, task, &frames, &pool, error)) {
        return false;
    }
    standing->has_line = frames.count > 0 && frames.items[0].site.path != NULL;
    ARRAY_EACH (frame, &frames) {
        if (frame->is_users && frames.count - frame->level <= depth_max) {
            *standing = (struct standing){true, standing->has_line, frame->level,
                                          frames.count - frame->level, frame->site.line};
            break;
        }
    }
    return true;
}

/* `has_ended` says that it met an end of the run, or the start of the task. */
static bool command_move(struct query_session *session, struct scope scope, const char *command,
                         bool is_backward, bool *has_ended, struct error *error)
{
    SCOPED(pool_free) struct pool pool = {0};
    if (!query_select(session, scope, error)) {
        return false;
    }
    json_auto_t *stop = mi_ask(
        session->mi, pool_format(&pool, "-exec-%s%s", command, is_backward ? " --reverse" : ""),
        NULL, error);
    session->selected = (struct scope){0, SIZE_MAX};
    query_note_move(session);
    /* The stub gives a failure of its own as a stop without a cause. */
    *has_ended = strcmp(mi_string(stop, "reason"), "no-history") == 0 ||
                 strcmp(mi_string(stop, "reason"), "signal-received") == 0;
    return stop != NULL;
}

static bool is_same_line(const struct standing *left, const struct standing *right)
{
    return left->has_users_frame && left->depth == right->depth && left->line == right->line;
}

static bool refuse_step(struct line_step step, struct error *error)
{
    return error_set(error, "the task %s line of your code",
                     step.is_backward ? "ran no earlier" : "runs no further");
}

static bool step_from(struct query_session *session, uint64_t task, const struct standing *start,
                      struct line_step step, struct error *error)
{
    const size_t depth_max = step.enters_calls || !start->has_users_frame ? SIZE_MAX : start->depth;
    struct standing here = *start;
    /* The call that the task stands in is finished, whatever it would call. */
    int header_lines = start->level > 0 ? HEADER_LINES_MAX : 0;
    for (;;) {
        const bool is_outside = !here.has_users_frame || here.level > 0;
        const bool follows_header = is_outside && here.has_line &&
                                    header_lines++ < HEADER_LINES_MAX &&
                                    (step.enters_calls || !here.has_users_frame);
        if (!here.has_users_frame && !follows_header) {
            return refuse_step(step, error);
        }
        const bool finishes = is_outside && !follows_header;
        const char *command = finishes                          ? "finish"
                              : step.enters_calls || is_outside ? "step"
                                                                : "next";
        bool has_ended = false;
        if (!command_move(session, (struct scope){task, finishes ? here.level - 1 : 0}, command,
                          step.is_backward, &has_ended, error) ||
            !find_standing(session, task, depth_max, &here, error)) {
            return false;
        }
        const bool is_running = inspector_pause(session->inspector)->task == task;
        const bool is_new = here.has_users_frame && !is_same_line(start, &here);
        if (has_ended) {
            return (is_running && is_new) || refuse_step(step, error);
        }
        if (is_new && here.level == 0) {
            return true;
        }
    }
}

bool query_step(struct query_session *session, struct scope scope, struct line_step step,
                struct error *error)
{
    SCOPED(excursion_end) struct excursion excursion = excursion_begin(session);
    struct standing start;
    if (!find_standing(session, scope.task, SIZE_MAX, &start, error) ||
        (scope.level > start.level &&
         !find_standing(session, scope.task, start.depth + start.level - scope.level, &start,
                        error))) {
        return false;
    }
    excursion.stays = step_from(session, scope.task, &start, step, error);
    return excursion.stays;
}

static bool is_in_tick(struct query_session *session, uint64_t tick)
{
    return inspector_tick(session->inspector) == tick &&
           inspector_pause(session->inspector)->place == PAUSE_AT_INSTRUCTION;
}

static bool go_to_first_line(struct query_session *session, uint64_t tick, struct error *error)
{
    query_note_move(session);
    if (!inspector_go_into(session->inspector, tick, error)) {
        return false;
    }
    const struct scope scope = {.task = inspector_pause(session->inspector)->task};
    struct standing here;
    if (!find_standing(session, scope.task, SIZE_MAX, &here, error)) {
        return false;
    }
    /* At a function's entry its arguments are not yet in place. */
    const bool needs_step =
        is_in_tick(session, tick) &&
        (!here.has_users_frame ||
         query_entry(session, scope) ==
             inspector_pause(session->inspector)->registers.general[REGISTER_CODE_POINTER]);
    if (needs_step) {
        query_step(session, scope, (struct line_step){0}, &error_ignored);
    }
    return (inspector_tick(session->inspector) == tick &&
            (needs_step || is_in_tick(session, tick))) ||
           error_set(error, "tick %" PRIu64 " runs none of your code", tick);
}

/* Makes a step, backwards from the tick's end or else from here, and takes it back unless it ends
 * within the tick. */
static bool step_within(struct query_session *session, uint64_t task, struct line_step step,
                        uint64_t tick)
{
    SCOPED(excursion_end) struct excursion excursion = excursion_begin(session);
    excursion.stays = (!step.is_backward || query_go_after(session, tick, &error_ignored)) &&
                      query_step(session, (struct scope){.task = task}, step, &error_ignored) &&
                      is_in_tick(session, tick);
    return excursion.stays;
}

bool query_enter_tick(struct query_session *session, uint64_t tick, bool is_from_end,
                      struct error *error)
{
    SCOPED(excursion_end) struct excursion excursion = excursion_begin(session);
    excursion.stays = go_to_first_line(session, tick, error);
    const uint64_t task = inspector_pause(session->inspector)->task;
    if (excursion.stays && is_from_end &&
        !step_within(session, task, (struct line_step){.is_backward = true}, tick)) {
        /* A task that ends in the tick leaves no stack to step back in. */
        while (step_within(session, task, (struct line_step){0}, tick)) {
        }
    }
    return excursion.stays;
}
