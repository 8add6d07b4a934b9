/* All that the current tick did, unabridged; in the last tick, first how the run ended. */
#include "formats/support/escape.h"
#include "formats/trace/describe.h"
#include "formats/trace/history_row.h"
#include "formats/trace/routine.h"
#include "tui/debugger/moving.h"
#include "tui/debugger/screen.h"
#include "tui/debugger/task_name.h"
#include "tui/debugger/views/views.h"

#include <inttypes.h>

/* A tick can hold millions of events. The rest appear as the cursor nears them. */
enum {
    ROWS_AHEAD_MAX = 2000
};

/* Adds the text, and empties it. The source pane follows the marked item. */
static void add_item(struct debugger *debugger, struct row_list *list, enum style style,
                     struct text *text, struct site site)
{
    const size_t first = list->count;
    list_wrap(list, style, text);
    if (list->cursor >= first && list->cursor < list->count) {
        source_view_offer(debugger, VIEW_DETAILS, site);
    }
    text_truncate(text, 0);
}

/* The operations of a history that cannot be ordered. Those in progress at this tick stand out. */
static void add_timeline(struct debugger *debugger, struct row_list *list, struct text *text)
{
    const uint64_t tick = debugger->tick;
    ARRAY_EACH (note, &trace_summary(debugger->branch->trace)->notes) {
        struct history_row row = {0};
        const bool is_row = history_row_parse(note->text, &row);
        const bool is_open = is_row && row.began_at <= tick && tick <= row.ended_at;
        const size_t first = list->count;
        text_append(text, note->text);
        add_item(debugger, list, is_open ? STYLE_CHANGED : STYLE_PLAIN, text, note->site);
        if (is_row && list->cursor >= first && list->cursor < list->count) {
            debugger->marked_operation_tick =
                tick == row.began_at && row.ended_at != UINT64_MAX ? row.ended_at : row.began_at;
        }
    }
}

static void add_ending(struct debugger *debugger, struct row_list *list, struct text *text)
{
    const struct trace_summary *summary = trace_summary(debugger->branch->trace);
    if (summary->verdict != VERDICT_PASS) {
        text_append(text, summary->message);
        add_item(debugger, list, style_of_verdict(summary->verdict), text, summary->site);
    }
    if (summary->failure == FAILURE_HISTORY) {
        add_timeline(debugger, list, text);
        return;
    }
    size_t frames = 0;
    ARRAY_EACH (note, &summary->notes) {
        if (note->is_frame) {
            text_format(text, "#%zu ", frames);
        }
        frames = note->is_frame ? frames + 1 : 0;
        text_append(text, note->text);
        describe_site_after(" at ", note->site, text);
        add_item(debugger, list, STYLE_PLAIN, text, note->site);
    }
}

static bool has_several_lines(const struct trace_event *event)
{
    return (event->kind == EVENT_STDOUT || event->kind == EVENT_STDERR) && event->text_size > 0 &&
           memchr(event->text, '\n', event->text_size - 1) != NULL;
}

/* The margin keeps what a program printed or sent from passing for an event. */
static void add_lines(struct debugger *debugger, struct row_list *list,
                      const struct trace_event *event, struct text *text)
{
    const char *end = event->text + event->text_size;
    for (const char *line = event->text;
         line < end && list->count <= list->cursor + ROWS_AHEAD_MAX;) {
        const char *stop = memchr(line, '\n', (size_t)(end - line));
        const size_t size = (size_t)((stop == NULL ? end : stop) - line);
        text_format(text, "%s ", glyph(GLYPH_DOWN));
        const bool has_return = event->kind == EVENT_DELIVER && size > 0 && line[size - 1] == '\r';
        escape_expand_tabs(text, line, size - has_return);
        add_item(debugger, list, STYLE_PLAIN, text, event->site);
        line += size + (stop != NULL);
    }
}

