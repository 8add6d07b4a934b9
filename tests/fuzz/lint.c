/* Lints a source file under the built-in rules. */
#include "recorder/lint/lint.h"
#include "tests/fuzz/fuzz.h"

#include <assert.h>

static void check_use(const char *path, const struct use *use)
{
    (void)path;
    assert(use->position.line > 0 && use->position.column > 0);
}

static void check_error(const struct error *error)
{
    assert(error->message[0] != '\0');
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct rules rules;
    struct error error;
    const bool has_rules = rules.count > 0 || rules_load(&rules, NULL, &error);
    assert(has_rules);
    struct lint lint = {&rules, true, .report_use = check_use, .report_error = check_error};
    lint_path(&lint, fuzz_file("input.c", bytes, size));
    return 0;
}
