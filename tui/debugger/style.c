#include "tui/debugger/style.h"

#include "engine/base/array.h"
#include "formats/support/parse.h"

#include <curses.h>
#include <stdlib.h>

enum {
    DEFAULT = -1
};

static const char *const names[STYLE_COUNT] = {
    "plain", "quiet", "title",   "border",    "focus",   "cursor",  "key",  "name",
    "pass",  "fail",  "warning", "departure", "changed", "message", "match"};

static struct look {
    short foreground, background;
    attr_t attributes;
} looks[STYLE_COUNT] = {
    [STYLE_PLAIN] = {DEFAULT, DEFAULT, A_NORMAL},
    [STYLE_QUIET] = {DEFAULT, DEFAULT, A_DIM},
    [STYLE_TITLE] = {DEFAULT, DEFAULT, A_BOLD},
    [STYLE_BORDER] = {COLOR_BLUE, DEFAULT, A_NORMAL},
    [STYLE_FOCUS] = {COLOR_CYAN, DEFAULT, A_BOLD},
    [STYLE_CURSOR] = {DEFAULT, DEFAULT, A_REVERSE},
    [STYLE_KEY] = {COLOR_CYAN, DEFAULT, A_BOLD},
    [STYLE_NAME] = {COLOR_CYAN, DEFAULT, A_NORMAL},
    [STYLE_PASS] = {COLOR_GREEN, DEFAULT, A_BOLD},
    [STYLE_FAIL] = {COLOR_RED, DEFAULT, A_BOLD},
    [STYLE_WARNING] = {COLOR_YELLOW, DEFAULT, A_BOLD},
    [STYLE_DEPARTURE] = {COLOR_MAGENTA, DEFAULT, A_BOLD},
    [STYLE_CHANGED] = {COLOR_YELLOW, DEFAULT, A_BOLD},
    [STYLE_MESSAGE] = {COLOR_GREEN, DEFAULT, A_NORMAL},
    [STYLE_MATCH] = {COLOR_YELLOW, DEFAULT, A_REVERSE},
};

static bool has_colour;

static bool add_word(struct look *look, const char *word, bool *is_background, struct error *error)
{
    /* The colours are in the order that ncurses numbers them, from DEFAULT. */
    static const char *const words[] = {"bold",    "dim",     "reverse", "underline", "on",
                                        "default", "black",   "red",     "green",     "yellow",
                                        "blue",    "magenta", "cyan",    "white"};
    static const attr_t attributes[] = {A_BOLD, A_DIM, A_REVERSE, A_UNDERLINE};
    const size_t on = ARRAY_LENGTH(attributes);
    size_t index = 0;
    if (!parse_word(word, "colour", words, ARRAY_LENGTH(words), &index, error)) {
        return false;
    }
    if (index < on) {
        look->attributes |= attributes[index];
    } else if (index == on) {
        *is_background = true;
    } else {
        *(*is_background ? &look->background : &look->foreground) =
            (short)(DEFAULT + (int)(index - on - 1));
    }
    return true;
}

bool style_set(const char *name, const char *look, struct error *error)
{
    size_t style = 0;
    if (!parse_word(name, "part of the screen", names, STYLE_COUNT, &style, error)) {
        return false;
    }
    looks[style] = (struct look){DEFAULT, DEFAULT, A_NORMAL};
    SCOPED(text_free) struct text words = {0};
    text_append(&words, look);
    bool parsed = true;
    bool is_background = false;
    for (char *rest = words.bytes; parsed && rest != NULL;) {
        const char *word = strsep(&rest, " ");
        parsed = word[0] == '\0' || add_word(&looks[style], word, &is_background, error);
    }
    return parsed;
}

void styles_start(void)
{
    const char *refusal = getenv("NO_COLOR");
    has_colour = (refusal == NULL || refusal[0] == '\0') && has_colors() && start_color() == OK &&
                 use_default_colors() == OK;
    for (int style = 0; has_colour && style < STYLE_COUNT; style++) {
        init_pair((short)(style + 1), looks[style].foreground, looks[style].background);
    }
}

void style_use(enum style style)
{
    wattr_set(stdscr, looks[style].attributes, (short)(has_colour ? style + 1 : 0), NULL);
}

enum style style_of_verdict(enum verdict verdict)
{
    if (verdict == VERDICT_PASS) {
        return STYLE_PASS;
    }
    return verdict == VERDICT_FAIL ? STYLE_FAIL : STYLE_WARNING;
}
