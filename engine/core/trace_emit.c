#include "engine/core/trace_emit.h"

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/core/node.h"
#include "engine/core/site.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/record.h"

bool emit_is_muted;
static struct text line;
static ARRAY(uint64_t) ended_stalls;

static void (*postponed)(void);

void emit_catch_up(void)
{
    void (*finish)(void) = postponed;
    if (finish != NULL) {
        postponed = NULL;
        finish();
    }
}

void emit_postpone(void (*finish)(void))
{
    INVARIANT(postponed == NULL);
    postponed = finish;
}

uint64_t emit_name(struct name *name)
{
    if (name->string_id == 0) {
        name->string_id = job_write_string(name->text);
    }
    return name->string_id;
}

uint64_t emit_label(const char *text)
{
    static struct map ids;
    const uint64_t key = name_key(text);
    if (map_get(&ids, key).number == 0) {
        map_put(&ids, key, MAP_NUMBER(job_write_string(text)));
    }
    return map_get(&ids, key).number;
}

uint64_t emit_node(bt_node *node)
{
    if (node != NULL && node->string_id == 0) {
        node->string_id = job_write_string(node->name);
    }
    return node == NULL ? 0 : node->string_id;
}

PRINTF_LIKE(2, 0)
static void write_formatted(struct record *record, const char *format, va_list arguments)
{

    text_truncate(&line, 0);
    text_format_list(&line, format, arguments);

    record->text = line.bytes;
    record->text_size = line.size;
    job_write(record);
}

void emit_event_list(enum event_kind kind, bt_node *peer, uint64_t cause, const char *format,
                     va_list arguments)
{
    emit_catch_up();
    struct record record = {.type = RECORD_EVENT, .event = {.kind = kind}};
    record.event.site = job_write_site(run.site);
    record.event.peer = emit_node(peer);
    record.event.ticks_back = run_tick() - cause;
    write_formatted(&record, format, arguments);
}

void emit_event(enum event_kind kind, bt_node *peer, uint64_t cause, const char *format, ...)
{
    WITH_ARGUMENTS(format, emit_event_list(kind, peer, cause, format, arguments));
}

void emit_output(enum event_kind kind, const char *bytes, size_t size)
{
    emit_catch_up();
    for (size_t done = 0; emit_is_on() && done < size; done += RECORD_TEXT_MAX) {
        job_write(&(struct record){.type = RECORD_EVENT,
                                   .text = bytes + done,
                                   .text_size = size - done,
                                   .event = {.kind = kind}});
    }
}

void emit_set(enum section section, uint64_t name, uint64_t number, const char *format, ...)
{
    WITH_ARGUMENTS(format, write_formatted(&(struct record){.type = RECORD_STATE,
                                                            .state = {name, section, number, 1}},
                                           format, arguments));
}

void emit_unset(enum section section, uint64_t name, uint64_t number)
{
    job_write(&(struct record){.type = RECORD_STATE, .state = {name, section, number, 0}});
}

void emit_stall_end(struct name *name)
{
    if (emit_is_on()) {
        array_push(&ended_stalls, emit_name(name));
    }
}

void emit_time_passed(void)
{
    if (run.time_unshown > 0) {
        job_write(&(struct record){.type = RECORD_CLOCK, .clock = {(uint64_t)run.time_unshown}});
        run.time_unshown = 0;
    }
}

void emit_begin_tick(void)
{
    ARRAY_EACH (name, &ended_stalls) {
        emit_unset(SECTION_NODE, *name, 0);
    }
    ended_stalls.count = 0;
}

void emit_detail(bt_site site, const char *format, ...)
{
    if (emit_is_on()) {
        WITH_ARGUMENTS(format, write_formatted(&(struct record){.type = RECORD_NOTE,
                                                                .note = {job_write_site(site), 0}},
                                               format, arguments));
    }
}

void emit_frames(const struct space *space, const struct backtrace *backtrace)
{
    for (size_t at = 0; emit_is_on() && at < backtrace->count; at++) {
        const uint64_t site = job_write_site(
            site_in_space(space, (bt_site)(backtrace->frames[at] | SITE_ADDRESS_TAG)));
        job_write(&(struct record){.type = RECORD_NOTE, .note = {site, 1}});
    }
}

void emit_end(const struct run_end *ending)
{
    emit_catch_up();
    SCOPED(text_free) struct text frames = {0};
    const struct backtrace *backtrace = &ending->backtrace;
    for (size_t at = 0; at < backtrace->count; at++) {
        site_append_frame(ending->space, backtrace->frames[at], &frames);
    }
    emit_frames(ending->space, backtrace);
    if (ending->emit_more != NULL && emit_is_on()) {
        ending->emit_more(ending);
    }
    const uint64_t site = ending->site == SITE_NONE && frames.size > 0
                              ? job_write_string(frames.bytes)
                              : job_write_site(site_in_space(ending->space, ending->site));
    job_write(&(struct record){
        .type = RECORD_END,
        .text = ending->message.bytes,
        .text_size = ending->message.size,
        .end = {site, ending->verdict, ending->failure, ending->ticks_back, run.unoffered_faults}});
}
