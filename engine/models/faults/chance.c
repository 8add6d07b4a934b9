/* The program's own draws and faults. */
#include "engine/core/decide.h"
#include "engine/core/job.h"
#include "engine/core/run.h"

uint64_t bt_random_at(bt_site site, const char *label, uint64_t bound)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(label);
    if (bound == 0) {
        run_error("bt_random needs a bound above zero");
    }
    return decide_draw(name_on(run.node, label), site, bound);
}

uint64_t bt_derive_seed_at(bt_site site, const char *label)
{
    RUN_ENTER(site, PHASE_PROPERTY);
    RUN_NEED(label);
    /* The complement keeps it apart from the stream that bt_random has for the same label. */
    return decide_stream_seed(~name_key(label));
}

static void describe_fault(const struct point *point, uint64_t option, struct text *out)
{
    (void)point;
    text_append(out, option == 0 ? "succeed" : "fail");
}

/* Each run gives each label a rate of its own: never, or from 1 in 2 down to 1 in 128. Runs in
 * which some faults are absent reach states that runs with all of them do not (Groce and others,
 * "Swarm Testing", 2012). */
static uint64_t sample_fault(const struct point *point, uint64_t bits)
{
    if (job.rates.is_set[RATE_FAULT]) {
        return decide_chance(bits, job.rates.of[RATE_FAULT]);
    }
    const uint64_t halvings = hash_at(run.search_seed, point->name->key) % 8;
    return halvings > 0 && bits >> (64 - halvings) == 0;
}

static enum rate rate_of_fault(const struct point *point, uint64_t option)
{
    (void)point, (void)option;
    return RATE_FAULT;
}

bool bt_fault_at(bt_site site, const char *label)
{
    if (run.phase == PHASE_OUTSIDE) {
        return false;
    }
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(label);
    struct name *name = name_on(run.node, label);
    return decide(&(struct point){.kind = DECISION_FAULT,
                                  .option_count = 2,
                                  .name = name,
                                  .site = site,
                                  .occurrence = ++name->decisions,
                                  .describe = describe_fault,
                                  .sample = sample_fault,
                                  .rate_of = rate_of_fault}) == 1;
}
