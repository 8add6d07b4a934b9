/* The terminal: taking it over, giving it back however the process ends, and reading keys. */
#pragma once

#include "formats/support/error.h"

/* A key is a character, or KEY_SPECIAL plus an ncurses key code, or one of these. */
enum {
    KEY_NOTHING = -1,
    KEY_CLICK = -2,
    KEY_HANGUP = -3, /* the terminal is gone or the process was told to end; it repeats for ever */
    KEY_RESIZED = -4,
    KEY_WHEEL_UP = -5,
    KEY_WHEEL_DOWN = -6,
    KEY_INTERRUPT = 3,
    KEY_RETURN = '\n',
    KEY_ESCAPE = 27,
    KEY_RUBOUT = 127,
    KEY_SPECIAL = 0x110000,
};

struct terminal_input {
    int key;
    int row, column; /* of the mouse */
};

bool terminal_open(struct error *error);
void terminal_close(void);
/* Between these two, another program has the terminal. */
void terminal_lend(void);
void terminal_take_back(void);
/* If a signal asked the process to end, ends it by that signal. */
void terminal_obey_signal(void);

/* Returns the next input, or KEY_NOTHING if none comes within `timeout_ms` or before `descriptor`
 * (-1 for none) can be read. */
struct terminal_input terminal_read(int timeout_ms, int descriptor);
/* Whether a key is waiting. It stays for terminal_read. */
bool terminal_has_input(void);
/* Whether Esc or Ctrl-C is waiting; if so, it and the keys before it are dropped. Other keys stay
 * for terminal_read. */
bool terminal_wants_cancel(int timeout_ms, int descriptor);
int64_t terminal_clock_ms(void);
