/* The layout: the heading, the overview strip, the views with their borders, and the bottom
 * line. */
#pragma once

#include "tui/debugger/debugger.h"

/* Composes the screen; screen_show then sends what changed to the terminal. */
void screen_draw(struct debugger *debugger);
void screen_show(void);
/* Both. */
void screen_update(struct debugger *debugger);
/* Makes the next screen_show send everything. */
void screen_forget(void);
/* Clears the bottom line and returns a pen for it. */
struct pen screen_bottom_line(void);

/* Says "REASON; KEY HELP", with the action's key as it is bound now. */
void screen_suggest(struct debugger *debugger, const char *reason, enum action action,
                    const char *help);
/* Appends a hint's keys: "j/k". */
void screen_describe_hint(const struct hint *hint, struct text *out);

/* The first tick under a column of the overview strip. */
uint64_t screen_strip_tick(const struct debugger *debugger, int column);
const char *landmark_sign(enum landmark landmark);
enum style landmark_style(enum landmark landmark);
/* The columns that a view's title may take, once all its rows have been added. */
int screen_title_room(const struct row_list *list);
