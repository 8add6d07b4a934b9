#include "recorder/suite/shrink_failure.h"

#include "formats/support/file.h"
#include "recorder/analysis/explain/shrink.h"
#include "recorder/suite/bundle.h"

#include <unistd.h>

/* A second or two. */
#define WORK UINT64_C(12000000)
#define SECONDS 5.0

/* A test with many failing leaves gives each less than the last, so that its total is bounded. */
static struct effort effort_for(const struct test_run *test_run)
{
    const struct run_options *options = test_run->options;
    const size_t share = test_run->result->failures.count + 1;
    return (struct effort){WORK / share, SECONDS / (double)share, options->cancel,
                           options->show_progress};
}

static bool keep_original(const struct test_run *test_run, const char *path, struct text *original)
{
    struct text stem = {0};
    struct error ignored;
    text_append_bytes(&stem, basename(path), strlen(basename(path)) - strlen(".btrace"));
    text_append(&stem, "-original");
    const bool is_reserved =
        bundle_reserve(test_run->session, text_string(&stem), ".btrace", original, &ignored);
    text_free(&stem);
    if (!is_reserved) {
        text_truncate(original, 0);
    }
    return is_reserved && file_copy(path, text_string(original), &ignored);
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
        failure->shrinking = pool_string(pool, text_string(&line));
        text_free(&line);
        trace_close(after);
    }
}

void shrink_failure(const struct test_run *test_run, struct failure *failure)
{
    struct session *session = test_run->session;
    const struct effort effort = effort_for(test_run);
    struct text original = {0};
    struct trace *trace = NULL;
    struct shrink_outcome outcome;
    struct error error;
    if (keep_original(test_run, failure->trace, &original) &&
        trace_open(&trace, text_string(&original), &error) &&
        shrink_run(trace, session->recorder.program, effort, failure->trace, &outcome, &error)) {
        struct pool *pool = test_run->pool;
        failure->original = outcome.is_simpler ? pool_string(pool, text_string(&original)) : NULL;
        describe(trace, outcome, failure, pool);
    }
    if (failure->original == NULL) {
        unlink(text_string(&original));
    }
    if (effort.show != NULL) {
        effort.show(effort.cancel.context, NULL);
    }
    trace_close(trace);
    text_free(&original);
}
