/* What things look like. Views name a meaning, and the user's settings say how it is shown. Every
 * meaning also has a sign or a word on the screen, so nothing is lost without colour. */
#pragma once

#include "engine/protocol/words.h"
#include "formats/support/error.h"

enum style {
    STYLE_PLAIN,
    STYLE_QUIET,
    STYLE_TITLE,
    STYLE_BORDER,
    STYLE_FOCUS,
    STYLE_CURSOR,
    STYLE_KEY,
    STYLE_NAME,
    STYLE_PASS,
    STYLE_FAIL,
    STYLE_WARNING,
    STYLE_DEPARTURE,
    STYLE_CHANGED,
    STYLE_MESSAGE,
    STYLE_MATCH,
    STYLE_COUNT
};

/* `look` is words such as "bold red on white". Call it before styles_start. */
bool style_set(const char *name, const char *look, struct error *error);
/* Call once the terminal is open. */
void styles_start(void);
/* Makes ncurses draw in a style. */
void style_use(enum style style);
enum style style_of_verdict(enum verdict verdict);
