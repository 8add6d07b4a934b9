/* `backtick print`, with a real gdb. */
#include "tests/support/shell.h"

static void record(void)
{
    shell_enter();
    shell_write("sum.c", "#include <backtick.h>\n"
                         "static int total;\n"
                         "BT_TEST(sum)\n"
                         "{\n"
                         "    for (int step = 1; step <= 3; step++) {\n"
                         "        total += step;\n"
                         "        bt_yield();\n"
                         "    }\n"
                         "    BT_CHECK(total == 0, \"not zero\");\n"
                         "}\n");
    shell_expect(1, "backtick run sum.c --jobs 1");
}

Test(print, values_are_given_at_a_tick_at_each_write_and_at_each_pass)
{
    record();
    cr_assert_str_eq(shell_expect(0, "backtick print total --json").out, "{\"value\":\"6\"}\n");
    cr_assert_str_eq(shell_expect(0, "backtick print 'total + step' --tick 1").out, "5\n");
    cr_assert_str_eq(
        shell_expect(0, "backtick print total --changes | awk '{print $2, $4, $5}'").out,
        "0 sum.c:6 1\n1 sum.c:6 3\n2 sum.c:6 6\n");
    cr_assert_str_eq(
        shell_expect(0, "backtick print 'total > 2' --changes | awk '{print $2, $5}'").out,
        "1 1\n");
    cr_assert_str_eq(shell_expect(0, "backtick print step --at sum.c:6 | awk '{print $2, $5}'").out,
                     "0 1\n1 2\n2 3\n");
}

Test(print, an_expression_only_reads_and_a_missing_gdb_is_named)
{
    record();
    expect_contains(shell_expect(2, "backtick print 'total = 1'").err, "cannot assign");
    expect_contains(shell_expect(2, "backtick print '$x'").err, "gdb's own names");
    expect_contains(shell_expect(2, "backtick print 'total\ntotal'").err, "one line");
    expect_contains(shell_expect(2, "backtick print totl").err, "No symbol");
    expect_contains(shell_expect(2, "b=$(command -v backtick); PATH=$PWD $b print total").err,
                    "gdb, which is not in PATH");
}
