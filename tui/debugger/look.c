#include "tui/debugger/look.h"

#include "engine/base/invariant.h"
#include "formats/support/file.h"

#include <string.h>

enum {
    SOURCE_BYTES_MAX = 64 << 20
};

/* Elsewhere the subject is found by its name again, since a local's place may be another's. */
static void release_subject(struct subject *subject)
{
    text_truncate(&subject->anchored, 0);
    subject->is_at_write = false;
}

void look_leave(struct look *look)
{
    look->is_current = look->is_within_tick = false;
    release_subject(&look->subject);
}

bool look_arrive(struct look *look, struct error *error)
{
    const struct inspector *inspector = query_inspector(look->session);
    look->tick = inspector_tick(inspector);
    look->is_current = true;
    look->is_within_tick = inspector_pause(inspector)->place == PAUSE_AT_INSTRUCTION;
    text_truncate(&look->problem, 0);
    if (!task_list_fill(&look->tasks, look->session, error)) {
        return false;
    }
    look_select(look, task_list_find(&look->tasks, inspector_pause(inspector)->task), SIZE_MAX);
    return true;
}

void look_select(struct look *look, size_t task, size_t frame)
{
    INVARIANT(task < look->tasks.tasks.count);
    task_list_read(&look->tasks, look->session, task);
    const stack_frame_array *frames = &look->tasks.tasks.items[task].frames;
    const struct stack_frame *users = query_users_frame(frames);
    look->task = task;
    look->frame = frame < frames->count ? frame
                  : users == NULL       ? 0
                                        : (size_t)(users - frames->items);
    look->has_variables = false;
    release_subject(&look->subject);
}

void look_select_scope(struct look *look, struct scope scope)
{
    look_select(look, task_list_find(&look->tasks, scope.task), SIZE_MAX);
    const stack_frame_array *frames = &look->tasks.tasks.items[look->task].frames;
    ARRAY_EACH (frame, frames) {
        look->frame = frame->level == scope.level ? (size_t)(frame - frames->items) : look->frame;
    }
}

const struct stack_frame *look_frame(const struct look *look)
{
    if (!look->is_current || look->task >= look->tasks.tasks.count) {
        return NULL;
    }
    const stack_frame_array *frames = &look->tasks.tasks.items[look->task].frames;
    return look->frame < frames->count ? &frames->items[look->frame] : NULL;
}

struct scope look_scope(const struct look *look)
{
    INVARIANT(look->is_current && look->task < look->tasks.tasks.count);
    const struct stack_frame *frame = look_frame(look);
    return (struct scope){look->tasks.tasks.items[look->task].facts.task,
                          frame == NULL ? 0 : frame->level};
}

void look_list_variables(struct look *look)
{
    if (look->has_variables) {
        return;
    }
    look->has_variables = true;
    const struct subject *subject = &look->subject;
    const struct named_value asked = {
        .label = text_string(&subject->label),
        .expression =
            text_string(subject->anchored.size > 0 ? &subject->anchored : &subject->label)};
    const struct stack_frame *frame = look_frame(look);
    struct error error;
    text_truncate(&look->problem, 0);
    if (!variable_tree_list(&look->variables, look->session, look_scope(look),
                            subject->label.size > 0 ? &asked : NULL,
                            frame == NULL ? NULL : frame->site.path, &error)) {
        text_append(&look->problem, error.message);
    }
}

const char *look_source(struct look *look, size_t *size)
{
    const struct stack_frame *frame = look_frame(look);
    if (frame == NULL) {
        return NULL;
    }
    if (strcmp(frame->full_path, text_string(&look->source_path)) != 0) {
        text_truncate(&look->source_path, 0);
        text_append(&look->source_path, frame->full_path);
        text_truncate(&look->source, 0);
        file_read(frame->full_path, SOURCE_BYTES_MAX, &look->source, &error_ignored);
    }
    *size = look->source.size;
    return look->source.size == 0 ? NULL : look->source.bytes;
}

void look_close(struct look *look)
{
    query_close(look->session);
    task_list_free(&look->tasks);
    variable_tree_free(&look->variables);
    series_free(&look->log);
    struct text *const texts[] = {&look->problem,   &look->subject.label, &look->subject.anchored,
                                  &look->log_label, &look->source_path,   &look->source};
    for (size_t at = 0; at < ARRAY_LENGTH(texts); at++) {
        text_free(texts[at]);
    }
    *look = (struct look){0};
}
