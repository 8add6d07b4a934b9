/* The source as it was recorded, at the line of the tick, decision, event or frame last marked.
 * A frame of the paused program may be in a file that only the disk has. */
#include "engine/protocol/place.h"
#include "formats/support/escape.h"
#include "formats/trace/describe.h"
#include "tui/debugger/views/views.h"

void source_view_offer(struct debugger *debugger, enum view_id giver, struct site site)
{
    const char *path = site.path == NULL ? "" : site.path;
    if (giver != debugger->site_giver || (site.line == debugger->site_line &&
                                          strcmp(path, text_string(&debugger->site_path)) == 0)) {
        return;
    }
    text_truncate(&debugger->site_path, 0);
    text_append(&debugger->site_path, path);
    debugger->site_line = site.line;
    debugger->site_moved = true;
}

/* What a tick did says more than where it then stopped, and what it changed more than what it
 * saw. */
static int rank_of(const struct trace_event *event)
{
    if (event->site.line == 0) {
        return 0;
    }
    if (event->kind == EVENT_NOTE && note_is_access(event->text)) {
        return event->text[0] == 'r' ? 2 : 4;
    }
    return event->kind == EVENT_SEND ? 3 : 1;
}

static struct site most_telling_site(const struct trace_tick *tick)
{
    struct site site = tick->site;
    int best = 0;
    ARRAY_EACH (event, &tick->events) {
        if (rank_of(event) > best || site.path == NULL) {
            best = rank_of(event);
            site = event->site;
        }
    }
    return site;
}

static struct site site_of_tick(struct debugger *debugger)
{
    const struct trace_decision *decision = debugger_decision(debugger);
    const struct site marked = decision == NULL ? (struct site){0} : decision->site;
    const struct trace_tick *tick = debugger_tick(debugger);
    if (tick == NULL) {
        return trace_summary(debugger->branch->trace)->site;
    }
    const bool is_last = debugger->tick + 1 == debugger_tick_count(debugger);
    const struct site own = is_last && tick->site.line != 0 ? tick->site : most_telling_site(tick);
    /* A fault that follows a tick has only the line that offered all such faults. */
    const bool is_telling = decision != NULL && decision->is_departure &&
                            strncmp(decision->point, "after ", strlen("after ")) != 0;
    const bool prefers_decision = debugger->site_giver == VIEW_DECISIONS ||
                                  (own.line == 0 && !tick->is_of_cluster) ||
                                  (is_telling && !is_last);
    return prefers_decision && marked.path != NULL ? marked : own;
}

/* A server seldom comes with its source. Its node's line in the cluster's file stands for that. */
static struct site site_to_show(struct debugger *debugger, bool is_of_frame)
{
    const struct site offered = {text_string(&debugger->site_path), debugger->site_line};
    const struct trace_tick *tick = debugger_tick(debugger);
    size_t size = 0;
    if (tick == NULL || !tick->is_of_cluster ||
        trace_source(debugger->branch->trace, offered.path, &size) != NULL ||
        (is_of_frame && look_source(&debugger->look, &size) != NULL)) {
        return offered;
    }
    const struct site member =
        describe_locate_member(trace_header(debugger->branch->trace), tick->actor.node);
    debugger->site_moved |= debugger->pane != VIEW_SOURCE;
    return member.path != NULL ? member : offered;
}

static void draw_line(struct pen *pen, enum style style, const char *line, size_t size)
{
    SCOPED(text_free) struct text text = {0};
    escape_expand_tabs(&text, line, size);
    pen_write_text(pen, style, &text);
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    const struct stack_frame *frame =
        debugger->shows_variables ? look_frame(&debugger->look) : NULL;
    if (debugger->site_giver != VIEW_DETAILS) {
        source_view_offer(debugger, debugger->site_giver,
                          frame != NULL ? frame->site : site_of_tick(debugger));
    }
    const struct site site = site_to_show(debugger, frame != NULL);
    if (site.path[0] == '\0') {
        text_append(title, "source");
        list_say(list, STYLE_QUIET, "No line is known.");
        return;
    }
    describe_site(site, title);
    size_t size = 0;
    const char *line = trace_source(debugger->branch->trace, site.path, &size);
    line = line == NULL && frame != NULL ? look_source(&debugger->look, &size) : line;
    if (line == NULL) {
        list_say(list, STYLE_QUIET,
                 site.line == 0 ? "No line is known in %s." : "The trace does not hold %s.",
                 site.path);
        return;
    }
    if (debugger->site_moved) {
        const size_t above = (size_t)list->area.height / 2 + 1;
        list->top = site.line > above ? site.line - above : 0;
        debugger->site_moved = false;
    }
    const int digits = number_width(list->top + (size_t)list->area.height);
    for (const char *end = line + size; line < end;) {
        const char *stop = memchr(line, '\n', (size_t)(end - line));
        const size_t length = (size_t)((stop == NULL ? end : stop) - line);
        struct pen pen = list_row(list);
        if (pen_room(&pen) > 0) {
            const bool is_current = list->count == site.line;
            pen.column--;
            pen_write(&pen, STYLE_FOCUS, is_current ? ">" : " ");
            pen_format(&pen, STYLE_QUIET, " %*zu ", digits, list->count);
            draw_line(&pen, is_current ? STYLE_TITLE : STYLE_PLAIN, line, length);
        }
        line += length + (stop != NULL);
    }
}

static const struct hint hints[] = {{ACTION_DOWN, ACTION_UP, "scroll"}, PANE_HINTS};

const struct view source_view = {.draw = draw, .hints = hints};
