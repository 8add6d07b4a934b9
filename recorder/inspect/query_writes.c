#include "recorder/inspect/query_writes.h"

#include "recorder/inspect/query_sources.h"
#include "recorder/inspect/query_steps.h"
#include "recorder/inspect/query_variables.h"

#include <string.h>

static bool refuse(bool is_forward, bool is_local, struct error *error)
{
    return error_set(error, "%s",
                     is_forward ? "nothing changes it from here on"
                     : is_local ? "nothing has changed it since its function was called"
                                : "nothing has changed it");
}

/* Whether a pass of the second probe is the start or the end of the local's own call. */
static bool leaves_call(const struct pause *pause, const struct activation *call, bool is_forward)
{
    return pause->registers.general[REGISTER_STACK_POINTER] ==
           call->top - (is_forward ? 0 : sizeof(uint64_t));
}

/* Forwards it stops after the write, and backwards before it. */
static bool reach_write(struct query_session *session, const struct sources *sources,
                        bool is_forward, struct error *error)
{
    SCOPED(array_release) probe_array probes = {0};
    if (!sources_list_probes(sources, PROBE_WRITE, &probes, error)) {
        return false;
    }
    const struct activation *call = &sources->activation;
    if (call->entry != 0) {
        array_push(&probes, query_pass_probe(session, call->task,
                                             is_forward ? call->return_address : call->entry));
    }
    query_note_move(session);
    for (;;) {
        struct halt halt;
        if (!(is_forward ? inspector_forward : inspector_backward)(session->inspector, &probes, 0,
                                                                   &halt, error)) {
            return false;
        }
        if (halt.kind == HALT_CANCELLED) {
            return error_set(error, "cancelled");
        }
        if (halt.kind == HALT_PROBE && halt.probe.kind == PROBE_WRITE) {
            return true;
        }
        if (halt.kind != HALT_PROBE ||
            leaves_call(inspector_pause(session->inspector), call, is_forward)) {
            return refuse(is_forward, call->entry != 0, error);
        }
    }
}

static const char *read_here(struct query_session *session, const char *anchored, struct pool *pool)
{
    const struct scope scope = {.task = inspector_pause(session->inspector)->task};
    const char *value = query_value(session, scope, anchored, pool, &error_ignored);
    return value == NULL ? "?" : value;
}

/* From one side of a write, reads the values on both, and ends before it. */
static bool read_around(struct query_session *session, const struct sources *sources, bool is_after,
                        struct found_write *found, struct pool *pool, struct error *error)
{
    SCOPED(excursion_end) struct excursion excursion = excursion_begin(session);
    *(is_after ? &found->value : &found->was) = read_here(session, found->anchored, pool);
    if (!reach_write(session, sources, !is_after, error)) {
        return false;
    }
    *(is_after ? &found->was : &found->value) = read_here(session, found->anchored, pool);
    excursion.stays = is_after;
    return true;
}

static bool follow_memory(struct query_session *session, struct scope scope,
                          struct write_search search, struct found_write *found, struct pool *pool,
                          struct error *error)
{
    SCOPED(sources_free) struct sources sources = {0};
    if (!sources_find(session, scope, found->anchored, &sources, error)) {
        return false;
    }
    /* A write to a bit-field's word may be one to its neighbour. */
    const bool may_share = sources.watched.items[0].size <= sizeof(uint64_t);
    bool passes_one = search.stands_at_write;
    do {
        if ((search.is_forward && passes_one && !reach_write(session, &sources, true, error)) ||
            !reach_write(session, &sources, search.is_forward, error) ||
            !read_around(session, &sources, search.is_forward, found, pool, error)) {
            return false;
        }
        passes_one = true;
    } while (may_share && strcmp(found->was, found->value) == 0);
    return true;
}

/* The frame that is so many from the outermost, if it is still of this function. */
static bool find_frame(struct query_session *session, struct scope *scope, size_t depth,
                       const char *function)
{
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) stack_frame_array frames = {0};
    query_stack(session, scope->task, &frames, &pool, &error_ignored);
    scope->level = frames.count - depth;
    return frames.count >= depth && strcmp(frames.items[scope->level].function, function) == 0;
}

/* A register cannot be watched, so its frame is stepped, a line at a time. */
static bool follow_register(struct query_session *session, struct scope scope, const char *name,
                            struct write_search search, struct found_write *found,
                            struct pool *pool, struct error *error)
{
    SCOPED(array_release) stack_frame_array frames = {0};
    const char *value = query_value(session, scope, name, pool, error);
    if (value == NULL || !query_stack(session, scope.task, &frames, pool, error)) {
        return false;
    }
    const size_t depth = frames.count - scope.level;
    const char *function = frames.items[scope.level].function;
    for (bool passes_one = search.is_forward && search.stands_at_write;; passes_one = false) {
        SCOPED(excursion_end) struct excursion line = excursion_begin(session);
        if (!query_step(session, scope, (struct line_step){.is_backward = !search.is_forward},
                        error) ||
            !find_frame(session, &scope, depth, function)) {
            return mi_is_lost(session->mi) ? false : refuse(search.is_forward, true, error);
        }
        const char *other = query_value(session, scope, name, pool, &error_ignored);
        other = other == NULL ? "?" : other;
        const bool has_changed = !passes_one && strcmp(other, value) != 0;
        line.stays = !(has_changed && search.is_forward);
        if (has_changed) {
            found->was = search.is_forward ? value : other;
            found->value = search.is_forward ? other : value;
            return true;
        }
        value = other;
    }
}

static bool is_local(struct query_session *session, struct scope scope, const char *expression)
{
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) named_value_array locals = {0};
    query_locals(session, scope, &locals, &pool, &error_ignored);
    ARRAY_EACH (local, &locals) {
        const size_t length = strlen(local->name);
        if (strncmp(expression, local->name, length) == 0 &&
            (expression[length] == '\0' || expression[length] == '.')) {
            return true;
        }
    }
    return false;
}

bool query_go_to_write(struct query_session *session, struct scope scope, const char *expression,
                       struct write_search search, struct found_write *found, struct pool *pool,
                       struct error *error)
{
    SCOPED(excursion_end) struct excursion excursion = excursion_begin(session);
    found->anchored = query_anchor(session, scope, expression, search.anchor_slot, pool);
    if (found->anchored == NULL && !is_local(session, scope, expression)) {
        return query_value(session, scope, expression, pool, error) != NULL &&
               error_set(error, "it is no variable, and no part of one");
    }
    excursion.stays = found->anchored != NULL
                          ? follow_memory(session, scope, search, found, pool, error)
                          : follow_register(session, scope, expression, search, found, pool, error);
    return excursion.stays;
}
