#include "engine/base/hash.h"
#include "tests/support/shell.h"

/* `expected` is "LINE:COLUMN NAME; " for each finding. */
static void expect_findings(const char *flags, const char *source, const char *expected)
{
    shell_write("f.c", source);
    shell_expect(*expected != '\0', "backtick lint %s f.c >found", flags);
    const char *found =
        shell_expect(
            0, "sed -nE 's/^f.c:([0-9:]+): error: ([^ ]+) .*/\\1 \\2; /p' found | tr -d '\\n'")
            .out;
    cr_assert(strcmp(found, expected) == 0, "found \"%s\", not \"%s\", in:\n%s", found, expected,
              source);
}

Test(lint, the_manual_shows_what_it_prints)
{
    shell_write("server.c",
                "int open_queue(void)\n{\n    srand(1);\n    return msgget(1, 0);\n}\n");
    const char *manual = shell_read(SOURCE_FOLDER "/docs/lint.md");
    shell_expect(0, "cp \"$(command -v backtick)\" moved");
    expect_contains(manual, shell_expect(1, "./moved lint server.c").out);
    expect_contains(manual, shell_expect(1, "./moved lint --strict server.c").out);
}

Test(lint, rerouted_calls_fail_only_when_strict)
{
    const char *source = "f(time(0), fopen(\"/dev/urandom\"), pthread_create(a));";
    expect_findings("", source, "");
    expect_findings("--strict", source,
                    "1:3 time; 1:12 fopen; 1:18 /dev/urandom; 1:35 pthread_create; ");
}

Test(lint, comments_and_strings_are_not_code)
{
    expect_findings("--strict", "/* fork()\n fork() */ // fork() \\\n fork()\nf(\"\\\" fork()\");",
                    "");
    expect_findings("--strict", "f('\"', \"/*\", \"\\\\\", 1'000, fork());", "1:27 fork; ");
    expect_findings("--strict", "#error don't fork()\n#include <a/fork.h>\nx = fork /**/\n();",
                    "3:5 fork; ");
}

Test(lint, positions_are_those_of_the_file_as_saved)
{
    expect_findings("--strict",
                    "\xef\xbb\xbf"
                    "fork();\r\n\tfo\\\r\nrk(); \\ \r\n\\\n fork();\rfork();",
                    "1:1 fork; 2:2 fork; 5:2 fork; 6:1 fork; ");
}

Test(lint, what_only_shares_a_name_is_not_a_finding)
{
    expect_findings(
        "--strict",
        "struct ops { int (*send)(int); int socket; struct stat *s; };\n"
        "pid_t fork(void); FILE *popen(const char *, const char *);\n"
        "#define kill(x) 0\nint __attribute__((cold)) pause(void);\n"
        "static int listen(void);\n"
        "handle *accept(void) { ops->send(1); ops.connect(); listen(); accept(); }\n"
        "void f(int (*bind)(int), reader *recv, int time) { bind(1); recv(); x = time; }\n"
        "void g(void) { waiter *wait = pick(); wait(); my_fork(); forks(); }\n",
        "");
    expect_findings("--strict", "void f(int (*bind)(int)) { bind(1); }\nvoid g() { bind(1); }",
                    "2:12 bind; ");
    expect_findings("--strict", "struct s { int (*send)(int); };\nint f() { return send(1); }",
                    "2:18 send; ");
    expect_findings("--strict", "int fork(void);\nvoid f() { if (a) fork(); else fork(); }",
                    "2:19 fork; 2:32 fork; ");
}

Test(lint, calls_are_found_in_any_expression)
{
    expect_findings("--strict",
                    "x = a * fork();\ny = (int)a * fork();\nint z[] = {a * fork(), (fork)()};",
                    "1:9 fork; 2:14 fork; 3:16 fork; 3:25 fork; ");
    expect_findings("--strict",
                    "#define A fork()\n#define B(x) x * fork()\n#define C fork\no.f = &fork;",
                    "1:11 fork; 2:18 fork; 3:11 fork; 4:8 fork; ");
    expect_findings("--strict",
                    "puts(\"rdtsc\"); __asm__ volatile(\"lfence\\nRDTSC\" : \"=a\"(t));",
                    "1:42 rdtsc; ");
}

