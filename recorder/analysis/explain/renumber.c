#include "recorder/analysis/explain/renumber.h"

enum {
    POINTS_TRIED = 12,
    /* The draw that a departure adds comes soon after it, but need not be the next. */
    FIRST_DRAWS_TRIED = 3,
    FAULTS_TRIED = 4,
    COUNTS_TRIED = 2,
    NEIGHBOURS_TRIED = 12,
};

static bool has_name(const struct indexed_decision *entry, const char *name)
{
    return strcmp(entry->pin.name, name) == 0;
}

/* The draws of `first`'s point, from it on, move by `distance`. */
static bool try_draws(const struct decision_index *index, const struct indexed_decision *left_out,
                      const struct indexed_decision *first, int distance,
                      struct renumber_trial trial)
{
    SCOPED(array_release) pin_array pins = {0};
    ARRAY_EACH (entry, &index->entries) {
        const bool moves = entry >= first && entry->is_input && has_name(entry, first->pin.name);
        const bool is_overwritten = moves && entry == first && distance < 0;
        if (entry != left_out && !is_overwritten && (moves || entry->pick != 0)) {
            array_push(&pins, entry->pin);
            array_last(&pins).occurrence += moves ? (uint64_t)distance : 0;
        }
    }
    return trial.accepts(trial.context, &pins) &&
           (trial.confirms == NULL || trial.confirms(trial.context, first->pin.name, distance));
}

bool renumber_draws(const struct decision_index *index, const struct indexed_decision *left_out,
                    struct renumber_trial trial)
{
    struct {
        const char *name;
        int tries;
    } points[POINTS_TRIED] = {0};
    for (const struct indexed_decision *entry = left_out + 1; entry <= &array_last(&index->entries);
         entry++) {
        if (!entry->is_input || entry->kind != DECISION_RANDOM) {
            continue;
        }
        size_t at = 0;
        while (at < POINTS_TRIED && points[at].name != NULL && !has_name(entry, points[at].name)) {
            at++;
        }
        if (at < POINTS_TRIED && points[at].tries++ < FIRST_DRAWS_TRIED) {
            points[at].name = entry->pin.name;
            if (try_draws(index, left_out, entry, -1, trial) ||
                try_draws(index, left_out, entry, 1, trial)) {
                return true;
            }
        }
    }
    return false;
}

static bool try_fault_at(const struct decision_index *index,
                         const struct indexed_decision *left_out,
                         const struct indexed_decision *fault, const char *name,
                         uint64_t occurrence, struct renumber_trial trial)
{
    SCOPED(array_release) pin_array pins = {0};
    ARRAY_EACH (entry, &index->entries) {
        if (entry != left_out && entry->pick != 0) {
            array_push(&pins, entry->pin);
            if (entry == fault) {
                array_last(&pins).name = name;
                array_last(&pins).occurrence = occurrence;
            }
        }
    }
    return trial.accepts(trial.context, &pins);
}

static bool move_fault(const struct decision_index *index, const struct indexed_decision *left_out,
                       const struct indexed_decision *fault, struct renumber_trial trial)
{
    const struct pin *pin = &fault->pin;
    for (uint64_t step = 1; step <= COUNTS_TRIED; step++) {
        if ((step < pin->occurrence &&
             try_fault_at(index, left_out, fault, pin->name, pin->occurrence - step, trial)) ||
            try_fault_at(index, left_out, fault, pin->name, pin->occurrence + step, trial)) {
            return true;
        }
    }
    for (int direction = -1; decision_follows_tick(fault) && direction <= 1; direction += 2) {
        const struct indexed_decision *other = fault;
        for (int tries = 0; tries < NEIGHBOURS_TRIED; tries++) {
            other = decision_index_next_gap(index, other, direction);
            if (other == NULL) {
                break;
            }
            if (try_fault_at(index, left_out, fault, other->pin.name, other->pin.occurrence,
                             trial)) {
                return true;
            }
        }
    }
    return false;
}

bool renumber_faults(const struct decision_index *index, const struct indexed_decision *left_out,
                     struct renumber_trial trial)
{
    int tries = 0;
    for (const struct indexed_decision *entry = left_out + 1;
         entry <= &array_last(&index->entries) && tries < FAULTS_TRIED; entry++) {
        if (entry->is_departure && entry->kind == DECISION_FAULT && entry->pin.part == 0 &&
            !pin_is_of_overtaking(&entry->pin)) {
            tries++;
            if (move_fault(index, left_out, entry, trial)) {
                return true;
            }
        }
    }
    return false;
}
