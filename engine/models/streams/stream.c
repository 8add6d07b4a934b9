#include "engine/models/streams/stream.h"

#include "engine/core/task.h"
#include "engine/core/trace_emit.h"
#include "engine/core/value.h"
#include "engine/models/streams/await.h"
#include "engine/platform/arena.h"

bt_stream *stream_new(const char *name, const bt_type *type, enum bt_ordering ordering)
{
    bt_stream *stream = ARENA_NEW(bt_stream);
    *stream =
        (bt_stream){.name = name_on(run.node, name)->text, .type = type, .ordering = ordering};
    return stream;
}

void stream_append(bt_stream *stream, const void *value)
{
    if (stream->consumers.count == 0 &&
        stream->items.count - stream->awaited == limits.of[LIMIT_BUFFERED_ITEMS]) {
        run_exceed(LIMIT_BUFFERED_ITEMS);
    }
    array_push(&stream->items, value);
}

/* A consumer may push into the stream that it drains. The outer call then goes round again, so each
 * consumer sees the items once and in order. */
void stream_flow(bt_stream *stream)
{
    if (stream->is_flowing) {
        return;
    }
    const enum phase phase = run_narrow(PHASE_ATOMIC);
    bt_node *const node = run.node;
    stream->is_flowing = true;
    for (size_t count = 0; count != stream->items.count;) {
        count = stream->items.count;
        for (size_t at = 0; at < stream->consumers.count; at++) {
            struct consumer *consumer = stream->consumers.items[at];
            if (consumer->place < stream->items.count && !consumer->is_gone) {
                run.node = consumer->node;
                consumer->drain(consumer);
            }
        }
    }
    stream->is_flowing = false;
    run.node = node;
    run.phase = phase;
    if (stream->awaited < stream->items.count) {
        task_wake_all(&stream->waiters);
    }
}

static void evict(struct node_resource *resource)
{
    struct consumer *consumer = CONTAINER_OF(resource, struct consumer, resource);
    consumer->is_gone = true;
    node_remove_resource(consumer->node, resource);
}

void stream_attach(bt_stream *stream, struct consumer *consumer, void (*drain)(struct consumer *))
{
    *consumer = (struct consumer){.stream = stream, .node = run.node, .drain = drain};
    node_add_resource(run.node, &consumer->resource, evict);
    array_push(&stream->consumers, consumer);
    stream_flow(stream);
}

const void *stream_next(struct consumer *consumer)
{
    const bt_stream *stream = consumer->stream;
    return consumer->place < stream->items.count && !consumer->is_gone
               ? stream->items.items[consumer->place++]
               : NULL;
}

bt_stream *bt_stream_new_at(bt_site site, const char *name, const bt_type *type,
                            enum bt_ordering ordering)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(name);
    value_check_type(type);
    if (ordering > BT_KEYED) {
        run_error("the ordering of %s must be BT_ORDERED, BT_UNORDERED or BT_KEYED", name);
    }
    if (ordering == BT_KEYED && type->field_count == 0) {
        run_error("%s is keyed by its items' first field, so its type must come from BT_STRUCT",
                  name);
    }
    return stream_new(name, type, ordering);
}

void bt_push_at(bt_site site, bt_stream *stream, bt_items items)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(stream);
    value_check_items(stream->type, items, stream->name);
    await_check_push();
    EMIT_NOTE("push %s %s", stream->name, value_items_text(stream->type, items));
    for (size_t at = 0; at < items.count; at++) {
        stream_append(stream, value_copy(stream->type, value_at(items, at)));
    }
    stream_flow(stream);
}

struct callback {
    struct consumer consumer;
    void (*each)(const void *item, void *);
    void *argument;
};

static void call_back(struct consumer *consumer)
{
    const struct callback *callback = CONTAINER_OF(consumer, struct callback, consumer);
    for (const void *item = NULL; (item = stream_next(consumer)) != NULL;) {
        callback->each(item, callback->argument);
    }
}

void bt_for_each_at(bt_site site, bt_stream *stream, void (*each)(const void *item, void *),
                    void *arg)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(stream);
    RUN_NEED(each);
    struct callback *callback = ARENA_NEW(struct callback);
    callback->each = each;
    callback->argument = arg;
    stream_attach(stream, &callback->consumer, call_back);
}
