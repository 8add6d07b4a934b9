#include "tests/support/cases.h"

#include <stdlib.h>

static const char *string_of(json_t *object, const char *key)
{
    const char *string = json_string_value(json_object_get(object, key));
    cr_assert(string != NULL, "no string under \"%s\"", key);
    return string;
}

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void expect_outcomes(json_t *test, const struct expected_case *expected)
{
    const char *outcomes[64];
    size_t count = 0;
    json_t *all = json_object_get(test, "outcomes");
    cr_assert(json_object_size(all) <= ARRAY_LENGTH(outcomes));
    for (void *at = json_object_iter(all); at != NULL; at = json_object_iter_next(all, at)) {
        outcomes[count++] = json_object_iter_key(at);
    }
    qsort(outcomes, count, sizeof *outcomes, compare_strings);
    struct text list = {0};
    for (size_t at = 0; at < count; at++) {
        text_format(&list, "%s; ", outcomes[at]);
    }
    cr_expect(strcmp(text_string(&list), expected->outcomes) == 0, "%s has the outcomes %s",
              expected->test, text_string(&list));
    text_free(&list);
}

void expect_case(json_t *test, const struct expected_case *expected)
{
    const char *message = string_of(test, "message");
    cr_assert_str_eq(string_of(test, "name"), expected->test);
    cr_expect(strcmp(string_of(test, "verdict"), expected->verdict) == 0, "%s: %s: %s",
              expected->test, string_of(test, "verdict"), message);
    if (expected->runs != 0) {
        const json_int_t runs = json_integer_value(json_object_get(test, "runs"));
        cr_expect((uint64_t)runs == expected->runs, "%s took %lld runs", expected->test, runs);
        cr_expect(json_is_true(json_object_get(test, "complete")), "%s is not complete",
                  expected->test);
    }
    for (size_t at = 0; at < ARRAY_LENGTH(expected->says) && expected->says[at] != NULL; at++) {
        cr_expect(strstr(message, expected->says[at]) != NULL, "%s: no \"%s\" in: %s",
                  expected->test, expected->says[at], message);
    }
    if (expected->outcomes != NULL) {
        expect_outcomes(test, expected);
    }
}

json_t *tests_of_run(struct result run)
{
    static const char *const worst_first[] = {[1] = "fail", [2] = "error", [3] = "inconclusive"};
    json_t *tests = json_object_get(shell_json(run.out), "tests");
    int code = 0;
    for (int rank = 1; rank <= 3 && code == 0; rank++) {
        for (size_t at = 0; at < json_array_size(tests); at++) {
            if (strcmp(string_of(json_array_get(tests, at), "verdict"), worst_first[rank]) == 0) {
                code = rank;
            }
        }
    }
    cr_assert(run.code == code, "`%s` exited %d, not %d", run.command, run.code, code);
    return tests;
}

void expect_cases(const char *program, const struct expected_case *cases, size_t count)
{
    expect_run(formatted("backtick run --json \"$PROGRAMS/%s\"", program), cases, count);
}

void expect_run(const char *command, const struct expected_case *cases, size_t count)
{
    json_t *tests = tests_of_run(shell("%s", command));
    cr_assert_eq(json_array_size(tests), count);
    for (size_t at = 0; at < count; at++) {
        expect_case(json_array_get(tests, at), &cases[at]);
    }
}
