#include "recorder/suite/shrink_failure.h"

#include "formats/support/file.h"
#include "recorder/analysis/explain/shrink.h"
#include "recorder/suite/bundle.h"

#include <unistd.h>

/* A second or two. */
#define WORK UINT64_C(12000000)
#define SECONDS 5.0

/* Returns the path of a copy of the trace, or NULL. */
static const char *keep_original(const struct test_run *test_run, const char *path)
{
    const int name_size = (int)(strlen(basename(path)) - strlen(".btrace"));
    const char *stem = pool_format(test_run->pool, "%.*s-original", name_size, basename(path));
    struct error ignored;
    const char *copy = bundle_reserve_trace(test_run->session, stem, &ignored);
    if (copy != NULL && !file_copy(path, copy, &ignored)) {
        unlink(copy);
        return NULL;
    }
    return copy;
}

static void describe(struct trace *before, struct shrink_outcome outcome, struct failure *failure,
                     struct pool *pool)
{
    struct trace *after = NULL;
    struct error ignored;
    if ((outcome.is_simpler || outcome.stop != EXPERIMENT_GOING) &&
        trace_open(&after, failure->trace, &ignored)) {
        struct text line = {0};
        shrink_describe(trace_summary(before), trace_summary(after), outcome, &line);
        failure->shrinking = pool_take(pool, &line);
        trace_close(after);
    }
}

void shrink_failure(const struct test_run *test_run, struct failure *failure)
{
    /* A test with many failing leaves gives each less than the last, to bound its total. */
    const size_t share = test_run->result->failures.count + 1;
    const struct effort effort = {WORK / share, SECONDS / (double)share, test_run->options->cancel,
                                  test_run->options->show_progress};
    const struct program *program = test_run->session->recorder.program;
    const char *original = keep_original(test_run, failure->trace);
    struct trace *trace = NULL;
    struct shrink_outcome outcome;
    struct error error;
    if (original != NULL && trace_open(&trace, original, &error) &&
        shrink_run(trace, program, effort, failure->trace, &outcome, &error)) {
        failure->original = outcome.is_simpler ? original : NULL;
        describe(trace, outcome, failure, test_run->pool);
    }
    if (original != NULL && failure->original == NULL) {
        unlink(original);
    }
    if (effort.show != NULL) {
        effort.show(effort.cancel.context, NULL);
    }
    trace_close(trace);
}
