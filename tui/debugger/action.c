#include "tui/debugger/action.h"

#include "engine/base/array.h"
#include "engine/base/invariant.h"
#include "formats/support/parse.h"
#include "tui/debugger/terminal.h"

#include <ctype.h>
#include <curses.h>
#include <stdlib.h>
#include <string.h>

#define ENTRY(constant, name, ...) {name, __VA_ARGS__, ":" name},
static const struct action_entry entries[ACTION_COUNT] = {{"none", "", "", "", ""},
                                                          ACTIONS(ENTRY, ACTION_SKIP)};

static const struct named_key {
    const char *name;
    int key;
} named_keys[] = {
    {"Space", ' '},
    {"Tab", '\t'},
    {"Enter", KEY_RETURN},
    {"Esc", KEY_ESCAPE},
    {"Backspace", KEY_RUBOUT},
    {"S-Tab", KEY_SPECIAL + KEY_BTAB},
    {"Up", KEY_SPECIAL + KEY_UP},
    {"Down", KEY_SPECIAL + KEY_DOWN},
    {"Left", KEY_SPECIAL + KEY_LEFT},
    {"Right", KEY_SPECIAL + KEY_RIGHT},
    {"PgUp", KEY_SPECIAL + KEY_PPAGE},
    {"PgDn", KEY_SPECIAL + KEY_NPAGE},
    {"Home", KEY_SPECIAL + KEY_HOME},
    {"End", KEY_SPECIAL + KEY_END},
    {"Delete", KEY_SPECIAL + KEY_DC},
    {"Insert", KEY_SPECIAL + KEY_IC},
};

enum {
    FUNCTION_KEYS = 12,
    SPELLING_MAX = 16
};

static ARRAY(struct binding {
    int key;
    enum action action;
    char spelling[SPELLING_MAX];
}) bindings;

const struct action_entry *action_entry(enum action action)
{
    return &entries[action];
}

bool action_parse(const char *name, enum action *action, struct error *error)
{
    const char *names[ACTION_COUNT];
    for (size_t at = 0; at < ACTION_COUNT; at++) {
        names[at] = entries[at].name;
    }
    size_t index = 0;
    const bool known = parse_word(name, "action", names, ACTION_COUNT, &index, error);
    *action = (enum action)index;
    return known;
}

static int parse_key(const char *spelling)
{
    for (size_t at = 0; at < ARRAY_LENGTH(named_keys); at++) {
        if (strcasecmp(spelling, named_keys[at].name) == 0) {
            return named_keys[at].key;
        }
    }
    if (strlen(spelling) == 3 && strncmp(spelling, "C-", 2) == 0 &&
        isalpha((unsigned char)spelling[2])) {
        return spelling[2] & 0x1f;
    }
    uint64_t number = 0;
    if (spelling[0] == 'F' && parse_number(spelling + 1, &number, &error_ignored) && number >= 1 &&
        number <= FUNCTION_KEYS) {
        return KEY_SPECIAL + KEY_F((int)number);
    }
    wchar_t wide[2];
    return mbstowcs(wide, spelling, 2) == 1 ? (int)wide[0] : KEY_NOTHING;
}

bool keys_bind(const char *key, const char *action, struct error *error)
{
    struct binding binding = {.key = parse_key(key)};
    if (binding.key == KEY_NOTHING) {
        return error_set(error,
                         "unknown key '%s'; write one character, C-a to C-z, F1 to F12, or a name "
                         "such as Enter or PgDn",
                         key);
    }
    if (!action_parse(action, &binding.action, error)) {
        return false;
    }
    snprintf(binding.spelling, sizeof binding.spelling, "%s", key);
    ARRAY_EACH (old, &bindings) {
        if (old->key == binding.key) {
            *old = binding;
            return true;
        }
    }
    array_push(&bindings, binding);
    return true;
}

void keys_reset(void)
{
    bindings.count = 0;
    for (size_t action = 1; action < ACTION_COUNT; action++) {
        SCOPED(text_free) struct text keys = {0};
        text_append(&keys, entries[action].keys);
        for (char *rest = keys.bytes; rest != NULL;) {
            struct error error;
            const bool bound = keys_bind(strsep(&rest, " "), entries[action].name, &error);
            INVARIANT(bound);
        }
    }
}

enum action keys_action(int key)
{
    ARRAY_EACH (binding, &bindings) {
        if (binding->key == key) {
            return binding->action;
        }
    }
    return ACTION_NONE;
}

const char *keys_first(enum action action)
{
    ARRAY_EACH (binding, &bindings) {
        if (binding->action == action) {
            return binding->spelling;
        }
    }
    return entries[action].command;
}

void keys_describe(enum action action, struct text *out)
{
    const char *first = keys_first(action);
    text_append(out, first);
    ARRAY_EACH (binding, &bindings) {
        if (binding->action == action && binding->spelling != first) {
            text_format(out, " %s", binding->spelling);
        }
    }
}
