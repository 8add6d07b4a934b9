#include "tui/debugger/intervening.h"

#include "formats/support/pool.h"
#include "recorder/replay/edit.h"
#include "recorder/replay/messages.h"
#include "tui/debugger/debugger.h"
#include "tui/debugger/editing.h"
#include "tui/debugger/prompt.h"

#include <string.h>

enum {
    NAMES_OFFERED = 9
};

/* A copy of the answer, or NULL. `hint` is shown while it is typed. */
static const char *ask(struct debugger *debugger, const char *label, const char *hint,
                       const char *given, struct pool *pool)
{
    debugger_say(debugger, STYLE_QUIET, "%s", hint);
    const char *answer = prompt_ask(debugger, (struct prompt){.label = label}, given);
    text_truncate(&debugger->status, 0);
    return pool_string_or_null(pool, answer);
}

/* By its place in the list, or by name. */
static const char *choose_message(struct debugger *debugger, const word_array *names,
                                  struct pool *pool)
{
    if (names->count == 1) {
        return names->items[0];
    }
    SCOPED(text_free) struct text hint = {0};
    for (size_t at = 0; at < names->count && at < NAMES_OFFERED; at++) {
        text_format(&hint, "%s%zu %s", at == 0 ? "" : ", ", at + 1, names->items[at]);
    }
    const char *answer = ask(debugger, "Which message? ", text_string(&hint), "", pool);
    const bool is_place = answer != NULL && answer[0] >= '1' && answer[0] <= '9' &&
                          answer[1] == '\0' && (size_t)(answer[0] - '0') <= names->count;
    return is_place ? names->items[answer[0] - '1'] : answer;
}

static void change_message(struct debugger *debugger, const char *argument, struct pool *pool)
{
    SCOPED(array_release) word_array names = {0};
    struct error error;
    if (!messages_of_tick(debugger->branch->trace, debugger->tick, &names, pool, &error)) {
        debugger_complain(debugger, &error);
        return;
    }
    if (names.count == 0) {
        debugger_say(debugger, STYLE_WARNING, "This tick sends, lands and receives no message.");
        return;
    }
    struct edit edit = {.message = choose_message(debugger, &names, pool)};
    if (edit.message != NULL) {
        edit.value = ask(debugger, pool_format(pool, "%s: ", edit.message),
                         "drop, duplicate, delay 5ms, before ping#1", argument, pool);
    }
    if (edit.value != NULL) {
        editing_intervene(debugger, &edit);
    }
}

static void inject_fault(struct debugger *debugger, const char *argument, struct pool *pool)
{
    const char *fault = ask(
        debugger,
        "Inject: ", "crash|kill|restart|isolate|mute N, pause N for 5s, slow N by 1s, heal, ...",
        argument, pool);
    if (fault != NULL) {
        editing_intervene(debugger, &(struct edit){.fault = fault, .tick = debugger->tick});
    }
}

bool intervening_act(struct debugger *debugger, enum action action, const char *argument)
{
    if (action != ACTION_MESSAGE && action != ACTION_INJECT) {
        return false;
    }
    SCOPED(pool_free) struct pool pool = {0};
    /* The argument is in the answer to the last question, which the next would replace. */
    const char *given = pool_string(&pool, argument);
    (action == ACTION_MESSAGE ? change_message : inject_fault)(debugger, given, &pool);
    return true;
}
