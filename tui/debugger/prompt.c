#include "tui/debugger/prompt.h"

#include "tui/debugger/screen.h"

#include <curses.h>
#include <limits.h>
#include <stdlib.h>
#include <wctype.h>

#define CONTROL(letter) ((letter)&0x1f)

enum {
    ANSWER_BYTES_MAX = PATH_MAX
};

static size_t character_after(const struct text *text, size_t at)
{
    const int length = mblen(text_string(text) + at, text->size - at);
    /* A byte that is no character counts as one, and the end stays where it is. */
    return at + (length > 0 ? (size_t)length : at < text->size);
}

static size_t character_before(const struct text *text, size_t place)
{
    size_t at = 0;
    while (character_after(text, at) < place) {
        at = character_after(text, at);
    }
    return at;
}

static size_t word_before(const struct text *text, size_t at)
{
    while (at > 0 && text->bytes[at - 1] == ' ') {
        at--;
    }
    while (at > 0 && text->bytes[at - 1] != ' ') {
        at--;
    }
    return at;
}

/* Replaces bytes [begin, end), and returns the place after the new ones. */
static size_t replace(struct text *text, size_t begin, size_t end, const char *bytes, size_t size)
{
    INVARIANT(begin <= end && end <= text->size);
    struct text result = {0};
    text_append_bytes(&result, text_string(text), begin);
    text_append_bytes(&result, bytes, size);
    text_append(&result, text_string(text) + end);
    text_free(text);
    *text = result;
    return begin + size;
}

/* Returns the new place of the cursor. */
static size_t edit_line(struct text *line, size_t at, int key)
{
    switch (key) {
    case KEY_RUBOUT:
        return replace(line, character_before(line, at), at, "", 0);
    case KEY_SPECIAL + KEY_DC:
        return replace(line, at, character_after(line, at), "", 0);
    case CONTROL('w'):
        return replace(line, word_before(line, at), at, "", 0);
    case CONTROL('u'):
        return replace(line, 0, at, "", 0);
    case KEY_SPECIAL + KEY_LEFT:
        return character_before(line, at);
    case KEY_SPECIAL + KEY_RIGHT:
        return character_after(line, at);
    case CONTROL('a'):
    case KEY_SPECIAL + KEY_HOME:
        return 0;
    case CONTROL('e'):
    case KEY_SPECIAL + KEY_END:
        return line->size;
    default:
        break;
    }
    char bytes[MB_LEN_MAX];
    const bool is_text = key > 0 && key < KEY_SPECIAL && iswprint((wint_t)key);
    const int size = is_text && line->size < ANSWER_BYTES_MAX ? wctomb(bytes, (wchar_t)key) : 0;
    return size > 0 ? replace(line, at, at, bytes, (size_t)size) : at;
}

/* Lists the actions that start with `typed`, and returns how much more of their names they
 * share. */
static size_t find_actions(const char *typed, struct text *names)
{
    const size_t length = strlen(typed);
    size_t shared = length;
    for (enum action action = ACTION_NONE + 1; action < ACTION_COUNT; action++) {
        const char *name = action_entry(action)->name;
        if (strncmp(name, typed, length) != 0) {
            continue;
        }
        shared = names->size == 0 ? strlen(name) : shared;
        text_format(names, "%s ", name);
        while (strncmp(name, text_string(names), shared) != 0) {
            shared--;
        }
    }
    return shared - length;
}

static size_t complete(struct text *line)
{
    SCOPED(text_free) struct text names = {0};
    const size_t more = find_actions(text_string(line), &names);
    if (names.size > 0) {
        const bool is_whole = line->size + more + 1 == names.size;
        text_append_bytes(line, names.bytes + line->size, more + is_whole);
    }
    return line->size;
}

static void draw_prompt(struct debugger *debugger, const struct prompt *prompt, size_t at)
{
    /* The status goes beside the answer, not over the panes. */
    struct text status = debugger->status;
    debugger->status = (struct text){0};
    screen_draw(debugger);
    text_free(&debugger->status);
    debugger->status = status;

    struct pen pen = screen_bottom_line();
    pen_write(&pen, STYLE_KEY, prompt->label);
    const char *line = text_string(&debugger->answer);
    const int after = string_width(line + at);
    size_t first = 0;
    while (first < at && string_width(line + first) - after + 2 > pen_room(&pen)) {
        first = character_after(&debugger->answer, first);
    }
    const int column = pen.column + string_width(line + first) - after;
    pen_write(&pen, STYLE_PLAIN, line + first);
    SCOPED(text_free) struct text names = {0};
    if (prompt->completes_actions) {
        find_actions(line, &names);
    }
    pen.column += 3;
    pen_write_text(&pen, STYLE_QUIET, names.size > 0 ? &names : &status);
    move(pen.row, column);
    screen_show();
}

const char *prompt_ask(struct debugger *debugger, struct prompt prompt, const char *given)
{
    if (given[0] != '\0') {
        return given;
    }
    struct text *answer = &debugger->answer;
    text_truncate(answer, 0);
    text_append(answer, prompt.suggestion == NULL ? "" : prompt.suggestion);
    curs_set(1);
    size_t at = answer->size;
    int key = KEY_NOTHING;
    while (key != KEY_RETURN && key != KEY_ESCAPE && key != KEY_INTERRUPT && key != KEY_HANGUP) {
        const size_t size = answer->size;
        at =
            key == '\t' && prompt.completes_actions ? complete(answer) : edit_line(answer, at, key);
        if (prompt.changed != NULL && answer->size != size) {
            prompt.changed(debugger, text_string(answer), prompt.context);
        }
        draw_prompt(debugger, &prompt, at);
        key = debugger_wait(debugger).key;
    }
    curs_set(0);
    text_truncate(&debugger->status, 0);
    return key == KEY_RETURN && answer->size > 0 ? text_string(answer) : NULL;
}

bool prompt_confirm(struct debugger *debugger, const char *format, ...)
{
    SCOPED(text_free) struct text question = {0};
    APPEND_ARGUMENTS(&question, format);
    int key = KEY_NOTHING;
    while (key < 0 && key != KEY_HANGUP) {
        debugger_say(debugger, STYLE_WARNING, "%s [y/N]", text_string(&question));
        screen_update(debugger);
        key = debugger_wait(debugger).key;
    }
    text_truncate(&debugger->status, 0);
    return key == 'y' || key == 'Y';
}

/* Returns how many rows all the lines take. */
static size_t draw_page(const char *lines, struct row_list list)
{
    erase();
    for (const char *line = lines; *line != '\0'; line = strchr(line, '\n') + 1) {
        if (*line == '\n') {
            list_row(&list);
        }
        list_say(&list, STYLE_PLAIN, "%.*s", (int)strcspn(line, "\n"), line);
    }
    return list.count;
}

bool prompt_confirm_page(struct debugger *debugger, const char *lines, const char *question)
{
    struct row_list list = {0};
    for (;;) {
        list.area = area_of_screen();
        list.area.height -= list.area.height > 1;
        const size_t end = list.top + (size_t)list.area.height;
        const bool is_last = draw_page(lines, list) <= end;
        struct pen pen = screen_bottom_line();
        pen_format(&pen, STYLE_WARNING,
                   is_last ? "%s [y/N]" : "%s Space shows the rest; n says no.", question);
        screen_show();
        const int key = debugger_wait(debugger).key;
        if (!is_last && key == ' ') {
            list.top = end;
        } else if (key >= 0 || key == KEY_HANGUP) {
            return is_last && (key == 'y' || key == 'Y');
        }
    }
}
