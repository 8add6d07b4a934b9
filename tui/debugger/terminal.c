#include "tui/debugger/terminal.h"

#include "engine/base/array.h"
#include "engine/base/invariant.h"
#include "tui/debugger/style.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    ESCAPE_DELAY_MS = 25,
    TYPED_AHEAD_MAX = 4096,
};

static SCREEN *screen;
static pid_t owner;
static struct sigaction on_suspend;
static volatile sig_atomic_t ending_signal, interrupted;
static struct terminal_input typed[TYPED_AHEAD_MAX];
static size_t typed_count;

static void note_signal(int number)
{
    if (number == SIGINT) {
        interrupted = 1;
    } else {
        ending_signal = number;
    }
}

/* A forked child must leave the terminal alone. */
static void restore(void)
{
    if (screen != NULL && getpid() == owner) {
        endwin();
    }
}

/* endwin is not safe in a signal handler, but the process is dying anyway, and without it the
 * user's shell is left in raw mode. */
static void restore_and_die(int number)
{
    restore();
    raise(number);
}

/* ncurses handles Ctrl-Z and resizing itself. */
static void catch_signals(void)
{
    static const int polite[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
    for (size_t at = 0; at < ARRAY_LENGTH(polite); at++) {
        sigaction(polite[at],
                  &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART}, NULL);
    }
    for (size_t at = 0; at < ARRAY_LENGTH(fatal); at++) {
        sigaction(fatal[at],
                  &(struct sigaction){.sa_handler = restore_and_die, .sa_flags = (int)SA_RESETHAND},
                  NULL);
    }
}

bool terminal_open(struct error *error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
        return error_set(error, "the debugger needs a terminal; 'backtick show' prints a trace");
    }
    catch_signals();
    screen = newterm(NULL, stdout, stdin);
    if (screen == NULL || tigetstr("cup") == NULL) {
        terminal_close();
        const char *name = getenv("TERM");
        return error_set(error,
                         "the debugger cannot draw on this terminal (TERM=%s); 'backtick show' "
                         "prints a trace",
                         name == NULL ? "" : name);
    }
    owner = getpid();
    atexit(restore);
    cbreak();
    noecho();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    styles_start();
    return true;
}

void terminal_close(void)
{
    if (screen != NULL) {
        endwin();
        delscreen(screen);
        screen = NULL;
    }
}

/* ncurses' SIGTSTP handler is removed, or it would draw over the other program on `fg`. */
void terminal_lend(void)
{
    endwin();
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &on_suspend);
}

void terminal_take_back(void)
{
    sigaction(SIGTSTP, &on_suspend, NULL);
    clearok(curscr, true);
    refresh();
}

void terminal_obey_signal(void)
{
    if (ending_signal != 0) {
        signal(ending_signal, SIG_DFL);
        raise(ending_signal);
    }
}

static struct terminal_input decode_mouse(void)
{
    MEVENT event;
    if (getmouse(&event) != OK) {
        return (struct terminal_input){.key = KEY_NOTHING};
    }
    struct terminal_input input = {KEY_NOTHING, event.y, event.x};
    if ((event.bstate & BUTTON1_PRESSED) != 0) {
        input.key = KEY_CLICK;
    } else if ((event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)) != 0) {
        input.key = (event.bstate & BUTTON4_PRESSED) != 0 ? KEY_WHEEL_UP : KEY_WHEEL_DOWN;
    }
    return input;
}

static struct terminal_input decode(bool is_special, wint_t code)
{
    if (!is_special) {
        return (struct terminal_input){.key = code == '\b' ? KEY_RUBOUT : (int)code};
    }
    switch (code) {
    case KEY_MOUSE:
        return decode_mouse();
    case KEY_RESIZE:
        return (struct terminal_input){.key = KEY_RESIZED};
    case KEY_BACKSPACE:
        return (struct terminal_input){.key = KEY_RUBOUT};
    case KEY_ENTER:
        return (struct terminal_input){.key = KEY_RETURN};
    default:
        return (struct terminal_input){.key = KEY_SPECIAL + (int)code};
    }
}

static void enqueue(struct terminal_input input)
{
    if (input.key != KEY_NOTHING && typed_count < TYPED_AHEAD_MAX) {
        typed[typed_count++] = input;
    }
}

static void drain(void)
{
    wint_t code = 0;
    for (int kind = get_wch(&code); kind != ERR; kind = get_wch(&code)) {
        enqueue(decode(kind == KEY_CODE_YES, code));
    }
    if (interrupted != 0) {
        interrupted = 0;
        enqueue((struct terminal_input){.key = KEY_INTERRUPT});
    }
}

static void gather(int timeout_ms, int descriptor)
{
    const size_t before = typed_count;
    drain();
    if (typed_count > before || ending_signal != 0) {
        return;
    }
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {descriptor, POLLIN, 0}};
    poll(watched, ARRAY_LENGTH(watched), timeout_ms);
    if ((watched[0].revents & (POLLHUP | POLLERR | POLLNVAL)) != 0) {
        ending_signal = SIGHUP;
    }
    drain();
}

static void dequeue(size_t count)
{
    INVARIANT(count <= typed_count);
    typed_count -= count;
    memmove(typed, typed + count, typed_count * sizeof *typed);
}

struct terminal_input terminal_read(int timeout_ms, int descriptor)
{
    gather(typed_count > 0 ? 0 : timeout_ms, descriptor);
    if (ending_signal != 0 || typed_count == 0) {
        return (struct terminal_input){.key = ending_signal != 0 ? KEY_HANGUP : KEY_NOTHING};
    }
    const struct terminal_input input = typed[0];
    dequeue(1);
    return input;
}

bool terminal_has_input(void)
{
    gather(0, -1);
    return typed_count > 0 || ending_signal != 0;
}

bool terminal_wants_cancel(int timeout_ms, int descriptor)
{
    gather(timeout_ms, descriptor);
    for (size_t at = 0; at < typed_count; at++) {
        if (typed[at].key == KEY_ESCAPE || typed[at].key == KEY_INTERRUPT) {
            dequeue(at + 1);
            return true;
        }
    }
    return ending_signal != 0;
}

int64_t terminal_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
