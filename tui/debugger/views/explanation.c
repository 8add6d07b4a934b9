/* Why the branch fails, in sentences that lead to their ticks. */
#include "tui/debugger/moving.h"
#include "tui/debugger/views/views.h"

enum {
    /* Departures beyond this many are better shrunk than read. */
    READABLE_DEPARTURES = 12
};

/* Adds the rows of the first `count` sentences, and returns the row where the last begins. */
static size_t list_sentences(const struct branch *branch, size_t count, struct row_list *list)
{
    INVARIANT(count <= branch->sentences.all.count);
    size_t first = 0;
    for (size_t at = 0; at < count; at++) {
        const struct sentence *sentence = &branch->sentences.all.items[at];
        if (!sentence->is_item && at > 0) {
            list_row(list);
        }
        first = list->count;
        list_say(list, sentence->is_item ? STYLE_DEPARTURE : STYLE_PLAIN, "%s%s",
                 sentence->is_item ? "- " : "", sentence->text);
    }
    return first;
}

static void move(struct debugger *debugger, int64_t distance)
{
    struct branch *branch = debugger->branch;
    struct row_list sentences = {.count = branch->sentences.all.count,
                                 .cursor = branch->marked_sentence,
                                 .has_cursor = true};
    list_move(&sentences, distance);
    branch->marked_sentence = sentences.cursor;
}

/* Puts the cursor on the marked sentence, with all of it in sight. */
static void show_marked(const struct branch *branch, struct row_list *list)
{
    struct row_list unseen = {.area = {.width = list->area.width}, .has_cursor = true};
    list->cursor = list_sentences(branch, branch->marked_sentence + 1, &unseen);
    if (unseen.count > list->top + (size_t)list->area.height) {
        list->top = unseen.count - (size_t)list->area.height;
    }
    list->top = list->top < list->cursor ? list->top : list->cursor;
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    text_append(title, "explanation");
    show_marked(debugger->branch, list);
    list_sentences(debugger->branch, debugger->branch->sentences.all.count, list);
    if (trace_summary(debugger->branch->trace)->departure_count > READABLE_DEPARTURES &&
        !trace_header(debugger->branch->trace)->marks.exist) {
        text_format(title, ": %s shrinks the run, which makes this clearer",
                    keys_first(ACTION_SHRINK));
    }
}

static void open_marked(struct debugger *debugger)
{
    const struct branch *branch = debugger->branch;
    const struct sentence *marked = &branch->sentences.all.items[branch->marked_sentence];
    if (marked->tick == SENTENCE_NO_TICK) {
        debugger_say(debugger, STYLE_WARNING, "This line is not about one tick.");
        return;
    }
    moving_jump(debugger, marked->tick);
}

static bool act(struct debugger *debugger, struct row_list *list, enum action action)
{
    (void)list;
    if (action == ACTION_ACCEPT) {
        open_marked(debugger);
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

const struct view explanation_view = {.draw = draw,
                                      .act = act,
                                      .move = move,
                                      .toggled_by = ACTION_EXPLAIN,
                                      .has_cursor = true,
                                      .hints = hints};