/* In full, if it is text. The event has only its beginning. */
static void add_payload(struct debugger *debugger, struct row_list *list,
                        const struct trace_packet *packet, struct text *text)
{
    if (packet->payload_size > 0 && memchr(packet->payload, '\0', packet->payload_size) == NULL) {
        add_lines(debugger, list,
                  &(struct trace_event){EVENT_DELIVER, .text = packet->payload,
                                        .text_size = packet->payload_size},
                  text);
    }
}

static void add_changes(struct debugger *debugger, struct row_list *list,
                        const struct trace_tick *tick, struct text *text)
{
    ARRAY_EACH (change, &tick->changes) {
        if (change->section == SECTION_WATCH) {
            describe_change(change, text);
            add_item(debugger, list, STYLE_CHANGED, text, tick->site);
        }
    }
}

static void name_tick(const struct trace_tick *tick, int room, struct text *title)
{
    text_format(title, "tick %" PRIu64 ": ", tick->number);
    SCOPED(text_free) struct text name = {0};
    task_name_shorten(&name, tick->actor.name,
                      room - (int)title->size - number_width(tick->actor.occurrence) - 1);
    occurrence_describe(text_string(&name), tick->actor.occurrence, 0, title);
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    SCOPED(text_free) struct text text = {0};
    const struct trace_summary *summary = trace_summary(debugger->branch->trace);
    const bool is_at_end = debugger->tick + 1 >= debugger_tick_count(debugger) ||
                           debugger->tick == summary->verdict_tick;
    debugger->marked_operation_tick = UINT64_MAX;
    if (is_at_end) {
        add_ending(debugger, list, &text);
    }
    const struct trace_tick *tick = debugger_tick(debugger);
    if (tick == NULL) {
        text_append(title, "details");
        return;
    }
    ARRAY_EACH (decision, &tick->decisions) {
        if (decision->is_departure && list->count <= list->cursor + ROWS_AHEAD_MAX) {
            describe_decision(decision, &text);
            add_item(debugger, list, STYLE_DEPARTURE, &text, decision->site);
        }
    }
    ARRAY_EACH (event, &tick->events) {
        if (list->count > list->cursor + ROWS_AHEAD_MAX) {
            break;
        }
        if (has_several_lines(event)) {
            text_append(&text, event_kind_words[event->kind]);
            add_item(debugger, list, STYLE_PLAIN, &text, event->site);
            add_lines(debugger, list, event, &text);
            continue;
        }
        describe_event(event, &text);
        if (event->cause != tick->number) {
            text_format(&text, " (from tick %" PRIu64 ")", event->cause);
        }
        const enum style style = event->peer != NULL             ? STYLE_MESSAGE
                                 : event_is_routine(tick, event) ? STYLE_QUIET
                                                                 : STYLE_PLAIN;
        add_item(debugger, list, style, &text, event->site);
    }
    ARRAY_EACH (packet, &tick->packets) {
        add_payload(debugger, list, packet, &text);
    }
    add_changes(debugger, list, tick, &text);
    if (tick->cause != tick->number) {
        text_format(&text, "ready since tick %" PRIu64, tick->cause);
        add_item(debugger, list, STYLE_QUIET, &text, tick->site);
    }
    if (!is_at_end && summary->failure == FAILURE_HISTORY) {
        add_timeline(debugger, list, &text);
    }
    name_tick(tick, screen_title_room(list), title);
}

static bool act(struct debugger *debugger, struct row_list *list, enum action action)
{
    (void)list;
    const bool jumps = action == ACTION_ACCEPT && debugger->marked_operation_tick != UINT64_MAX;
    if (jumps) {
        moving_jump(debugger, debugger->marked_operation_tick);
    }
    return jumps;
}

static const struct hint hints[] = {{ACTION_DOWN, ACTION_UP, "event or frame, with its source"},
                                    PANE_HINTS};

const struct view details_view = {.draw = draw, .act = act, .has_cursor = true, .hints = hints};
