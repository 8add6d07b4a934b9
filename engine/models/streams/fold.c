#include "engine/core/trace_emit.h"
#include "engine/core/value.h"
#include "engine/models/streams/stream.h"
#include "engine/platform/arena.h"

struct fold {
    struct consumer consumer;
    bt_state state;
    void (*step)(void *accumulator, const void *item);
    void *accumulator;
};

static void add_version(struct fold *fold)
{
    bt_stream *versions = fold->state.versions;
    stream_append(versions, value_copy(versions->type, fold->accumulator));
}

static void publish(struct fold *fold)
{
    bt_stream *versions = fold->state.versions;
    EMIT_SET(SECTION_WATCH, emit_name(name_get(versions->name)), 0, "%s",
             value_text(versions->type, fold->accumulator));
    stream_flow(versions);
}

static void accumulate(struct consumer *consumer)
{
    struct fold *fold = CONTAINER_OF(consumer, struct fold, consumer);
    for (const void *item = NULL; (item = stream_next(consumer)) != NULL;) {
        fold->step(fold->accumulator, item);
        add_version(fold);
    }
    publish(fold);
}

bt_state *bt_fold_at(bt_site site, const char *name, bt_stream *stream, const bt_type *type,
                     bt_items initial, void (*step)(void *accumulator, const void *item))
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(name);
    RUN_NEED(stream);
    RUN_NEED(step);
    value_check_type(type);
    value_check_items(type, initial, name);
    if (initial.count != 1) {
        run_error("%s needs one initial value, and was given %zu", name, initial.count);
    }
    struct fold *fold = ARENA_NEW(struct fold);
    fold->state.versions = stream_new(name, type, BT_ORDERED);
    fold->step = step;
    fold->accumulator = value_copy(type, initial.data);
    add_version(fold);
    publish(fold);
    stream_attach(stream->ordering == BT_ORDERED ? stream
                                                 : bt_assume_ordering_at(site, name, stream),
                  &fold->consumer, accumulate);
    return &fold->state;
}