Test(lint, a_marker_with_a_reason_excuses_one_line)
{
    static const char *const dashes[] = {"-", "--", "\u2013", "\u2014", "\u2212"};
    for (size_t at = 0; at < sizeof dashes / sizeof *dashes; at++) {
        struct text source = {0};
        text_format(&source,
                    "// determinism-gate: allow %s a tool\nfork();\nfork();\n"
                    "fork(); /* determinism-gate: allow%sa tool */\nfork();\n"
                    "fork(); /* determinism-gate: allow %s */\n",
                    dashes[at], dashes[at], dashes[at]);
        expect_findings("--strict", source.bytes, "3:1 fork; 5:1 fork; 6:1 fork; ");
        expect_contains(shell_read("found"), "6:1: note: `determinism-gate: allow` needs a dash");
        expect_contains(shell_read("found"), "3 findings in 1 file, 2 excused\n");
        text_free(&source);
    }
    expect_findings("--strict", "/* determinism-gate: allow -\n * a tool\n */\nfork();", "");
    expect_findings("--strict", "// determinism-gate: allow a tool\r\nfork();", "2:1 fork; ");
    expect_findings("--strict", "// determinism-gate: allow -\r\nfork();", "2:1 fork; ");
    expect_findings("--strict", "// determinism-gate: allow - a tool\n\nfork();", "3:1 fork; ");
    expect_findings("--strict", "f(\"determinism-gate: allow - a tool\");\nfork();", "2:1 fork; ");
}

Test(lint, folders_are_walked_and_nothing_unchecked_is_clean)
{
    shell_expect(0, "mkdir -p src/deep src/.git empty && ln -s .. src/deep/up && touch src/a.c && "
                    "echo 'fork();' | tee src/deep/b.h src/.git/c.c empty/notes.txt");
    expect_contains(shell_expect(1, "backtick lint --strict src").out, "1 finding in 2 files");
    shell_expect(1, "backtick lint --strict empty/notes.txt");
    const struct result empty = shell_expect(2, "backtick lint src/a.c empty");
    cr_assert_str_eq(empty.out, "");
    cr_assert_str_eq(empty.err, "backtick: empty: no .c or .h files found\n");
    expect_contains(shell_expect(2, "backtick lint absent").err, "absent: No such file");
    expect_contains(shell_expect(1, "backtick lint --strict absent src").err,
                    "absent: No such file");
    expect_contains(shell_expect(2, "printf 'f\\0o\\0' >w.c; backtick lint w.c").err, "UTF-16");
}

Test(lint, rules_can_be_replaced_and_bad_ones_are_refused)
{
    shell_write("r.yaml", "escapes:\n  - calls: [peek]\n");
    expect_findings("--rules r.yaml", "peek(); fork();", "1:1 peek; ");
    static const char *const cases[][2] = {
        {"", "r.yaml: there are no rules"},
        {"escape: []", "r.yaml:1:1: "},
        {"escapes: [{calls: [peek poke]}]", "r.yaml:1:20: \"peek poke\" is not one word"},
        {"escapes: [{calls: [a, a]}]", "r.yaml:1:23: a already has a rule"},
        {"escapes: [{calls: peek}]", "r.yaml:1:19: "},
    };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        shell_write("r.yaml", cases[at][0]);
        expect_contains(shell_expect(2, "backtick lint --rules r.yaml f.c").err, cases[at][1]);
    }
}

Test(lint, a_call_is_found_after_any_jumble_of_tokens)
{
    static const char *const pieces[] = {"(",  ")",  "{",       "}",   "*",    "=",
                                         "\"", "'",  "\\",      ";",   ",",    "&",
                                         "\n", "/*", "#define", "asm", "int ", "kill "};
    enum {
        FILES = 300
    };
    for (uint64_t seed = 0; seed < FILES; seed++) {
        struct text source = {0};
        for (uint64_t at = 0; at < seed % 40; at++) {
            const uint64_t bits = hash_at(hash_mix(seed), at);
            text_append(&source, pieces[hash_below(bits, sizeof pieces / sizeof *pieces)]);
        }
        text_append(&source, " */;\n; x = fork();");
        char path[16];
        snprintf(path, sizeof path, "%d.c", (int)seed);
        shell_write(path, source.bytes);
        text_free(&source);
    }
    shell_expect(1, "backtick lint --strict . >found");
    shell_expect(0, "test $(grep -c ':7: error: fork' found) = %d", FILES);
}
