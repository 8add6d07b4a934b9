#include "recorder/worker/catalog.h"

#include "formats/support/parse.h"

static void listen(void *context, const struct record *record)
{
    struct catalog *catalog = context;
    if (record->type == RECORD_TEST) {
        const struct test test = {
            pool_string(&catalog->pool, record->text), catalog->tests.count,
            record->test.mode < MODE_COUNT ? (enum mode)record->test.mode : MODE_AUTO,
            record->test.runs, (enum race_points)(record->test.race_points % RACE_POINTS_COUNT)};
        array_push(&catalog->tests, test);
    } else if (record->type == RECORD_TALLY && record->tally.kind == TALLY_SOMETIMES) {
        array_push(&catalog->sometimes, pool_string(&catalog->pool, record->text));
    }
}

bool catalog_read(struct catalog *catalog, struct worker *worker, const struct limits *limits,
                  struct error *error)
{
    *catalog = (struct catalog){0};
    const struct scenario scenario = {.limits = *limits};
    const struct request request = {
        .job = {.kind = JOB_LIST}, .scenario = &scenario, .listen = listen, .context = catalog};
    struct job_ending ending;
    if (!worker_run(worker, &request, &ending, error)) {
        return false;
    }
    const char *name = program_name(worker->program);
    if (ending.verdict != VERDICT_PASS) {
        return error_set(error, "%s did not start: %s", name, ending.message);
    }
    return catalog->tests.count > 0 ||
           error_set(error, "%s has no tests; define one with BT_TEST(name) { ... }", name);
}

const struct test *catalog_find(const struct catalog *catalog, const char *name,
                                struct error *error)
{
    SCOPED(array_release) ARRAY(const char *) names = {0};
    ARRAY_EACH (test, &catalog->tests) {
        array_push(&names, test->name);
    }
    size_t index = 0;
    const bool found = parse_word(name, "test", names.items, names.count, &index, error);
    return found ? &catalog->tests.items[index] : NULL;
}

bool catalog_index_of(struct worker *worker, const struct scenario *scenario, uint64_t *index,
                      struct error *error)
{
    struct catalog catalog;
    const struct test *test = catalog_read(&catalog, worker, &scenario->limits, error)
                                  ? catalog_find(&catalog, scenario->test, error)
                                  : NULL;
    *index = test == NULL ? 0 : test->index;
    catalog_free(&catalog);
    return test != NULL;
}

void catalog_free(struct catalog *catalog)
{
    array_free(&catalog->tests);
    array_free(&catalog->sometimes);
    pool_free(&catalog->pool);
}
