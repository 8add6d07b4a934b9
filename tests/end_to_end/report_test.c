#include "tests/support/shell.h"

#include "engine/base/array.h"

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0;
    for (const char *at = strstr(text, part); at != NULL; at = strstr(at + 1, part)) {
        count++;
    }
    return count;
}

static void expect_only_text(const char *document)
{
    static const char *const unfit[] = {"<img", "<i>", "<u>", "<b>large", "]]>", "\x1b", "\xff"};
    for (size_t at = 0; at < ARRAY_LENGTH(unfit); at++) {
        expect_lacks(document, unfit[at]);
    }
    expect_lacks(document, "\xef\xbf\xbf");
    expect_contains(document, "&#60;/script&#62;&#60;img src=x");
    expect_contains(document, "\\x1b[2J&#10;$$x$$\\xff");
}

Test(report, junit_has_a_case_for_each_leaf_and_no_false_pass)
{
    shell_expect(1, "backtick run $PROGRAMS/reported");
    cr_assert_str_eq(shell_expect(1, "backtick report .backtick --junit r.xml").out, "");
    const char *xml = shell_read("r.xml");
    expect_contains(xml, "<testsuites name=\"backtick\" tests=\"11\" failures=\"2\" errors=\"1\"");
    cr_assert_eq(count_of(xml, "<testcase "), 11);
    cr_assert_eq(count_of(xml, "<failure type=\"check\""), 2);
    cr_assert_eq(count_of(xml, "<skipped message=\"too &#60;b&#62;large"), 2);
    expect_contains(xml, "name=\"grid [size=1, &#60;i&#62;=plain]\"");
    expect_contains(xml, "<error type=\"inconclusive\" message=\"BT_SOMETIMES");
    expect_only_text(xml);
}

Test(report, the_page_puts_failures_first_with_a_diagram_and_a_command)
{
    shell_expect(1, "backtick run $PROGRAMS/reported --out \"it's here\"");
    shell_expect(1, "backtick report \"it's here\" --html r.html");
    const char *html = shell_read("r.html");
    expect_only_text(html);
    cr_assert_eq(count_of(html, "<svg "), 2);
    cr_assert_eq(count_of(html, "<tr><td>"), 10);
    cr_assert_eq(count_of(html, "<script"), count_of(html, "</script"));
    expect_lacks(strstr(html, "<h2>Tests"), "<svg ");
    expect_contains(html, "<tbody>\n<tr><td>4<td class='fail'>fail<td>2<td>&#60;/script");
    expect_contains(html, "backtick debug &#39;it&#39;\\&#39;&#39;s here/1/talk.btrace&#39;");
    expect_lacks(html, "http:");

    shell_expect(0, "cd it*/1 && echo words > talk.btrace && rm grid*.btrace");
    shell_expect(1, "backtick report it* --html r.html");
    expect_contains(shell_read("r.html"), "talk.btrace: not a backtick trace");
    expect_contains(shell_read("r.html"), "no trace is in the bundle");
}

Test(report, bundles_merge_and_the_worst_verdict_is_the_exit_code)
{
    shell_expect(0, "backtick run $PROGRAMS/reported --test fine --out all/a");
    shell_expect(0, "backtick run $PROGRAMS/reported --test grid --leaf 0 --out all/a");
    expect_contains(shell_expect(0, "backtick report all all/a/1/").out,
                    "2 tests: 2 pass (from 2 bundles)\n");
    shell_expect(3, "backtick run $PROGRAMS/reported --test unshown --out all/b");
    shell_expect(3, "backtick report all");
    shell_expect(2, "backtick report all --junit missing/r.xml");
    shell_expect(1, "backtick run $PROGRAMS/reported --test grid --out all/c");
    const char *out = shell_expect(1, "backtick report all").out;
    expect_contains(out, "FAIL  grid  (7 runs; 6 leaves: 3 pass, 1 fail, 2 halted;");
    expect_contains(out, "; leaf 4: size=2, <i>=</script>");
    expect_contains(out, "  next:   backtick debug all/c/1/grid-leaf4.btrace\n");
    expect_lacks(out, "\x1b");
    shell_expect(1, "backtick report all --junit missing/r.xml --html r.html");
    expect_contains(shell_read("r.html"), "3 tests: 1 fail, 1 inconclusive, 1 pass");
}

Test(report, words_a_failure_as_the_run_did)
{
    static const char lines[] = "grep -E '^(FAIL|  (check|printed|trace|next))' printed";
    shell_expect(1, "backtick run $PROGRAMS/reported --test talk >printed");
    const char *by_run = shell_expect(0, "%s | sed 's/; [0-9.]* s)//'", lines).out;
    shell_expect(1, "backtick report .backtick >printed");
    expect_contains(by_run, "  next:   backtick debug .backtick/1/talk.btrace\n");
    cr_assert_str_eq(shell_expect(0, "%s | sed 's/; [0-9.]* s)//'", lines).out, by_run);
    shell_expect(0, "rm .backtick/1/talk.btrace");
    expect_contains(shell_expect(1, "backtick report .backtick").out,
                    "  no trace is in the bundle\n");
}

Test(report, an_unfinished_bundle_is_never_a_pass)
{
    shell_expect(0, "backtick run $PROGRAMS/reported --test fine");
    shell_expect(0, "mkdir .backtick/2 && touch .backtick/2/grid.btrace");
    expect_contains(shell_expect(3, "backtick report .backtick").out, "did not finish");
    shell_expect(3, "backtick report .backtick --junit r.xml");
    expect_contains(shell_read("r.xml"), "errors=\"1\"");
}

Test(report, a_bundle_is_not_trusted)
{
    shell_expect(1, "backtick run $PROGRAMS/reported --test talk --out good");
    static const char *const cases[][2] = {
        {"sed -i 's|talk.btrace|../good/1/talk.btrace|' results.json", "bundle's own folder"},
        {"sed -i \"s|talk.yaml|$PWD/talk.yaml|\" results.json", "bundle's own folder"},
        {"ln -sf ../good/1/talk.btrace .", "bundle's own folder"},
        {"ln -sf ../good/1/results.json .", "bundle's own folder"},
        {"rm results.json && mkfifo results.json", "bundle's own folder"},
        {"truncate -s 200 results.json", "bad/results.json:"},
        {"echo [] > results.json", "'program' is missing"},
        {"sed -i 's/\"leaf\": 0/\"leaf\": 9/' results.json", "leaf 9, which is not listed"},
        {"sed -i 's/\"fail\"/\"fine\"/' results.json", "verdict"},
        {"rm *", "holds no bundle"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        shell_expect(0, "rm -rf bad && cp -r good/1 bad && cd bad && %s", cases[at][0]);
        expect_contains(shell_expect(2, "backtick report bad --html r.html").err, cases[at][1]);
    }
    shell_expect(1, "test -e r.html");
    shell_expect(0, "sed -i 's/\"fail\"/\"pass\"/' good/1/results.json");
    expect_contains(shell_expect(1, "backtick report good").out, "FAIL  talk");
}
