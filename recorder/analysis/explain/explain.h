/* Finds out why a run failed, by running variations of it. The answer depends only on the trace and
 * the program. */
#pragma once

#include "recorder/analysis/explain/chain.h"
#include "recorder/analysis/explain/decision_index.h"

/* What became of the run without one departure. */
struct need {
    const struct indexed_decision *entry;
    enum finding finding;
    const char *instead; /* with FINDING_OTHER, how the run ended */
    /* The failure came back once later draws had been moved to match. The finding is then
     * FINDING_SAME. */
    bool only_moves_draws;
};

/* Runs that were the same up to a tick, and went on at random from its start. */
struct failure_sample {
    uint64_t tick;
    uint64_t runs, failures;
};

/* A zeroed one is empty. Its strings are in the pool of its index. */
struct explanation {
    struct decision_index index;
    ARRAY(struct need) needs; /* of the latest departures, in the order of the run */
    struct chain chain;
    bool lacks_accesses; /* the chain had none to follow */
    /* The last decision whose change makes the run pass, or NULL. Adding a fault or changing a draw
     * counts only if nothing else does, since that hides a failure more often than it explains. */
    const struct indexed_decision *decisive;
    uint64_t passing_pick;
    const char *passing_text;             /* the changed decision: "count#1: reveal 2" */
    const char *passing_words;            /* the same, as in plain_words.h */
    ARRAY(struct failure_sample) samples; /* by tick */
    bool is_cut_short; /* the budget ran out on the needs, the decisive or the samples */
};

/* Writes the passing twin, if there is one, to `twin_path` unless that is NULL. Being cancelled is
 * an error. Call explanation_free whatever the result. */
bool explain_run(struct trace *trace, const struct program *program, struct cancel cancel,
                 void (*show)(void *context, const char *line), const char *twin_path,
                 struct explanation *explanation, struct error *error);
void explanation_free(struct explanation *explanation);

/* Whether a departure in this tick was found only to move later draws. */
bool explanation_excuses(const struct explanation *explanation, uint64_t tick);
/* The latest sample from at or before `tick`, or NULL. */
const struct failure_sample *explanation_sample_at(const struct explanation *explanation,
                                                   uint64_t tick);

static inline unsigned sample_percent(const struct failure_sample *sample)
{
    return (unsigned)(100 * sample->failures / sample->runs);
}
