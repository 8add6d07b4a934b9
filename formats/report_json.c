#include "formats/escape.h"
#include "formats/report.h"

#include <inttypes.h>
#include <stdlib.h>

static json_t *string_or_null(const char *string)
{
    return string == NULL ? json_null() : escape_for_json(string, strlen(string));
}

static json_t *count_json(uint64_t count)
{
    return json_integer((json_int_t)count);
}

static json_t *seed_json(uint64_t seed)
{
    return json_sprintf("%" PRIu64, seed);
}

/* The key is the program's own text. */
static void set_escaped(json_t *object, const char *key, json_t *value)
{
    json_t *escaped = string_or_null(key);
    json_object_set_new(object, json_string_value(escaped), value);
    json_decref(escaped);
}

static json_t *tallies_json(const struct tallies *tallies)
{
    json_t *object = json_object();
    ARRAY_EACH (tally, &tallies->all) {
        set_escaped(object, tally->label, count_json(tally->count));
    }
    return object;
}

static json_t *leaf_json(const struct leaf_result *leaf)
{
    json_t *choices = json_object();
    ARRAY_EACH (choice, &leaf->choices) {
        set_escaped(choices, choice->axis,
                    choice->is_number ? json_integer(strtoll(choice->value, NULL, 10))
                                      : string_or_null(choice->value));
    }
    return json_pack("{so so ss so}", "id", count_json(leaf->id), "choices", choices, "verdict",
                     verdict_words[leaf->verdict], "runs", count_json(leaf->runs));
}

static json_t *failure_json(const struct test_result *test, const struct failure *failure)
{
    const char *kind = failure->verdict == VERDICT_FAIL ? failure_kind_words[failure->kind]
                                                        : verdict_words[failure->verdict];
    json_t *object = json_pack(
        "{ss so so so so so ss}", "kind", kind, "message", string_or_null(failure->message), "seed",
        seed_json(failure->seed), "run", count_json(failure->run), "trace",
        string_or_null(failure->trace), "leaf", count_json(test->leaves.items[failure->leaf].id),
        "mode", mode_words[failure->found_by]);
    if (failure->trace != NULL) {
        json_object_set_new(object, "file", string_or_null(failure->site.path));
        json_object_set_new(object, "line", count_json(failure->site.line));
        json_object_set_new(object, "ticks", count_json(failure->tick_count));
        json_object_set_new(object, "departures", count_json(failure->departure_count));
    }
    return object;
}

static void add_script(json_t *object, const struct test_result *test)
{
    json_t *prevented = json_array();
    ARRAY_EACH (pin, &test->prevented) {
        json_array_append_new(prevented, json_pack("{so so so}", "pin", string_or_null(pin->pin),
                                                   "line", count_json(pin->line), "reason",
                                                   string_or_null(pin->reason)));
    }
    json_object_set_new(object, "script", string_or_null(test->script));
    json_object_set_new(object, "nearby_runs", count_json(test->nearby_runs));
    json_object_set_new(object, "prevented", prevented);
}

static json_t *test_json(const struct test_result *test)
{
    json_t *object = json_pack(
        "{so ss so sb ss so so so so so sf}", "name", string_or_null(test->name), "verdict",
        verdict_words[test->verdict], "message", string_or_null(test->message), "complete",
        test->complete, "mode", mode_words[test->mode], "seed", seed_json(test->seed), "runs",
        count_json(test->runs), "failed_runs", count_json(test->failed_runs), "halted_runs",
        count_json(test->halted_runs), "ticks", count_json(test->ticks), "seconds", test->seconds);
    json_object_set_new(object, "outcomes", tallies_json(&test->tallies[TALLY_OUTCOME]));
    json_object_set_new(object, "sometimes", tallies_json(&test->tallies[TALLY_SOMETIMES]));
    json_object_set_new(object, "halts", tallies_json(&test->tallies[TALLY_HALT]));
    json_object_set_new(object, "allowed", tallies_json(&test->tallies[TALLY_ALLOW]));
    json_t *fixed = json_array();
    ARRAY_EACH (tally, &test->tallies[TALLY_FIXED].all) {
        json_array_append_new(fixed, string_or_null(tally->label));
    }
    json_t *leaves = json_array();
    ARRAY_EACH (leaf, &test->leaves) {
        json_array_append_new(leaves, leaf_json(leaf));
    }
    json_t *failures = json_array();
    ARRAY_EACH (failure, &test->failures) {
        json_array_append_new(failures, failure_json(test, failure));
    }
    json_object_set_new(object, "held_fixed", fixed);
    json_object_set_new(object, "leaves", leaves);
    json_object_set_new(object, "failures", failures);
    json_object_set_new(object, "trace", string_or_null(test->trace));
    if (test->remark != NULL) {
        json_object_set_new(object, "remark", string_or_null(test->remark));
    }
    if (test->script != NULL) {
        add_script(object, test);
    }
    return object;
}

static int append_json(const char *bytes, size_t size, void *out)
{
    text_append_bytes(out, bytes, size);
    return 0;
}

void report_write_json(const struct report *report, struct text *out)
{
    json_t *tests = json_array();
    ARRAY_EACH (test, &report->tests) {
        json_array_append_new(tests, test_json(test));
    }
    json_t *root =
        json_pack("{so ss so so}", "program", string_or_null(report->program), "verdict",
                  verdict_words[report_verdict(report)], "message",
                  string_or_null(report->doubt == NULL ? "" : report->doubt), "tests", tests);
    json_dump_callback(root, append_json, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    text_append(out, "\n");
    json_decref(root);
}
