#include "engine/base/hash.h"
#include "formats/script/script.h"
#include "tests/support/shell.h"

#define HEAD "backtick: 1\ntest: t\n"

static const char clean[] = "backtick: 2\n"
                            "program: shop\n"
                            "test: stale_read\n"
                            "seed: 42\n"
                            "choose:\n"
                            "  retries: 3\n"
                            "  \"région\": north\n"
                            "mode: fuzz\n"
                            "runs: 3\n"
                            "limits:\n"
                            "  ticks: 500\n"
                            "strict: true\n"
                            "pins:\n"
                            "  - count#1: reveal 1\n"
                            "  - second#1: before first#2\n"
                            "  - n1->n2 append#2.3: hold 10\n"
                            "    pick: 1\n";

static void expect_same_as_clean(const char *path)
{
    struct script script;
    struct error error;
    struct text written = {0};
    cr_assert(script_read(&script, path, &error), "%s", error.message);
    cr_assert(script_write(&script, &written, &error), "%s", error.message);
    cr_assert_str_eq(text_string(&written), clean, "%s reads as:\n%s", path, written.bytes);
    text_free(&written);
    script_free(&script);
}

static void expect_refusal(const char *contents, const char *message)
{
    shell_write("s.yaml", contents);
    struct script script;
    struct error error;
    cr_assert(!script_read(&script, "s.yaml", &error), "accepted:\n%s", contents);
    expect_contains(error.message, message);
    script_free(&script);
}

Test(script, every_field_is_read_with_its_line)
{
    shell_write("s.yaml", clean);
    struct script script;
    struct error error;
    cr_assert(script_read(&script, "s.yaml", &error), "%s", error.message);
    const struct scenario *scenario = &script.scenario;
    cr_assert_str_eq(script.program, "shop");
    cr_assert_str_eq(scenario->test, "stale_read");
    cr_assert(scenario->seed == 42 && script.runs == 3 && script.strict);
    cr_assert(script.has_mode && script.mode == MODE_FUZZ);
    cr_assert(script.test_line == 3 && script.choose_line == 6);
    cr_assert(scenario->limits.of[LIMIT_TICKS] == 500);
    cr_assert(scenario->limits.of[LIMIT_TASKS] == limit_settings[LIMIT_TASKS].standard);
    cr_assert(scenario->choices.count == 2 && script.pins.count == 3);
    cr_assert_str_eq(scenario->choices.items[1].axis, "région");

    const struct pin *ordering = &script.pins.items[1];
    cr_assert(ordering->value == NULL && ordering->rival_occurrence == 2 && ordering->line == 15);
    cr_assert_str_eq(ordering->rival, "first");
    const struct pin *part = &script.pins.items[2];
    cr_assert(part->occurrence == 2 && part->part == 3 && part->pick == 1 && part->rival == NULL);
    cr_assert_str_eq(part->name, "n1->n2 append");
    cr_assert_str_eq(part->value, "hold 10");
    script_free(&script);
}

Test(script, only_the_version_and_the_test_are_needed)
{
    shell_write("s.yaml", HEAD "choose:\npins:\n  # - count#1: reveal 1\n");
    struct script script;
    struct error error;
    cr_assert(script_read(&script, "s.yaml", &error), "%s", error.message);
    cr_assert(script.program == NULL && script.scenario.seed == 1 && script.runs == 0);
    cr_assert(!script.has_mode && !script.strict && script.pins.count == 0);
    script_free(&script);
}

Test(script, a_file_means_the_same_however_it_was_saved)
{
    static const char *const filters[] = {
        "cat",
        "sed 's/$/\\r/'",
        "tr '\\n' '\\r'",
        "sed 's/$/  /'",
        "sed 's/$/ # why: é/; G'",
        "sed 's/^  -/-/; s/^    pick/  pick/'",
        "sed 's/: \\([0-9]*\\)$/: \"\\1\"/'",
        "sed 's/: /:\\t/'",
        "head -c -1",
        "{ printf '\\357\\273\\277'; cat; }",
        "{ printf '%YAML 1.2\\n---\\n'; cat; echo ...; }",
        "{ echo ---; cat; echo ---; }",
        "iconv -f UTF-8 -t UTF-16",
        "{ printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE; }",
    };
    shell_write("clean.yaml", clean);
    for (size_t at = 0; at < ARRAY_LENGTH(filters); at++) {
        shell_expect(0, "%s <clean.yaml >saved.yaml", filters[at]);
        expect_same_as_clean("saved.yaml");
    }
}

