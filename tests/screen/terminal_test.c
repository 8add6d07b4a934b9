/* The debugger as a guest in a terminal: sizes, locales, colours, settings and ways of ending. */
#include "tests/support/cluster_story.h"
#include "tests/support/screen.h"

static void open_with(const char *command)
{
    cluster_story_write("bad.btrace", 20, 7);
    screen_start(80, 24, command);
    screen_expect("tick 62 of 62");
}

static void expect_restored(void)
{
    screen_expect_no("tick 62 of 62");
    screen_enter("stty -a | grep -c -w -e -icanon -e -echo | sed 's/^/raw=/'");
    screen_expect("raw=0");
    cr_assert_str_eq(screen_property("#{alternate_on} #{cursor_flag} #{mouse_any_flag}"),
                     "0 1 0\n");
}

Test(terminal, without_one_the_error_names_another_command)
{
    cluster_story_write("bad.btrace", 2, 1);
    const struct result result = shell_expect(2, "backtick debug bad.btrace");
    expect_contains(result.err, "needs a terminal; 'backtick show'");
    screen_start(80, 24, "TERM=dumb backtick debug bad.btrace; echo code $?");
    screen_expect("cannot draw on this terminal (TERM=dumb)");
    screen_expect("code 2");
}

Test(terminal, is_restored_by_quitting_suspending_and_signals)
{
    open_with("backtick debug bad.btrace");
    cr_assert_str_eq(screen_property("#{alternate_on} #{cursor_flag} #{mouse_any_flag}"),
                     "1 0 1\n");
    screen_press("C-z");
    expect_restored();
    screen_enter("clear; fg");
    screen_expect("tick 62 of 62");
    screen_press("q");
    expect_restored();

    static const char *const signals[] = {"INT", "TERM", "ABRT"};
    for (size_t at = 0; at < ARRAY_LENGTH(signals); at++) {
        screen_enter("clear; sh -c 'ulimit -c 0; echo $$ >pid; exec backtick debug bad.btrace'");
        screen_expect("tick 62 of 62");
        shell_expect(0, "kill -%s $(cat pid)", signals[at]);
        expect_restored();
    }
}

Test(terminal, the_layout_follows_its_size)
{
    open_with("backtick debug bad.btrace");
    screen_resize(200, 60);
    screen_expect("[ticks]...┬─ tick 62: test#3");
    screen_expect("receive ping 10, log \"got ping 10\", acked 10 -> 11");
    screen_resize(30, 8);
    screen_expect("at least");
    screen_press("j k v z e B Escape");
    screen_resize(40, 12);
    screen_expect("FAIL at tick 62");
}

Test(terminal, colour_is_used_unless_refused)
{
    open_with("backtick debug bad.btrace");
    expect_contains(screen_colours(), "\033[31m");
    screen_press("q");
    screen_expect_no("tick 62 of 62");
    screen_enter("NO_COLOR=1 backtick debug bad.btrace");
    screen_expect("tick 62 of 62");
    expect_lacks(screen_colours(), "\033[31m");
    expect_lacks(screen_colours(), "\033[34m");
}

static void write_awkward_text(void)
{
    struct story story = story_begin("text.btrace");
    story_step(&story, "日本語", 1);
    story_log(&story, "wide");
    story_step(&story, "narrow", 1);
    story_log(&story, "\033[2J\a\r\xff");
    story_step(&story, "narrow", 2);
    story_log(&story, "あいうえおかきくけこさしすせそたちつてとなにぬねのはひふへほまみむめも");
    story_end(&story, NULL);
}

Test(terminal, wide_characters_keep_columns_and_control_characters_are_text)
{
    write_awkward_text();
    screen_start(80, 24, "backtick debug text.btrace");
    const char *screen = screen_expect("? help");
    expect_contains(screen, "ms  日本語  log \"wide\"");
    expect_contains(screen, "ms  narrow  log \"\\x1b[2J\\x07\\x0d\\xff\"");
    expect_contains(screen, "にぬね…\n");
}

Test(terminal, the_c_locale_gets_only_ascii)
{
    write_awkward_text();
    screen_start(80, 24, "LC_ALL=C backtick debug text.btrace");
    const char *screen = screen_expect("? help");
    expect_contains(screen, "-[ticks]---");
    expect_contains(screen, "\\xe6\\x97\\xa5");
    for (const char *at = screen; *at != '\0'; at++) {
        cr_assert_lt((unsigned char)*at, 128, "%s", screen);
    }
}

Test(terminal, a_run_of_no_ticks_survives_every_view)
{
    struct story story = story_begin("empty.btrace");
    story_end(&story, "the setup failed");
    screen_start(80, 24, "backtick debug empty.btrace empty.btrace; echo code $?");
    screen_expect("the runs are the same");
    screen_press("j G Enter j k g G '[' ']' c C H o e m \"'\" v z Tab Tab j z B Enter '?'");
    screen_expect("In this view");
    screen_press("Q");
    screen_expect("code 0");
}

Test(terminal, settings_rebind_keys_and_the_help_follows)
{
    shell_expect(0, "mkdir -p ~/.config/backtick");
    shell_write("../.config/backtick/debugger.yaml",
                "keys: {p: up, k: none, Up: none}\ncolours: {fail: white on magenta}\n");
    open_with("backtick debug bad.btrace");
    expect_contains(screen_colours(), "\033[45m");
    screen_expect("j/p tick");
    screen_press("k p");
    screen_expect("tick 61 of 62");
    screen_press("'?'");
    screen_expect("\n p up previous tick");
}

Test(terminal, the_shipped_settings_load)
{
    open_with("backtick debug bad.btrace --settings \"$SOURCE/configs/debugger.yaml\"");
    screen_press("C-p");
    screen_expect("tick 61 of 62");
}

Test(terminal, bad_settings_are_refused_with_their_place)
{
    static const char *const cases[][2] = {
        {"keys:\n  x: dwon\n", "s.yaml:2:3: unknown action 'dwon'; the nearest is 'down'"},
        {"keys:\n  Meta: up\n", "s.yaml:2:3: unknown key 'Meta'"},
        {"colours:\n  fail: bold rde\n", "unknown colour 'rde'"},
        {"colors: {}\n", "the nearest is 'colours'"},
    };
    for (size_t at = 0; at < ARRAY_LENGTH(cases); at++) {
        shell_write("s.yaml", cases[at][0]);
        const struct result result = shell_expect(2, "backtick debug --settings s.yaml");
        expect_contains(result.err, cases[at][1]);
    }
}
