/* The run as swim lanes: a column for each node, or for each task if there is only one node. */
#include "tui/debugger/moving.h"
#include "tui/debugger/task_name.h"
#include "tui/debugger/views/timeline.h"
#include "tui/debugger/views/views.h"

enum {
    LANE_WIDTH_MIN = 3,
    LANE_WIDTH_MAX = 12,
    LANES_SHOWN_MAX = 64,
    HEIGHT_FOR_PARENTS = 5,
    /* The signs and spaces around a row's number and time. */
    ROW_START_PADDING = 8,
};

struct swim_lanes {
    const name_array *names;
    bool by_node;
    int first, count, width; /* of those in sight */
};

/* The place of a lane, counted from the first that is in sight. */
static int place_of(const struct swim_lanes *lanes, const char *name)
{
    int place = 0;
    while ((size_t)place < lanes->names->count && strcmp(lanes->names->items[place], name) != 0) {
        place++;
    }
    return place - lanes->first;
}

static const char *lane_name(const struct swim_lanes *lanes, const struct trace_tick *tick)
{
    return lanes->by_node ? tick->actor.node : tick->actor.name;
}

static struct swim_lanes fit_lanes(struct debugger *debugger, int room)
{
    const struct survey *survey = &debugger->branch->survey;
    struct swim_lanes lanes = {.by_node = survey->nodes.count > 1, .width = LANE_WIDTH_MIN};
    lanes.names = lanes.by_node ? &survey->nodes : &survey->tasks;
    const int total = (int)lanes.names->count;
    ARRAY_EACH (name, lanes.names) {
        while (lanes.width <= string_width(*name) + 1 && lanes.width < LANE_WIDTH_MAX &&
               (lanes.width < 6 || (lanes.width + 1) * total <= room)) {
            lanes.width++;
        }
    }
    while (lanes.width > LANE_WIDTH_MIN + 1 && lanes.width * total > room) {
        lanes.width--;
    }
    lanes.count = room / lanes.width < total ? room / lanes.width : total;
    lanes.count = lanes.count < LANES_SHOWN_MAX ? lanes.count : LANES_SHOWN_MAX;
    const struct trace_tick *tick = debugger_tick(debugger);
    if (tick != NULL && lanes.count > 0 && lanes.count < total) {
        const int first = place_of(&lanes, lane_name(&lanes, tick)) / lanes.count * lanes.count;
        lanes.first = first + lanes.count > total ? total - lanes.count : first;
    }
    return lanes;
}

/* `row` spans just the lanes in sight, and `column` counts from the first. */
static void put(struct pen row, int column, enum style style, const char *sign)
{
    row.column += column;
    if (column >= 0) {
        pen_write(&row, style, sign);
    }
}

static void draw_arrow(const struct swim_lanes *lanes, struct pen row, int from, int to,
                       bool is_lost)
{
    const enum style style = is_lost ? STYLE_FAIL : STYLE_MESSAGE;
    const int step = from < to ? 1 : -1;
    const int head = to * lanes->width - step;
    for (int column = from * lanes->width; from != to && column != head; column += step) {
        const enum glyph tail = step > 0 ? GLYPH_TEE_RIGHT : GLYPH_TEE_LEFT;
        put(row, column, style, glyph(column == from * lanes->width ? tail : GLYPH_ACROSS));
    }
    const char *point = step > 0 ? ">" : "<";
    put(row, head, style, is_lost ? "x" : point);
}

static void draw_event(const struct swim_lanes *lanes, struct pen row, int own,
                       const struct trace_event *event)
{
    const int peer = place_of(lanes, event->peer);
    const int side = peer < own ? -1 : 1;
    switch (event->kind) {
    case EVENT_SEND:
        put(row, own * lanes->width + side, STYLE_MESSAGE, side < 0 ? "<" : ">");
        break;
    case EVENT_DELIVER:
        draw_arrow(lanes, row, peer, own, false);
        break;
    case EVENT_CRASH:
    case EVENT_RESTART:
        put(row, peer * lanes->width, STYLE_WARNING, event->kind == EVENT_CRASH ? "X" : "^");
        break;
    default:
        break;
    }
}