Test(script, flow_style_anchors_and_merges_mean_the_same)
{
    shell_write("flow.yaml",
                "{runs: &three 3, strict: Yes, seed: 0x2a, 'backtick': !!int 2, mode: fuzz,\n"
                " <<: [{program: shop, mode: plain}, {program: other, test: stale_read}],\n"
                " choose: {retries: *three, région: north}, limits: {ticks: 500},\n"
                " pins: [count#1: reveal 1, {second#1: before first#2},\n"
                "        {pick: 1, n1->n2 append#2.3: hold 10}]}\n");
    expect_same_as_clean("flow.yaml");
}

Test(script, a_mistake_is_named_with_its_place)
{
    static const char *const cases[][2] = {
        {"", "s.yaml:1:1: not a script"},
        {"- 1\n", "s.yaml:1:1: not a script"},
        {"backtick: 3\nnovelty: 1\n", "s.yaml:1:11: script format 3 is newer"},
        {"backtick: 1\n", "s.yaml:1:1: the script names no 'test'"},
        {HEAD "sead: 1\n", "s.yaml:3:1: unknown key 'sead'; the nearest is 'seed'"},
        {HEAD "test: u\n", "s.yaml:3:1: duplicate key 'test', first on line 2"},
        {HEAD "seed:\n", "s.yaml:3:6: seed has no value"},
        {HEAD "seed: -1\n", "s.yaml:3:7: seed: '-1' is not a whole number"},
        {HEAD "seed: 18446744073709551616\n", "does not fit in 64 bits"},
        {HEAD "seed: [1]\n", "s.yaml:3:7: seed must be a single value, not a list"},
        {HEAD "runs: 0\n", "s.yaml:3:7: runs must be at least 1"},
        {HEAD "mode: fuz\n", "s.yaml:3:7: unknown mode 'fuz'; the nearest is 'fuzz'"},
        {HEAD "strict: maybe\n", "s.yaml:3:9: strict must be true or false"},
        {HEAD "program: build/shop\n", "s.yaml:3:10: program must be a base name, such as 'shop'"},
        {HEAD "limits: {tick: 5}\n", "s.yaml:3:10: unknown key 'tick'; the nearest is 'ticks'"},
        {HEAD "limits: {tasks: 1000001}\n", "s.yaml:3:17: tasks must be at most 1000000"},
        {HEAD "choose: a=1\n", "s.yaml:3:9: choose must be a mapping, not 'a=1'"},
        {HEAD "choose: {a: null}\n", "s.yaml:3:13: a has no value; if that word is meant"},
        {HEAD "choose: {[a]: 1}\n", "s.yaml:3:10: a key must be a single value"},
        {HEAD "pins:\n  a#1: x\n", "s.yaml:4:3: pins must be a list, not a mapping"},
        {HEAD "pins:\n- a #1: x\n", "s.yaml:4:3: a pin reads 'count#1: reveal 1'"},
        {HEAD "pins:\n- pick: 1\n", "s.yaml:4:3: a pin reads"},
        {HEAD "pins:\n- a: x\n", "s.yaml:4:3: 'a' needs the number of an occurrence"},
        {HEAD "pins:\n- a#0: x\n", "s.yaml:4:3: the occurrences and parts of 'a' count from 1"},
        {HEAD "pins:\n- a#1.: x\n", "s.yaml:4:3: after 'a#': '' is not a whole number"},
        {HEAD "pins:\n- a#1:\n", "s.yaml:4:7: a#1 has no value"},
        {HEAD "pins:\n- a#1: {reveal: 1}\n", "s.yaml:4:8: a pin's option is text"},
        {HEAD "pins:\n- a#1: next {id: 7}\n", "quote text that holds ': '"},
        {HEAD "pins:\n- a#1: x\n  b#1: y\n", "s.yaml:5:3: unknown key 'b#1'"},
        {HEAD "pins:\n- a#1: x\n- a#1: y\n",
         "s.yaml:5:3: this decision is already pinned on line 4"},
        {HEAD "pins:\n- a#1: before b\n", "s.yaml:4:8: 'b' needs the number"},
        {HEAD "pins:\n- a#1: before a#1\n", "a#1 cannot run before itself"},
        {HEAD "pins:\n- a#1.2: before b#1\n", "neither a part nor a pick"},
        {HEAD "pins:\n- a#1: !x y\n", "s.yaml:4:8: unknown tag '!x'"},
        {HEAD "pins:\n- a#1: \"x\\0y\"\n", "s.yaml:4:8: text cannot hold a NUL"},
        {HEAD "pins:\n- a#1: !bytes \"\\u0100\"\n", "s.yaml:4:8: !bytes takes only"},
        {HEAD "pins: &all [*all]\n", "s.yaml:3:13: no anchor &all ends before this alias"},
        {HEAD "pins:\n\t- a#1: x\n", "s.yaml:4:1: a tab, @, ` or % cannot stand here"},
        {HEAD "pins: [\n", "s.yaml:4:1: did not find expected node content"},
        {HEAD "<<: [1]\n", "s.yaml:3:6: << can merge only mappings"},
        {HEAD "# caf\xe9 noir\n",
         "s.yaml:3:7: invalid trailing UTF-8 octet; YAML is text in UTF-8"},
        {HEAD "---\n" HEAD, "s.yaml:4:1: a second document"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        expect_refusal(cases[at][0], cases[at][1]);
    }
}

Test(script, nesting_is_limited_even_through_aliases)
{
    struct text contents = {0};
    for (int level = 0; level < 100000; level++) {
        text_append(&contents, "[");
    }
    expect_refusal(contents.bytes, "s.yaml:1:65: nested deeper than the limit of 64 levels");
    text_truncate(&contents, 0);
    text_append(&contents, "- &a0 []\n");
    for (int level = 1; level < 100; level++) {
        text_format(&contents, "- &a%d [*a%d]\n", level, level - 1);
    }
    expect_refusal(contents.bytes, "s.yaml:64:9: nested deeper");
    text_free(&contents);
}

static void expect_refusal_of_doubling(int text_size, int levels)
{
    struct text contents = {0};
    text_format(&contents, "- &a0 %0*d\n", text_size, 0);
    for (int level = 1; level < levels; level++) {
        text_format(&contents, "- &a%d [*a%d, *a%d]\n", level, level - 1, level - 1);
    }
    expect_refusal(contents.bytes, "past the limit of 10000000 values or 128 MiB");
    text_free(&contents);
}

Test(script, aliases_that_multiply_are_refused_without_being_expanded)
{
    expect_refusal_of_doubling(1, 24);
    expect_refusal_of_doubling(1000000, 10);
}

static uint64_t draws;

static uint64_t draw(uint64_t bound)
{
    return hash_below(hash_at(7, ++draws), bound);
}

static const char *awkward_text(struct pool *pool)
{
    static const char *const pieces[] = {
        "a",
        "7",
        " ",
        ":",
        ": ",
        "#",
        " #",
        "\n",
        "\r",
        "\t",
        "\"",
        "'",
        "\\",
        "-",
        "- ",
        "---",
        "...",
        "? ",
        "[",
        "}",
        ",",
        "*a",
        "&a",
        "!",
        "|",
        ">",
        "%",
        "@",
        "~",
        "null",
        "<<",
        "pick",
        "é",
        "\xc2\x85",
        "\xe2\x80\xa8",
        "\xef\xbb\xbf",
        "\x1b",
        "\x7f",
        "\xff",
        "\xc3",
        "😀",
        "\xed\xa0\x80",
        "\xef\xbf\xbf",
        "\xf4\x90\x80\x80",
    };
    struct text text = {0};
    for (uint64_t left = draw(100) == 0 ? 1000 : draw(5); left > 0; left--) {
        text_append(&text, pieces[draw(ARRAY_LENGTH(pieces))]);
    }
    const char *copy = pool_string(pool, text_string(&text));
    text_free(&text);
    return copy;
}

static void make_awkward_script(struct script *script)
{
    *script = (struct script){.scenario = {.seed = draw(UINT64_MAX), .limits = limits_standard()}};
    struct pool *pool = &script->pool;
    script->comment = awkward_text(pool);
    script->scenario.test = awkward_text(pool);
    const char *axis = awkward_text(pool);
    array_push(&script->scenario.choices, (struct choice){axis, awkward_text(pool)});
    for (uint64_t occurrence = 1; occurrence <= 10; occurrence++) {
        struct pin pin = {.name = awkward_text(pool), .occurrence = occurrence};
        pin.comment = awkward_text(pool);
        if (draw(2) == 0) {
            pin.rival = awkward_text(pool);
            pin.rival_occurrence = UINT64_MAX;
        } else {
            pin.value = awkward_text(pool);
            pin.part = draw(3);
            pin.pick = draw(3);
        }
        array_push(&script->pins, pin);
    }
}

static bool same_text(const char *left, const char *right)
{
    return left == NULL || right == NULL ? left == right : strcmp(left, right) == 0;
}

static bool same_scripts(const struct script *left, const struct script *right)
{
    const struct choice *choices[] = {left->scenario.choices.items, right->scenario.choices.items};
    bool same =
        left->scenario.seed == right->scenario.seed &&
        same_text(left->scenario.test, right->scenario.test) &&
        right->scenario.choices.count == 1 && same_text(choices[0]->axis, choices[1]->axis) &&
        same_text(choices[0]->value, choices[1]->value) && left->pins.count == right->pins.count;
    for (size_t at = 0; same && at < left->pins.count; at++) {
        const struct pin *first = &left->pins.items[at];
        const struct pin *second = &right->pins.items[at];
        same = same_text(first->name, second->name) && same_text(first->value, second->value) &&
               same_text(first->rival, second->rival) && first->occurrence == second->occurrence &&
               first->part == second->part && first->pick == second->pick &&
               first->rival_occurrence == second->rival_occurrence;
    }
    return same;
}

Test(script, any_bytes_survive_writing_and_reading)
{
    for (int round = 0; round < 400; round++) {
        struct script written;
        struct script read;
        struct text yaml = {0};
        struct error error;
        make_awkward_script(&written);
        cr_assert(script_write(&written, &yaml, &error), "%s", error.message);
        shell_write("s.yaml", yaml.bytes);
        cr_assert(script_read(&read, "s.yaml", &error), "%s in:\n%s", error.message, yaml.bytes);
        cr_assert(same_scripts(&written, &read), "changed:\n%s", yaml.bytes);
        cr_assert(strchr(yaml.bytes, '\x1b') == NULL, "a raw escape in:\n%s", yaml.bytes);
        script_free(&written);
        script_free(&read);
        text_free(&yaml);
    }
}

Test(script, a_damaged_file_is_read_or_refused_with_a_place)
{
    static const char marks[] = "\n :-#[]{},&*!\"'?<.0\xff";
    size_t refused = 0;
    for (int round = 0; round < 1000; round++) {
        char damaged[sizeof clean];
        memcpy(damaged, clean, sizeof clean);
        for (uint64_t left = 1 + draw(3); left > 0; left--) {
            const uint64_t at = draw(sizeof clean - 1);
            damaged[at] = marks[draw(sizeof marks)];
        }
        shell_write("s.yaml", damaged);
        struct script script;
        struct error error;
        if (!script_read(&script, "s.yaml", &error)) {
            cr_assert(strncmp(error.message, "s.yaml:", 7) == 0 && error.message[7] != ' ', "%s",
                      error.message);
            refused++;
        }
        script_free(&script);
    }
    cr_assert(refused > 500 && refused < 1000, "%zu were refused", refused);
}
