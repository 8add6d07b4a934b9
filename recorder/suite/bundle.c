#include "recorder/suite/bundle.h"

#include "formats/support/file.h"
#include "formats/support/interrupt.h"
#include "recorder/program/store.h"
#include "recorder/replay/export.h"

enum {
    /* A script with more pins than this would be slow to write, and nobody could review it. */
    SCRIPT_DEPARTURES_MAX = 100000
};

static bool make_folder(struct session *session, struct error *error)
{
    struct report *report = session->report;
    SCOPED(text_free) struct text path = {0};
    if (report->bundle == NULL && store_reserve_folder(session->options->out, &path, error)) {
        report->bundle = pool_string(&report->pool, text_string(&path));
    }
    return report->bundle != NULL;
}

const char *bundle_reserve_trace(struct session *session, const char *stem, struct error *error)
{
    const struct run_options *options = session->options;
    if (!options->only_plans && !make_folder(session, error)) {
        return NULL;
    }
    struct text text = {0};
    const char *folder = options->only_plans ? options->out : session->report->bundle;
    const bool is_reserved = store_reserve(folder, stem, ".btrace", &text, error);
    const char *path = pool_take(&session->report->pool, &text);
    return is_reserved ? path : NULL;
}

static bool write_script(struct failure *failure, struct pool *pool, struct error *error)
{
    const int stem_size = (int)(strrchr(failure->trace, '.') - failure->trace);
    const char *path = pool_format(pool, "%.*s.yaml", stem_size, failure->trace);
    SCOPED(trace_release) struct trace *trace = NULL;
    SCOPED(script_free) struct script script = {0};
    SCOPED(text_free) struct text yaml = {0};
    const bool written =
        trace_open(&trace, failure->trace, error) && export_script(trace, false, &script, error) &&
        script_write(&script, &yaml, error) && file_write(path, yaml.bytes, yaml.size, error);
    failure->script = written ? path : NULL;
    return written;
}

/* Frees `json`. */
static bool write_json(struct report *report, const char *name, struct text *json,
                       struct error *error)
{
    const char *path = pool_format(&report->pool, "%s/%s", report->bundle, name);
    const bool written = file_write(path, json->bytes, json->size, error);
    text_free(json);
    return written;
}

bool bundle_finish(struct session *session, struct error *error)
{
    struct report *report = session->report;
    if (!make_folder(session, error)) {
        return false;
    }
    bool written = true;
    ARRAY_EACH (test, &report->tests) {
        ARRAY_EACH (failure, &test->failures) {
            if (failure->trace != NULL && failure->departure_count <= SCRIPT_DEPARTURES_MAX) {
                /* `backtick script` can still make one that was interrupted. */
                written = (write_script(failure, &report->pool, error) || interrupt_is_overdue()) &&
                          written;
            }
        }
    }
    struct text json = {0};
    report_write_plan(report, PATHS_FROM_BUNDLE, &json);
    written = write_json(report, "plan.json", &json, error) && written;
    report_write_json(report, PATHS_FROM_BUNDLE, &json);
    return write_json(report, "results.json", &json, error) && written;
}
