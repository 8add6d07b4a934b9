#include "formats/trace/routine.h"

#include <string.h>

static bool begins_with_any(const char *text, const char *const *beginnings, size_t count)
{
    for (size_t at = 0; at < count; at++) {
        if (strncmp(text, beginnings[at], strlen(beginnings[at])) == 0) {
            return true;
        }
    }
    return false;
}

/* Notes that are not listed stay in sight, so a new one is never hidden by mistake. */
bool event_is_routine(const struct trace_tick *tick, const struct trace_event *event)
{
    static const char *const routine[] = {
        "access ",  "bind ", "broadcast ",     "chdir ",        "close ",
        "create ",  "list ", "lock ",          "make ",         "map ",
        "open ",    "post ", "read ",          "readlink ",     "set ",
        "signal ",  "stat ", "stop timer",     "take ",         "unlock ",
        "wait on ", "wake ", "handle SIGCHLD", "handle SIGURG", "the clock moves "};
    static const char *const telling_calls[] = {"kill(", "listen("};
    if (!tick->is_of_cluster || event->kind != EVENT_NOTE) {
        return false;
    }
    const char *text = event->text;
    const char *colon = strrchr(text, ':');
    /* A disk error is news, and a search of the PATH is none. */
    if (colon != NULL && (strcmp(colon, ": EIO") == 0 || strcmp(colon, ": ENOENT") == 0)) {
        return strcmp(colon, ": ENOENT") == 0;
    }
    return text[strcspn(text, " (")] == '('
               ? !begins_with_any(text, telling_calls, ARRAY_LENGTH(telling_calls))
               : begins_with_any(text, routine, ARRAY_LENGTH(routine));
}
