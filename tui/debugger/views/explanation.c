/* Why the branch fails, in sentences that lead to their ticks. */
#include "tui/debugger/moving.h"
#include "tui/debugger/screen.h"
#include "tui/debugger/views/diff.h"

enum {
    /* Departures beyond this many are better shrunk than read. */
    READABLE_DEPARTURES = 12
};

/* Adds the rows, and returns the sentence that has the cursor, or NULL. */
static const struct sentence *list_sentences(const struct branch *branch, struct list *list)
{
    const struct sentence *marked = NULL;
    ARRAY_EACH (sentence, &branch->sentences.all) {
        if (!sentence->is_item && list->count > 0) {
            list_row(list);
        }
        const size_t first = list->count;
        list_say(list, sentence->is_item ? STYLE_DEPARTURE : STYLE_PLAIN, "%s%s",
                 sentence->is_item ? "- " : "", sentence->text);
        marked = list->cursor >= first && list->cursor < list->count ? sentence : marked;
    }
    return marked;
}

static void draw(struct debugger *debugger, struct list *list, struct text *title)
{
    text_append(title, "explanation");
    list_sentences(debugger->branch, list);
    if (trace_summary(debugger->branch->trace)->departure_count > READABLE_DEPARTURES &&
        !trace_header(debugger->branch->trace)->marks.exist) {
        text_append(title, ": ");
        keys_describe(ACTION_SHRINK, 1, title);
        text_append(title, " shrinks the run, which makes this clearer");
    }
}

static void open_marked(struct debugger *debugger, const struct list *list)
{
    struct list unseen = {
        .area = {.width = list->area.width}, .cursor = list->cursor, .has_cursor = true};
    const struct sentence *marked = list_sentences(debugger->branch, &unseen);
    if (marked == NULL || marked->tick == SENTENCE_NO_TICK) {
        debugger_say(debugger, STYLE_WARNING, "This line is not about one tick.");
        return;
    }
    debugger_close(debugger);
    moving_jump(debugger, marked->tick);
}

static bool act(struct debugger *debugger, struct list *list, enum action action)
{
    if (action == ACTION_ACCEPT) {
        open_marked(debugger, list);
    } else if (action == ACTION_EXPLAIN) {
        debugger_close(debugger);
    } else if (action == ACTION_DIFF && debugger->branch->twin != NULL) {
        diff_view_compare(debugger, debugger->branch->twin);
    } else {
        return false;
    }
    return true;
}

static const struct hint hints[] = {
    {ACTION_DOWN, ACTION_UP, "line"},
    {ACTION_ACCEPT, ACTION_NONE, "go to its tick"},
    {ACTION_DIFF, ACTION_NONE, "diff with the pass"},
    {ACTION_CLOSE, ACTION_NONE, "close"},
    {ACTION_SHRINK, ACTION_NONE, "shrink"},
    {0},
};

const struct view explanation_view = {.draw = draw, .act = act, .has_cursor = true, .hints = hints};
