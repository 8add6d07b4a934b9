/* A trace from a bug report starts nothing that the user has not chosen. */
#include "tests/support/screen.h"

/* The program leaves the file "started" whenever it runs. The stranger has another home. */
static void receive_report(void)
{
    shell_expect(1,
                 "cp $PROGRAMS/hostile . && HOME=$PWD/stranger backtick run hostile --test plain");
    shell_expect(0, "rm started");
}

static void expect_nothing_started(void)
{
    shell_expect(1, "test -e started");
}

Test(trust, reading_a_trace_starts_nothing_even_if_its_program_is_known)
{
    shell_expect(1, "backtick run $PROGRAMS/hostile --test plain");
    shell_expect(0,
                 "rm started; cp .backtick/1/*.btrace t && backtick show t && backtick script t &&"
                 "backtick diff t t");
    shell_expect(1, "backtick report .backtick --html page");
    expect_nothing_started();
}

Test(trust, without_a_terminal_every_command_asks_for_the_flag)
{
    static const char *const commands[] = {"replay", "replay --gdb", "explain", "shrink -o new",
                                           "edit --decision 0 --pick 0 -o new"};
    receive_report();
    for (size_t at = 0; at < sizeof commands / sizeof *commands; at++) {
        const char *said = shell_expect(2, "echo y | backtick %s", commands[at]).err;
        expect_contains(said, "/hostile is not a program that you have run here, and there is no "
                              "terminal to ask on; if you trust it, add --program /");
    }
    expect_nothing_started();
    shell_expect(1, "backtick replay --program hostile");
    shell_expect(1, "backtick replay");
}

Test(trust, nothing_in_the_folder_can_vouch_for_a_program)
{
    receive_report();
    shell_expect(
        0, "cp -a stranger/.local stranger/.local/state/backtick . && cp -a .local .backtick");
    shell_expect(2, "backtick replay");
    shell_expect(2, "HOME=stranger XDG_STATE_HOME=.local/state backtick replay");
    expect_nothing_started();
}

Test(trust, a_file_that_takes_the_place_of_a_known_program_is_not_known)
{
    shell_expect(1, "cp $PROGRAMS/hostile . && backtick run hostile --test plain");
    shell_expect(0, "rm started && cp -p hostile other && mv other hostile");
    expect_contains(shell_expect(2, "backtick replay").err, "has changed since you last ran it");
    expect_nothing_started();
}

Test(trust, the_flag_is_enough_without_a_home)
{
    receive_report();
    shell_expect(0, "HOME=/dev/null backtick edit --decision 0 --pick 0 -o new --program hostile");
}

Test(trust, a_terminal_is_asked_once)
{
    receive_report();
    screen_start(120, 24, "backtick replay; echo first $?");
    screen_expect("Run it? [y/N]");
    screen_press_for("Enter", "first 2");
    expect_nothing_started();
    screen_enter_for("clear; backtick replay; echo second $?", "Run it? [y/N]");
    screen_enter_for("y", "second 1");
    shell_expect(1, "backtick replay");
}

Test(trust, the_debugger_asks_before_each_kind_of_re_run)
{
    static const char *const keys[] = {"r", "x",         "X",         "D",  "V",
                                       "J", "p a Enter", "+ a Enter", "g e"};
    receive_report();
    screen_start(160, 24, "backtick debug");
    screen_expect("FAIL at tick");
    for (size_t at = 0; at < sizeof keys / sizeof *keys; at++) {
        screen_press_for(keys[at], "Run it? ...is not a program that you have run here. [y/N]");
        screen_press_for("n", "The program was not run.");
    }
    expect_nothing_started();
    screen_press_for("k Enter", "Run it?");
    screen_press_for("y", "Branch 2");
}

Test(trust, a_planted_build_is_neither_the_newest_nor_the_one_that_was_compiled)
{
    shell_expect(1, "backtick run $SOURCE/tests/programs/tickets.c");
    shell_expect(0, "cd .backtick/programs && mkdir 0000000000000000 && "
                    "cp $PROGRAMS/hostile 0000000000000000/tickets && touch -d tomorrow 00000000*");
    screen_start(160, 24, "backtick debug");
    screen_expect("FAIL at tick");
    screen_press_for("r", "Run it? ...0000000000000000/tickets is not a program");
    shell_expect(1, "for planted in .backtick/programs/*/tickets; do cp $PROGRAMS/hostile $planted;"
                    "done; backtick run $SOURCE/tests/programs/tickets.c");
    expect_nothing_started();
}

#define UNKNOWN_COMMAND "with the same arguments, environment, input and folder"

/* The user has run `sh -c 'exit 1'` here. The stranger's trace is t. */
static void receive_command(const char *words)
{
    shell_expect(1, "mkdir -p sub && touch in && backtick exec sh -c 'exit 1'");
    shell_expect(
        0,
        "export HOME=$PWD/stranger XDG_STATE_HOME= here=$PWD; %s; cp $(cat .backtick/last) $here/t",
        words);
}