static void draw_lanes(struct debugger *debugger, const struct swim_lanes *lanes,
                       const struct trace_tick *tick, struct pen row)
{
    for (int lane = 0; lane < lanes->count; lane++) {
        put(row, lane * lanes->width, STYLE_BORDER, glyph(GLYPH_DOWN));
    }
    SCOPED(array_release) trace_entry_array state = {0};
    if (lanes->by_node) {
        trace_state(debugger->branch->trace, &state);
    }
    ARRAY_EACH (entry, &state) {
        if (entry->section == SECTION_NODE) {
            put(row, place_of(lanes, entry->name) * lanes->width, STYLE_WARNING,
                glyph(GLYPH_DOTTED));
        }
    }
    const int own = place_of(lanes, lane_name(lanes, tick));
    bool runs = true;
    ARRAY_EACH (event, &tick->events) {
        /* A message is lost either as it is sent or, in a later tick, as it arrives. */
        if (lanes->by_node && event->peer != NULL && event->kind == EVENT_DROP) {
            const int peer = place_of(lanes, event->peer);
            const bool at_sender = event->cause == tick->number;
            draw_arrow(lanes, row, at_sender ? own : peer, at_sender ? peer : own, true);
            runs = at_sender;
        }
    }
    put(row, own * lanes->width, STYLE_NAME, runs ? "o" : "");
    /* A packet's arrow is drawn last, or the answer that it brings about would hide its head. */
    for (size_t left = tick->events.count; lanes->by_node && left > 0; left--) {
        const struct trace_event *event =
            &tick->events.items[tick->packets.count > 0 ? left - 1 : tick->events.count - left];
        if (event->peer != NULL) {
            draw_event(lanes, row, own, event);
        }
    }
}

static bool is_of_cluster(const struct debugger *debugger)
{
    return trace_header(debugger->branch->trace)->invocation.is_cluster;
}

/* A lane is too narrow for a task's whole descent, and a task's own part may well be that of its
 * parent too. So where tasks have started tasks, a row above the heads names the parents. */
static int count_head_rows(const struct debugger *debugger)
{
    const struct survey *survey = &debugger->branch->survey;
    const bool has_room = debugger->lists[VIEW_LANES].area.height >= HEIGHT_FOR_PARENTS;
    bool is_deep = false;
    ARRAY_EACH (name, &survey->tasks) {
        is_deep = is_deep || strchr(*name, ':') != strrchr(*name, ':');
    }
    return has_room && (survey->nodes.count > 1 ? is_of_cluster(debugger) : is_deep) ? 2 : 1;
}

/* A cluster's lanes are narrow, so their names take turns on two rows. */
static void draw_alternating_heads(const struct swim_lanes *lanes, struct area area, int start)
{
    for (int lane = 0; lane < lanes->count; lane++) {
        struct pen pen = pen_at(area, lane % 2);
        pen.column += start + lane * lanes->width;
        task_name_write(&pen, STYLE_NAME, 2 * lanes->width - 1,
                        lanes->names->items[lanes->first + lane]);
    }
}

static void draw_heads(const struct swim_lanes *lanes, struct area area, int start, int rows)
{
    struct pen parents = pen_at(area, rows - 2);
    struct pen heads = pen_at(area, rows - 1);
    parents.column += start;
    heads.column += start;
    SCOPED(text_free) struct text parent = {0};
    for (int lane = 0; lane < lanes->count; lane++) {
        const char *name = lanes->names->items[lanes->first + lane];
        const char *colon = rows == 1 ? NULL : strrchr(name, ':');
        text_truncate(&parent, 0);
        text_append_bytes(&parent, name, colon == NULL ? 0 : (size_t)(colon - name));
        task_name_write(&parents, STYLE_QUIET, lanes->width - 1, text_string(&parent));
        task_name_write(&heads, STYLE_NAME, lanes->width - 1, colon == NULL ? name : colon + 1);
    }
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    text_append(title, "lanes");
    const int head_rows = count_head_rows(debugger);
    const struct timeline timeline =
        timeline_scroll(debugger, list->area.height - head_rows, title);
    const int start = timeline.number_width + timeline.time_width + ROW_START_PADDING;
    /* A cluster's rows are log lines and requests, which need the room. */
    const bool is_cluster = is_of_cluster(debugger);
    const struct swim_lanes lanes =
        fit_lanes(debugger, (list->area.width - start) * (is_cluster ? 2 : 3) / 5);
    if ((size_t)lanes.count < lanes.names->count) {
        text_format(title, ", %d-%d of %zu", lanes.first + 1, lanes.first + lanes.count,
                    lanes.names->count);
    }
    if (lanes.by_node && head_rows == 2) {
        draw_alternating_heads(&lanes, list->area, start);
    } else {
        draw_heads(&lanes, list->area, start, head_rows);
    }
    for (size_t row = 0; row < debugger->window.count; row++) {
        const struct trace_tick *tick =
            debugger_read(debugger, debugger->branch->trace, debugger->window.items[row]);
        if (tick == NULL) {
            continue;
        }
        struct pen pen = pen_at(list->area, (int)row + head_rows);
        timeline_start_row(debugger, &timeline, tick, &pen);
        const int end = pen.column + lanes.count * lanes.width;
        draw_lanes(debugger, &lanes, tick,
                   (struct pen){pen.row, pen.column, end, .is_cursor = pen.is_cursor});
        pen.column = end;
        timeline_end_row(debugger, tick, &pen);
    }
}

static void click(struct debugger *debugger, int row)
{
    timeline_click(debugger, row - count_head_rows(debugger));
}

const struct view lanes_view = {
    .draw = draw, .move = moving_step, .click = click, .hints = timeline_hints};
