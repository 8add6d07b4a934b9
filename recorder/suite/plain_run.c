#include "recorder/suite/plain_run.h"

#include "recorder/suite/progress.h"
#include "recorder/suite/test_run.h"

static void pass_output_on(void *context, const struct record *record)
{
    const struct run_options *options = ((const struct test_run *)context)->options;
    if (record->type == RECORD_OUTPUT) {
        options->on_output(options->context, record->text, record->text_size);
    }
}

bool plain_run_skips(const struct test_run *test_run, const struct job_ending *ending)
{
    return test_run->session->searcher.program->invocation.is_exec && !ending->cancelled &&
           ending->progress.run_status == SKIP_STATUS;
}

void plain_run_note_skip(struct test_run *test_run)
{
    struct test_result *result = test_run->result;
    result->verdict = VERDICT_HALTED;
    result->message =
        pool_format(test_run->pool, "skipped: the plain run exited with %d", SKIP_STATUS);
    result->runs = 1;
    result->failed_runs = 0;
    result->leaves.count = 0;
}

bool plain_run_make(struct test_run *test_run, struct error *error)
{
    const struct run_options *options = test_run->options;
    struct worker *worker = &test_run->session->searcher;
    const bool is_exec = worker->program->invocation.is_exec;
    if ((!is_exec || test_run->is_one_plain_run) && options->on_output == NULL) {
        return true;
    }
    struct scenario scenario = test_run_scenario(test_run);
    scenario.compares_output = false;
    struct request request = {.job = job_of_one_plain_run(test_run->test->index),
                              .scenario = &scenario,
                              .cancel = options->cancel,
                              .progress_callback = progress_callback_of(test_run),
                              .context = test_run};
    if (options->on_output != NULL) {
        request.job.flags |= JOB_REPORTS_OUTPUT;
        request.listen = pass_output_on;
    }
    struct job_ending ending;
    if (!worker_run(worker, &request, &ending, error)) {
        return false;
    }
    if (plain_run_skips(test_run, &ending)) {
        plain_run_note_skip(test_run);
        test_run->result->ticks = ending.progress.run_ticks;
    }
    return true;
}
