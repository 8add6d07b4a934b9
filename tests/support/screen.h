/* Drives a shell in a real terminal: a tmux server of the test's own, in the test's folder. */
#pragma once

#include "tests/support/shell.h"

/* Starts the terminal and types `command` at its shell, whose prompt is "ready>". */
void screen_start(int columns, int lines, const char *command);
void screen_resize(int columns, int lines);
/* Keys as tmux names them, quoted for a shell: "j j Enter '['". */
void screen_press(const char *keys);
/* Types the text, and then Enter. */
void screen_enter(const char *text);
/* The left button (0) or the wheel (64 up, 65 down), at a place counted from 0. */
void screen_mouse(int button, int row, int column);

/* Each waits until the screen is as asked and returns it, or fails the test and shows it. In a
 * pattern, a space stands for one or more, and `...` for anything within the line. */
const char *screen_expect(const char *pattern);
const char *screen_expect_no(const char *pattern);
/* screen_press or screen_enter, and then screen_expect. */
void screen_press_for(const char *keys, const char *pattern);
void screen_enter_for(const char *text, const char *pattern);
/* The screen as it is, with the escape sequences of its colours. */
const char *screen_colours(void);
/* A tmux format of the pane, such as "#{alternate_on}", with a newline. */
const char *screen_property(const char *format);
