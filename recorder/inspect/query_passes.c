/* Runs from each pass of a line to the next, and has gdb evaluate an expression there. */
#include "formats/support/parse.h"
#include "formats/trace/trace.h"
#include "recorder/inspect/query_series.h"
#include "recorder/inspect/query_state.h"

#include <inttypes.h>
#include <string.h>

struct pass_search {
    struct query_session *session;
    const char *expression, *task_name;
    struct series *series;
    struct site site;
    probe_array probes;
    uint64_t tick;
    struct map counts; /* of that tick's passes, by address */
};

static void add_place(struct pass_search *search, const json_t *place)
{
    if (mi_number(place, "addr") != 0 && search->probes.count < INSPECTION_PROBES_MAX / 2) {
        array_push(&search->probes, query_pass_probe(search->session, 0, mi_number(place, "addr")));
        search->site = (struct site){pool_string(&search->series->pool, mi_string(place, "file")),
                                     (uint32_t)mi_number(place, "line")};
    }
}

/* A line with no code stands for the next that has some, as it does for a breakpoint. */
static bool find_line(struct pass_search *search, const char *line, struct error *error)
{
    struct query_session *session = search->session;
    const char *colon = strrchr(line, ':');
    uint64_t number = 0;
    if (colon == NULL || colon == line || !parse_number(colon + 1, &number, error) || number == 0 ||
        number > INT32_MAX) {
        return error_set(error, "a line is given as FILE:LINE, not as '%s'", line);
    }
    if (!query_select(session, (struct scope){.task = inspector_pause(session->inspector)->task},
                      error)) {
        return false;
    }
    SCOPED(pool_free) struct pool pool = {0};
    json_auto_t *results = mi_ask(
        session->mi, pool_format(&pool, "-break-insert -d --line %" PRIu64 " --source", number),
        pool_copy(&pool, line, (size_t)(colon - line)), error);
    if (results == NULL) {
        return false;
    }
    const json_t *breakpoint = json_object_get(results, "bkpt");
    const json_t *places = json_object_get(breakpoint, "locations");
    add_place(search, breakpoint);
    for (size_t at = 0; at < json_array_size(places); at++) {
        add_place(search, json_array_get(places, at));
    }
    return mi_tell(session->mi, "-break-delete", NULL, error) &&
           (search->probes.count > 0 || error_set(error, "%s has no code", line));
}

/* A pointer may be null at some passes. Any other fault is the expression's. */
static bool is_fault_of_moment(const struct error *error)
{
    return strstr(error->message, "Cannot access memory") != NULL ||
           strstr(error->message, "optimized out") != NULL ||
           strstr(error->message, "Division by zero") != NULL;
}

static bool read_pass(struct pass_search *search, uint64_t code, struct error *error)
{
    struct query_session *session = search->session;
    struct pool *pool = &search->series->pool;
    if (inspector_tick(session->inspector) != search->tick) {
        search->tick = inspector_tick(session->inspector);
        map_free(&search->counts);
    }
    const uint64_t number = map_get(&search->counts, code).number + 1;
    map_put(&search->counts, code, MAP_NUMBER(number));
    const struct trace_tick *tick = trace_read_tick(session->trace, search->tick, error);
    if (tick == NULL ||
        (search->task_name != NULL && strcmp(search->task_name, tick->actor.name) != 0)) {
        return tick != NULL;
    }
    struct reading pass = {search->tick, pool_string(pool, tick->actor.name), search->site,
                           .code = code, .number = number};
    struct scope scope = {.task = inspector_pause(session->inspector)->task};
    pass.value = query_value(session, scope, search->expression, pool, error);
    /* The line may begin with a call that was inlined, whose frame is then the innermost. */
    if (pass.value == NULL && query_find_scope(session, search->expression, false, &scope, error)) {
        pass.value = query_value(session, scope, search->expression, pool, error);
    }
    if (pass.value == NULL && !is_fault_of_moment(error)) {
        return false;
    }
    if (pass.value == NULL) {
        pass.value = pool_format(pool, "<%s>", error->message);
    }
    array_push(&search->series->readings, pass);
    return true;
}

bool query_passes(struct query_session *session, const char *line, const char *expression,
                  const char *task_name, struct series *series, struct error *error)
{
    struct pass_search search = {.session = session, expression, task_name, series};
    SCOPED(excursion_end)
    __attribute__((unused)) struct excursion excursion = excursion_begin(session);
    /* By the end, every library has been loaded. */
    bool is_sound =
        query_check_expression(expression, error) &&
        (find_line(&search, line, error) ||
         (query_go_after(session, trace_summary(session->trace)->tick_count - 1, error) &&
          find_line(&search, line, error))) &&
        travel_move(session->inspector, &(struct position){0}, error);
    for (struct halt halt = {.kind = HALT_PROBE}; is_sound && halt.kind == HALT_PROBE;) {
        query_note_move(session);
        is_sound = inspector_forward(session->inspector, &search.probes, 0, &halt, error) &&
                   (halt.kind != HALT_CANCELLED || error_set(error, "cancelled")) &&
                   (halt.kind != HALT_PROBE || read_pass(&search, halt.probe.address, error));
    }
    map_free(&search.counts);
    array_free(&search.probes);
    return is_sound;
}

bool query_go_to_pass(struct query_session *session, const struct reading *pass,
                      struct error *error)
{
    /* Only from then on is the module that holds the line sure to be known. */
    if (!query_go_after(session, pass->tick, error)) {
        return false;
    }
    const struct probe probe = query_pass_probe(session, 0, pass->code);
    return inspector_go_to_event(session->inspector, &probe,
                                 &(struct sighting){.tick = pass->tick, .number = pass->number},
                                 error);
}
