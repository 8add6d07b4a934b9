#include "tests/support/screen.h"

#include "formats/support/escape.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define TMUX "tmux -u -S ../tmux.socket "

enum {
    PATIENCE_SECONDS = 20,
    POLL_US = 5000,
};

static void stop(void)
{
    if (system(TMUX "kill-server 2>/dev/null") != 0) {
        fputs("the test's tmux server had already gone\n", stderr);
    }
}

void screen_start(int columns, int lines, const char *command)
{
    shell_write("../tmux.conf", "set -g status off\nset -g escape-time 0\n"
                                "set -g default-terminal tmux-256color\n");
    /* The time limit ends the server even if the test is killed. */
    shell_expect(0,
                 "env -u TMUX -u NO_COLOR -u XDG_CONFIG_HOME -u ENV SHELL=/bin/sh " TMUX
                 "-f ../tmux.conf new-session -d -x %d -y %d "
                 "\"PS1='ready> ' TMPDIR='$PWD/..' exec timeout --foreground -s KILL 200 sh -i\"",
                 columns, lines);
    atexit(stop);
    screen_expect("ready>");
    screen_enter(command);
}

void screen_resize(int columns, int lines)
{
    shell_expect(0, TMUX "resize-window -x %d -y %d", columns, lines);
}

void screen_press(const char *keys)
{
    shell_expect(0, TMUX "send-keys %s", keys);
}

void screen_enter(const char *text)
{
    struct text word = {0};
    escape_for_shell(&word, text);
    shell_expect(0, TMUX "send-keys -l -- %s \\; send-keys Enter", text_string(&word));
    text_free(&word);
}

/* In whichever of the two encodings the program asked for. */
static void report_mouse(int button, bool is_release, int row, int column)
{
    if (screen_property("#{mouse_sgr_flag}")[0] == '1') {
        shell_expect(0, TMUX "send-keys -l '\033[<%d;%d;%d%c'", button, column + 1, row + 1,
                     is_release ? 'm' : 'M');
    } else {
        shell_expect(0, TMUX "send-keys -H 1b 5b 4d %x %x %x", ' ' + (is_release ? 3 : button),
                     '!' + column, '!' + row);
    }
}

void screen_mouse(int button, int row, int column)
{
    report_mouse(button, false, row, column);
    if (button == 0) {
        report_mouse(button, true, row, column);
    }
}

static bool matches_here(const char *pattern, const char *text)
{
    if (*pattern == '\0') {
        return true;
    }
    if (strncmp(pattern, "...", 3) == 0) {
        return matches_here(pattern + 3, text) ||
               (*text != '\n' && *text != '\0' && matches_here(pattern, text + 1));
    }
    return *pattern == *text &&
           matches_here(pattern + 1, text + (*text == ' ' ? strspn(text, " ") : 1));
}

static bool shows(const char *screen, const char *pattern)
{
    while (*screen != '\0' && !matches_here(pattern, screen)) {
        screen++;
    }
    return *screen != '\0';
}

static const char *await(const char *pattern, bool wanted)
{
    const time_t deadline = time(NULL) + PATIENCE_SECONDS;
    for (;;) {
        const char *screen = shell_expect(0, TMUX "capture-pane -p").out;
        if (shows(screen, pattern) == wanted) {
            return screen;
        }
        cr_assert(time(NULL) < deadline, "%s \"%s\" on the screen:\n%s", wanted ? "no" : "still",
                  pattern, screen);
        usleep(POLL_US);
    }
}

const char *screen_expect(const char *pattern)
{
    return await(pattern, true);
}

const char *screen_expect_no(const char *pattern)
{
    return await(pattern, false);
}

const char *screen_colours(void)
{
    return shell_expect(0, TMUX "capture-pane -p -e").out;
}

const char *screen_property(const char *format)
{
    return shell_expect(0, TMUX "display-message -p '%s'", format).out;
}

void screen_press_for(const char *keys, const char *pattern)
{
    screen_press(keys);
    screen_expect(pattern);
}

void screen_enter_for(const char *text, const char *pattern)
{
    screen_enter(text);
    screen_expect(pattern);
}
