/* The tasks of each process, with what they wait for and their stacks. The marked frame is the one
 * whose variables are shown. */
#include "formats/trace/describe.h"
#include "tui/debugger/task_name.h"
#include "tui/debugger/views/views.h"

#include <stdlib.h>

/* What a row selects. */
struct place {
    size_t task, frame;
    bool is_frame; /* or a task without any */
};
typedef ARRAY(struct place) place_array;

static bool starts_process(const struct task_list *list, size_t at)
{
    const struct listed_task *tasks = list->tasks.items;
    return at == 0 ? tasks[0].facts.space != array_last(&list->tasks).facts.space
                   : tasks[at].facts.space != tasks[at - 1].facts.space;
}

static void draw_task(const struct task_facts *task, struct pen pen)
{
    SCOPED(text_free) struct text name = {0};
    task_name_shorten(&name, task->name, pen_room(&pen) / 2);
    pen_write_text(&pen, STYLE_NAME, &name);
    pen_format(&pen, STYLE_PLAIN, "  %s", task->state);
}

static void draw_frame(const struct stack_frame *frame, struct pen pen)
{
    if (frame->is_users && frame->site.path != NULL) {
        SCOPED(text_free) struct text site = {0};
        describe_site(frame->site, &site);
        pen_right(&pen, STYLE_QUIET, " %s", text_string(&site));
    }
    pen_format(&pen, frame->is_users ? STYLE_PLAIN : STYLE_QUIET, "  %s", frame->function);
}

/* Adds the rows to the list, and a place for each. */
static void add_rows(const struct task_list *tasks, struct row_list *list, place_array *places)
{
    for (size_t at = 0; at < tasks->tasks.count; at++) {
        const struct listed_task *task = &tasks->tasks.items[at];
        if (starts_process(tasks, at)) {
            struct pen pen = list_row(list);
            pen_write(&pen, STYLE_TITLE, task->facts.process);
            array_push(places, (struct place){at, SIZE_MAX, false});
        }
        const struct pen pen = list_row(list);
        if (pen_room(&pen) > 0) {
            draw_task(&task->facts, pen);
        }
        array_push(places, (struct place){at, SIZE_MAX, task->frames.count == 0});
        for (size_t level = 0; level < task->frames.count; level++) {
            draw_frame(&task->frames.items[level], list_row(list));
            array_push(places, (struct place){at, level, true});
        }
    }
}

/* Returns the row that is selected. */
static size_t find_places(const struct look *look, place_array *places)
{
    add_rows(&look->tasks, &(struct row_list){0}, places);
    for (size_t row = 0; row < places->count; row++) {
        const struct place *place = &places->items[row];
        if (place->is_frame && place->task == look->task &&
            (place->frame == look->frame || place->frame == SIZE_MAX)) {
            return row;
        }
    }
    return 0;
}

static void select_row(struct debugger *debugger, const place_array *places, size_t row)
{
    if (debugger->look.is_current && row < places->count) {
        debugger->waiting = waiting_with_notice();
        look_select(&debugger->look, places->items[row].task, places->items[row].frame);
    }
}

static void move(struct debugger *debugger, int64_t distance)
{
    SCOPED(array_release) place_array places = {0};
    size_t row = find_places(&debugger->look, &places);
    const size_t stride = distance > 0 ? 1 : SIZE_MAX;
    int64_t left = llabs(distance);
    for (size_t next = row + stride; left > 0 && next < places.count; next += stride) {
        row = places.items[next].is_frame ? next : row;
        left -= places.items[next].is_frame;
    }
    select_row(debugger, &places, row);
}

static void click(struct debugger *debugger, int row)
{
    SCOPED(array_release) place_array places = {0};
    find_places(&debugger->look, &places);
    select_row(debugger, &places, debugger->lists[VIEW_TASKS].top + (size_t)row);
}

static void draw(struct debugger *debugger, struct row_list *list, struct text *title)
{
    text_append(title, "tasks");
    SCOPED(array_release) place_array places = {0};
    list->cursor = find_places(&debugger->look, &places);
    /* The task's own row is kept in sight too, if there is room. */
    size_t head = list->cursor;
    while (head > 0 && places.items[head].frame != SIZE_MAX) {
        head--;
    }
    if (head < list->top && list->cursor - head < (size_t)list->area.height) {
        list->top = head;
    }
    places.count = 0;
    add_rows(&debugger->look.tasks, list, &places);
}

static const struct hint hints[] = {{ACTION_DOWN, ACTION_UP, "frame"},
                                    {ACTION_PRINT, ACTION_NONE, "print"},
                                    {ACTION_NEXT_LINE, ACTION_PREVIOUS_LINE, "line"},
                                    PANE_HINTS};

const struct view tasks_view = {
    .draw = draw, .move = move, .click = click, .has_cursor = true, .hints = hints};
