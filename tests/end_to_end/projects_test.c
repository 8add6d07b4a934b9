/* The recipes of docs/existing-projects.md are run from that page, on its sample project. */
#include "tests/support/shell.h"

#define SELL_FAILS "assert(sold[0] + sold[1] == 1) failed"
#define VISIT_FAILS "assert(shop_visits() == 2) failed"

/* Runs the block under a heading, which must find both races: the second needs the sanitizer's
 * flag to have reached the library. */
static void expect_recipe_to_fail(const char *heading)
{
    shell_expect(0, "cp -r $SOURCE/docs/examples/shop/. .");
    shell_expect(0,
                 "sed -n '/^### %s$/,/^```$/p' $SOURCE/docs/existing-projects.md | "
                 "sed '1,/^```sh$/d; $d' >../recipe && test -s ../recipe",
                 heading);
    const struct result result = shell("sh -e ../recipe 2>&1");
    cr_assert_neq(result.code, 0, "%s", result.out);
    expect_contains(result.out, SELL_FAILS);
    expect_contains(result.out, VISIT_FAILS);
}

/* A recipe's last line builds and tests. Returns what it prints. */
static const char *expect_fix_to_pass(const char *folder)
{
    shell_expect(0, "sed -i '1i #define FIXED' shop.c && tail -1 ../recipe >again");
    return shell_expect(0, "again=$PWD/again && cd %s && sh -e \"$again\" 2>&1", folder).out;
}

static void make_one_test_skip(void)
{
    shell_write("sell_test.c", "int main(void) { return 77; }\n");
}

Test(projects, cmake)
{
    expect_recipe_to_fail("CMake");
    make_one_test_skip();
    const char *out = expect_fix_to_pass(".");
    expect_contains(out, "100% tests passed");
    expect_contains(out, "sell_test (Skipped)");
    expect_contains(shell_read("build/Testing/Temporary/LastTest.log"), "PASS  main");
}

Test(projects, meson)
{
    expect_recipe_to_fail("Meson");
    make_one_test_skip();
    expect_contains(expect_fix_to_pass("."), "sell_test  SKIP");
    expect_contains(shell_read("build/meson-logs/testlog-backtick.txt"), "PASS  main");
}

Test(projects, autotools)
{
    expect_recipe_to_fail("Autotools");
    make_one_test_skip();
    expect_contains(expect_fix_to_pass("build"), "SKIP: sell_test");
    expect_contains(shell_read("build/visit_test.log"), "PASS  main");
}

Test(projects, make)
{
    expect_recipe_to_fail("Make");
    const char *out = expect_fix_to_pass(".");
    expect_contains(out, "backtick exec ./sell_test\nPASS  main");
    expect_contains(out, "backtick exec ./visit_test\nPASS  main");
}
