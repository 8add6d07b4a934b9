#include "recorder/lint/lint.h"

#include "tui/command.h"
#include "tui/print.h"

#include <inttypes.h>

static void report_use(const char *path, const struct use *use)
{
    const struct rule *rule = use->rule;
    const char *problem = rule->is_rerouted ? "is deterministic only where the engine reroutes it"
                                            : "escapes the seed";
    const char *advice = rule->advice == NULL ? "" : rule->advice;
    print_line(stdout, "%s:%zu:%zu: error: %s %s%s%s", path, use->position.line,
               use->position.column, rule->name, problem, rule->advice == NULL ? "" : "; ", advice);
    if (use->excuse == EXCUSE_WITHOUT_REASON) {
        print_line(stdout, "%s:%zu:%zu: note: `determinism-gate: allow` needs a dash and a reason",
                   path, use->position.line, use->position.column);
    }
}

static void report_error(const struct error *error)
{
    print_line(stderr, "backtick: %s", error->message);
}

static enum exit_code check(const struct arguments *arguments, struct error *error)
{
    struct rules rules;
    if (!rules_load(&rules, flag_text(arguments, "rules"), error)) {
        rules_free(&rules);
        return EXIT_ERROR;
    }
    struct lint lint = {.rules = &rules,
                        .is_strict = flag_is_set(arguments, "strict"),
                        .report_use = report_use,
                        .report_error = report_error};
    ARRAY_EACH (path, &arguments->operands) {
        lint_path(&lint, *path);
    }
    rules_free(&rules);
    if (lint.findings > 0 || lint.errors == 0) {
        print_line(stdout, "%" PRIu64 " finding%s in %" PRIu64 " file%s, %" PRIu64 " excused",
                   lint.findings, plural(lint.findings), lint.files, plural(lint.files),
                   lint.excused);
    }
    if (lint.findings > 0) {
        return EXIT_FAILED;
    }
    return lint.errors > 0 ? EXIT_ERROR : EXIT_FINE;
}

const struct command lint_command = {
    .name = "lint",
    .usage = "PATH... [--strict] [--rules FILE]",
    .summary = "Find calls in C files that would escape the seed.\n"
               "A folder stands for the .c and .h files under it. To excuse a line, put\n"
               "`determinism-gate: allow - REASON` in a comment on it or above it.",
    .example = "backtick lint src include",
    .flags = {{"strict", 0, NULL,
               "also fail on the calls that the engine reroutes, such as time and rand"},
              {"rules", 0, "FILE", "use these rules in place of the built-in ones"}},
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .run = check,
};
