/* Reads what `backtick run --json` prints. */
#pragma once

#include "tests/support/shell.h"

/* The first test of a run that must exit with `code`. */
#define run_json(code, arguments)                                                                  \
    json_item(shell_json(shell_expect(code, "backtick run --json " arguments).out), "tests", 0)

static inline json_t *json_item(json_t *object, const char *key, size_t index)
{
    json_t *item = json_array_get(json_object_get(object, key), index);
    cr_assert(item != NULL, "no item %zu in \"%s\"", index, key);
    return item;
}

struct late_failure {
    int seed;        /* of the search */
    json_t *failure; /* its trace is the last one saved */
};

/* Tries seeds until the fuzz that `command` starts first fails at run `run` or later. The program
 * must make that likely: one seed in three will do. */
static inline struct late_failure late_failure(const char *command, json_int_t run)
{
    for (int seed = 1;; seed++) {
        json_t *report = shell_json(shell_expect(1, "%s --json --seed %d", command, seed).out);
        json_t *failure = json_item(json_item(report, "tests", 0), "failures", 0);
        if (json_integer_value(json_object_get(failure, "run")) >= run) {
            return (struct late_failure){seed, failure};
        }
        cr_assert(seed < 50, "`%s` fails early at every seed", command);
    }
}

/* `expected` is compact JSON with sorted keys, in which ' stands for ". */
static inline void expect_json(json_t *object, const char *key, const char *expected)
{
    char actual[4096] = "";
    json_dumpb(json_object_get(object, key), actual, sizeof actual - 1,
               JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS);
    for (char *quote = strchr(actual, '"'); quote != NULL; quote = strchr(quote, '"')) {
        *quote = '\'';
    }
    cr_assert(strcmp(actual, expected) == 0, "\"%s\" is %s, not %s", key, actual, expected);
}

static inline size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; *text != '\0'; text++) {
        count += *text == '\n';
    }
    return count;
}
