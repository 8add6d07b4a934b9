#include "tests/support/shell.h"

#define NAMES "backtick run \"$PROGRAMS/names\" --jobs 1 "

static void expect_every_kind(const char *shown)
{
    expect_contains(shown, "lock account->lock");
    expect_contains(shown, "wait on own->has_item");
    expect_contains(shown, "write account->balance 0 -> 5\n");
    expect_contains(shown, "write account->rate 0 -> 2.5\n");
    expect_contains(shown, "write account->mood CALM -> BUSY\n");
    expect_contains(shown, "write account->history[2] 0 -> 9\n");
    expect_contains(shown, "write items[1] 0 -> 7\n");
    expect_contains(shown, "write grid[1][2] 0 -> -3\n");
    expect_contains(shown, "write latest->weight 0 -> 4\n");
    expect_contains(shown, "read own->balance: 0\n");
}

Test(names, a_trace_names_fields_and_elements_and_gives_the_values_written)
{
    shell_expect(1, NAMES "--test every_kind");
    expect_every_kind(shell_expect(0, "backtick show").out);
    expect_contains(shell("backtick replay").out, "replays exactly");
}

Test(names, an_optimised_build_names_what_its_registers_point_at)
{
    shell_expect(1, "backtick run " TEST_PROGRAMS "names.c --jobs 1 --test every_kind -- -O2");
    expect_contains(shell_expect(0, "backtick show").out, "write account->balance 0 -> 5\n");
}

Test(names, reports_of_races_and_memory_errors_have_the_same_names)
{
    expect_contains(shell_expect(1, NAMES "--test freed").out, "has freed (parcel->weight)");
    expect_contains(shell_expect(1, NAMES "--test raced").out, " parcel->weight while ");
}

Test(names, cxx_is_demangled_and_a_library_gives_its_function_and_the_users_line)
{
    shell_write("till.cpp", "#include <cassert>\n"
                            "#include <pthread.h>\n"
                            "#include <vector>\n"
                            "namespace shop { std::vector<int> items{0, 0}; int total; }\n"
                            "static void *sell(void *) {\n"
                            "    shop::total = 3;\n"
                            "    shop::items[1] = 4;\n"
                            "    return nullptr;\n"
                            "}\n"
                            "int main() {\n"
                            "    pthread_t thread;\n"
                            "    pthread_create(&thread, nullptr, sell, nullptr);\n"
                            "    pthread_join(thread, nullptr);\n"
                            "    assert(shop::total == 0);\n"
                            "}\n");
    shell_expect(1, "backtick run till.cpp --jobs 1");
    const char *shown = shell_expect(0, "backtick show").out;
    expect_contains(shown, "create main:sell\n");
    expect_contains(shown, "write shop::total 0 -> 3\n");
    expect_contains(shown, "write shop::items[1] 0 -> 4\n");
    expect_contains(shown, " in operator[]\n");
    expect_contains(shell_expect(0, "backtick show --format jsonl | grep -F 'in operator[]'").out,
                    "till.cpp\",\"line\":7");
}

/* What each tick ran, of the first run from that seed that fails. */
static const char *schedule_of(const char *environment, int seed)
{
    return shell_expect(0,
                        "%s " NAMES "--test logged --mode fuzz --seed %d --no-shrink | "
                        "grep -E '^  (tick|check)'; backtick show | grep '^tick' | cut -d' ' -f1-8",
                        environment, seed)
        .out;
}

Test(names, the_arguments_of_a_log_do_not_change_the_run)
{
    for (int seed = 1; seed <= 3; seed++) {
        const char *plain = schedule_of("", seed);
        expect_contains(plain, "lost ");
        cr_assert_str_eq(schedule_of("LOGS=1", seed), plain);
        expect_contains(shell_expect(0, "backtick show").out, " of 0 after 0");
    }
}
