#include "recorder/analysis/explain/decision_index.h"

#include "recorder/replay/export.h"

enum {
    TICKS_BETWEEN_LOOKS = 4096,
    RIVALS_SEARCHED = 64,
};

static uint64_t find_rival(struct trace *trace, const struct trace_decision *decision)
{
    struct text wanted = {0};
    struct text text = {0};
    occurrence_describe(decision->rival.name, decision->rival.occurrence, 0, &wanted);
    uint64_t found = 1;
    for (uint64_t option = 2; option < decision->option_count && option < RIVALS_SEARCHED;
         option++) {
        text_truncate(&text, 0);
        trace_option(trace, decision, option, &text);
        found = option_matches(text_string(&text), text_string(&wanted)) ? option : found;
    }
    text_free(&wanted);
    text_free(&text);
    return found;
}

static void list_plainer(struct trace *trace, const struct trace_decision *decision,
                         struct turn *turn, struct pool *pool)
{
    const size_t count =
        decision->pick < RECORD_OPTIONS_LISTED ? decision->pick : RECORD_OPTIONS_LISTED;
    turn->plainer = (const char **)pool_allocate(pool, count * sizeof *turn->plainer);
    struct text text = {0};
    while (turn->plainer_count < count &&
           trace_option(trace, decision, turn->plainer_count, &text)) {
        turn->plainer[turn->plainer_count++] = pool_string(pool, text_string(&text));
        text_truncate(&text, 0);
    }
    text_free(&text);
}

static void add_turn(struct outline *outline, struct trace *trace,
                     const struct trace_decision *decision)
{
    const bool is_schedule = decision->kind == DECISION_SCHEDULE;
    struct turn turn = {
        .index = decision->index,
        .tick = decision->tick,
        .kind = decision->kind,
        .pick = decision->pick,
        .option_count = decision->option_count,
        .rival_option = is_schedule && decision->pick == 0 ? find_rival(trace, decision) : 1,
        .is_departure = decision->is_departure,
        .pin = export_pin(trace, decision, &outline->pool),
        .pins_before = outline->pins.count,
    };
    if (decision->site.path != NULL) {
        turn.site =
            (struct site){pool_string(&outline->pool, decision->site.path), decision->site.line};
    }
    if (decision->is_departure && !is_schedule && decision->kind != DECISION_FAULT) {
        list_plainer(trace, decision, &turn, &outline->pool);
    }
    if (decision->pick != 0) {
        array_push(&outline->pins, turn.pin);
    }
    array_push(&outline->turns, turn);
}

bool outline_read(struct outline *outline, struct trace *trace, struct lab *lab,
                  struct error *error)
{
    outline_free(outline);
    const struct trace_summary *summary = trace_summary(trace);
    if (summary->departure_count > OUTLINE_PINS_MAX) {
        return true;
    }
    for (uint64_t number = 0; number < summary->tick_count; number++) {
        if (number % TICKS_BETWEEN_LOOKS == 0 && !lab_goes_on(lab)) {
            return true;
        }
        const struct trace_tick *tick = trace_read_tick(trace, number, error);
        if (tick == NULL) {
            return false;
        }
        ARRAY_EACH (decision, &tick->decisions) {
            const bool is_recent = summary->decision_count - decision->index <= OUTLINE_RECENT;
            if ((decision->flags & DECISION_IS_AXIS) == 0 &&
                (decision->pick != 0 || (is_recent && decision->option_count > 1))) {
                add_turn(outline, trace, decision);
            }
        }
    }
    outline->is_whole = true;
    return true;
}

void outline_free(struct outline *outline)
{
    pool_free(&outline->pool);
    array_free(&outline->turns);
    array_free(&outline->pins);
    outline->is_whole = false;
}

struct observation outline_try(const struct outline *outline, struct lab *lab, uint64_t *picks,
                               const struct turn *turn, uint64_t pick)
{
    const size_t first = turn->pins_before + (turn->pick != 0);
    const size_t count = outline->pins.count - first;
    const pin_array later = {count == 0 ? NULL : outline->pins.items + first, .count = count};
    picks[turn->index] = pick;
    const struct observation seen =
        lab_try(lab, (struct attempt){picks, turn->index + 1, .pins = &later});
    picks[turn->index] = turn->pick;
    return seen;
}