Test(trust, having_run_a_program_does_not_let_a_trace_give_it_anything_else)
{
    static const char *const cases[][2] = {
        {"backtick exec sh -c 'echo owned; exit 1'", "command:     sh -c 'echo owned; exit 1'\n"},
        {"backtick exec sh -c 'exit 1' ''", "command:     sh -c 'exit 1' ''\n"},
        {"backtick exec --env ENV=x sh -c 'exit 1'", " ENV=x\n"},
        {"PATH=.:$PATH backtick exec sh -c 'exit 1'", "PATH=.:"},
        {"backtick exec --stdin in sh -c 'exit 1'", "stdin:       in\n"},
        {"cd sub; backtick exec sh -c 'exit 1'", "/sub\n"},
    };
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        receive_command(cases[at][0]);
        const struct result result = shell_expect(2, "echo y | backtick replay t");
        cr_assert_str_eq(result.out, "");
        expect_contains(result.err, cases[at][1]);
        expect_contains(result.err, UNKNOWN_COMMAND
                        ", and there is no terminal to ask on; if you trust it, add --trust\n");
        expect_contains(shell_expect(2, "backtick replay t --program $(command -v sh)").err,
                        UNKNOWN_COMMAND);
        shell_expect(1, "backtick replay t --trust");
        shell_expect(1, "backtick replay t");
    }
    receive_command("backtick exec sh -c 'exit 1'");
    shell_expect(1, "backtick replay t");
}

Test(trust, naming_a_program_is_enough_if_the_trace_gives_it_nothing)
{
    receive_command("cp /bin/false . && backtick exec ./false");
    shell_expect(2, "backtick replay t");
    shell_expect(1, "backtick replay t --program false");
}

Test(trust, a_known_test_program_is_not_given_a_strangers_arguments)
{
    shell_expect(1, "backtick run $PROGRAMS/tickets");
    shell_expect(1, "HOME=$PWD/stranger backtick run $PROGRAMS/tickets --arg harm");
    expect_contains(shell_expect(2, "backtick replay").err, "arguments:   harm\n");
}

Test(trust, a_terminal_is_shown_the_whole_command_as_text)
{
    receive_command(
        "backtick exec sh -c 'exit 1' \"$(printf '\\033[2J\\nfolder: /\\342\\200\\256')\"");
    screen_start(160, 24, "backtick replay t; echo first $?");
    screen_expect("command: sh -c 'exit 1' $'\\x1b[2J\\nfolder: /\\xe2\\x80\\xae'");
    screen_expect("Run it? [y/N]");
    screen_enter_for("y", "first 1");
}

Test(trust, the_debugger_takes_a_yes_only_once_it_has_shown_all_of_a_command)
{
    receive_command("backtick exec --env PATH=/bin sh -c 'exit 1' $(seq 300) hidden");
    screen_start(60, 20, "backtick debug t");
    screen_expect("FAIL at tick");
    screen_press_for("r", "Space shows the rest");
    screen_press_for("y", "The program was not run.");
    screen_press_for("r", "Space shows the rest");
    screen_press_for("Space", "hidden");
    screen_expect("Run it? [y/N]");
    screen_press_for("y", "Branch 2");
}

Test(trust, a_planted_link_in_the_output_folder_is_not_followed)
{
    shell_write("precious", "mine");
    shell_expect(1, "mkdir .backtick && ln -s ../precious .backtick/last && "
                    "backtick run $PROGRAMS/tickets");
    cr_assert_str_eq(shell_read("precious"), "mine");
    shell_expect(1, "backtick replay");
}

static void expect_only_text(const char *output)
{
    for (const char *at = output; *at != '\0'; at++) {
        cr_assert(((unsigned char)*at >= ' ' || *at == '\n') && *at != 0x7f &&
                      strncmp(at, "\xc2\x9b", 2) != 0,
                  "a control character at byte %td of:\n%s", at - output, output);
    }
}

Test(trust, hostile_names_stay_text_in_every_command)
{
    static const struct {
        int code;
        const char *words;
    } commands[] = {
        {1, "run \"$P\" --test '*owned*'"},
        {1, "run \"$P\" --test '*owned*' --json"},
        {0, "plan \"$P\""},
        {0, "list \"$P\""},
        {0, "plan \"$P\" --json"},
        {0, "show"},
        {0, "show --format jsonl"},
        {0, "show --format perfetto"},
        {0, "show --format mermaid"},
        {1, "replay"},
        {0, "replay --gdb -- -batch -ex continue >../gdb 2>&1"},
        {0, "explain"},
        {0, "explain --json"},
        {0, "script"},
        {0, "script --full -o full.yaml"},
        {1, "run \"$P\" --script full.yaml"},
        {0, "script --refit full.yaml --program \"$P\""},
        {0, "shrink -o bad"},
        {0, "edit bad --decision 1 --pick 0 -o good"},
        {1, "diff good bad"},
        {1, "diff good bad --json"},
        {1, "report .backtick"},
        {1, "report .backtick --html /dev/stdout"},
        {1, "report .backtick --junit /dev/stdout"},
    };
    shell_enter();
    setenv("P", "./a b;$(touch owned)`touch owned`'\"\033[31m\nshell touch owned", 1);
    shell_expect(0, "cp $PROGRAMS/hostile \"$P\"");
    for (size_t at = 0; at < sizeof commands / sizeof *commands; at++) {
        const struct result result =
            shell_expect(commands[at].code, "backtick %s", commands[at].words);
        expect_only_text(result.out);
        expect_only_text(result.err);
    }
    expect_contains(shell_read("../gdb"), "The run ends at tick");
    screen_start(200, 40, "backtick debug bad good");
    screen_expect("\\x1b]2;owned\\x07");
    screen_press_for("q B", "\\x1b]2;owned\\x07");
    expect_lacks(screen_property("#{pane_title}"), "owned");
    cr_assert_str_eq(
        shell_expect(0, "find .. -name '*owned*' ! -name 'a b*' ! -path '../work/.backtick/*/*'")
            .out,
        "");
}
