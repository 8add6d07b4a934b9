#include "engine/base/array.h"
#include "tests/support/shell.h"

static const char passing[] = "#include <backtick.h>\n"
                              "BT_TEST(fine) { BT_CHECK(true); }\n";

Test(build, awkward_paths_work_and_sources_are_found_from_any_folder)
{
    shell_expect(0, "mkdir -p 'my $tests/include' elsewhere");
    shell_write("my $tests/include/limit.h",
                "static void check(int value) { BT_CHECK(value < 3, \"%d is over\", value); }\n");
    shell_write("my $tests/-a; b.c", "#include <backtick.h>\n"
                                     "#include <limit.h>\n"
                                     "#include <math.h>\n"
                                     "BT_TEST(over) { volatile double v = V; check(sqrt(v)); }\n");
    shell_expect(0, "cd my* && backtick build './-a; b.c' -o 'the test' -- -I include -DV=16");
    const struct result run = shell_expect(1, "cd elsewhere && backtick run ../my*/'the test'");
    expect_contains(run.out, "4 is over");
    expect_contains(run.out, "limit.h:1");
    expect_contains(shell_expect(0, "cat my*/'the test' | tr '\\0' '\\n' | grep -a limit.h").out,
                    "/work/my $tests/include/limit.h");
}

Test(build, a_static_library_among_the_flags_links)
{
    shell_write("seven.c", "int seven(void) { return 7; }\n");
    shell_write("t.c", "#include <backtick.h>\n"
                       "int seven(void);\n"
                       "BT_TEST(linked) { BT_CHECK(seven() == 7); }\n");
    shell_expect(0, "cc -c seven.c && ar rc libseven.a seven.o");
    shell_expect(0, "CC=' env  cc ' backtick build t.c -o t -- -L. -lseven && backtick run t");
}

Test(build, an_installed_copy_uses_its_own_library_and_is_what_its_programs_run)
{
    shell_write("t.c", passing);
    shell_expect(0,
                 "p='a \"prefix\"\\' && mkdir -p \"$p/bin\" && cp '%s/backtick' \"$p/bin\" && "
                 "ln -s \"$p/bin/backtick\" linked",
                 BUILD_FOLDER);
    expect_contains(shell_expect(2, "./linked build t.c -o t").err, "no lib/libbacktick.a beside");
    shell_expect(0, "cp -RL '%s/lib' '%s/include' a*/", BUILD_FOLDER, BUILD_FOLDER);
    shell_expect(0, "./linked build t.c -o t");
    expect_contains(shell_expect(0, "PATH=/nowhere ./t").out, "fine");
}

Test(build, the_output_replaces_nothing_but_a_program)
{
    shell_write("t.c", passing);
    shell_write("t.h", "int kept;\n");
    shell_expect(0, "ln -s t.c link && mkdir folder && cc -c -x c t.h -o t.o");
    static const char *const outputs[] = {"t.c", "./t.c", "link", "t.h", "t.o", "folder"};
    for (size_t at = 0; at < ARRAY_LENGTH(outputs); at++) {
        expect_contains(shell_expect(2, "backtick build t.c -o %s", outputs[at]).err,
                        "is not a program");
    }
    cr_assert_str_eq(shell_read("t.c"), passing);
    cr_assert_str_eq(shell_read("t.h"), "int kept;\n");
}

Test(build, a_compile_error_leaves_the_old_program_and_no_litter)
{
    shell_write("t.c", passing);
    shell_expect(0, "backtick build t.c -o t && cp t before");
    shell_write("t.c", "int broken = ;\n");
    const struct result build = shell_expect(2, "backtick build t.c -o t");
    expect_contains(build.err, "t.c:1:");
    expect_contains(build.err, "backtick: t.c did not compile\n");
    cr_assert_str_eq(shell_expect(0, "cmp t before && ls").out, "before\nt\nt.c\n");
}

Test(build, bad_usage_gets_one_line)
{
    static const char *const cases[][2] = {
        {"backtick build t.c", "backtick: build needs -o PROGRAM, the file to write\n"},
        {"backtick build no.c -o t", "backtick: no.c: No such file or directory\n"},
        {"backtick build . -o t", "backtick: .: Is a directory\n"},
        {"backtick build t.c -o no/t", "backtick: no/t: No such file or directory\n"},
        {"CC=./no backtick build t.c -o t",
         "backtick: cannot run the compiler './no': No such file or directory; "
         "CC or CXX names another\n"},
    };
    shell_write("t.c", passing);
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        cr_assert_str_eq(shell_expect(2, "%s", cases[at][0]).err, cases[at][1]);
    }
}
