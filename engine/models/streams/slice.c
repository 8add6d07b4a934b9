#include "engine/models/streams/slice.h"

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/base/map.h"
#include "engine/base/text.h"
#include "engine/core/name.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/site.h"
#include "engine/core/trace_emit.h"
#include "engine/core/value.h"
#include "engine/models/streams/hook.h"
#include "engine/models/streams/release.h"
#include "engine/platform/arena.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/words.h"

enum {
    POINTS_LISTED = 40
};

static struct map points_by_name;
static ARRAY(struct slice_input *) points;
static uint64_t open_ticks;

uint64_t slice_open_ticks(void)
{
    return open_ticks;
}

struct slice_input *slice_find_point(const struct name *name)
{
    struct slice_input *input = map_get(&points_by_name, name->key).pointer;
    return input != NULL && !input->slice->is_gone ? input : NULL;
}

void slice_list_points(struct text *out)
{
    size_t count = 0;
    ARRAY_EACH (point, &points) {
        if (!(*point)->slice->is_gone && ++count <= POINTS_LISTED) {
            text_format(out, "%s%s", count == 1 ? "" : ", ", (*point)->name->text);
        }
    }
    text_append(out, count == 0 ? "none" : count > POINTS_LISTED ? ", ..." : "");
}

static enum outlook outlook_of(struct slice_input *input)
{
    if (input->hook != NULL) {
        return hook_outlook(input);
    }
    return input->lanes.items.count > 0 ? OUTLOOK_FRESH : OUTLOOK_STALE;
}

void slice_update(bt_slice *slice)
{
    if (slice->actor.state == ACTOR_RUNNING || slice->is_gone) {
        return;
    }
    unsigned outlooks = 0;
    for (struct slice_input *input = slice->inputs; input != NULL; input = input->next) {
        outlooks |= 1U << outlook_of(input);
    }
    if ((outlooks & 1U << OUTLOOK_BLOCKED) != 0 || (outlooks & 1U << OUTLOOK_FRESH) == 0) {
        scheduler_withdraw(&slice->actor);
    } else if (slice->actor.state == ACTOR_IDLE) {
        scheduler_ready(&slice->actor, run_tick());
    }
}

static void show(struct slice_input *input)
{
    if (input->lanes.items.count == 0) {
        EMIT_UNSET(SECTION_BUFFER, emit_name(input->name), 0);
    } else {
        EMIT_SET(SECTION_BUFFER, emit_name(input->name), 0, "%s", lanes_text(&input->lanes));
    }
}

/* Every combination of the points' options is open but the one that brings nothing new. So the last
 * point that could bring something must, if none has so far and no hook is going to. */
static void decide_inputs(bt_slice *slice)
{
    const struct slice_input *last_hope = NULL;
    bool has_news = false;
    for (struct slice_input *input = slice->inputs; input != NULL; input = input->next) {
        if (outlook_of(input) == OUTLOOK_FRESH) {
            has_news |= input->hook != NULL;
            last_hope = input->hook == NULL ? input : last_hope;
        }
    }
    open_ticks += last_hope != NULL;
    for (struct slice_input *input = slice->inputs; input != NULL; input = input->next) {
        if (release_input(input, input == last_hope && !has_news)) {
            has_news = true;
            show(input);
        }
    }
}

static void run_slice(struct actor *actor)
{
    bt_slice *slice = CONTAINER_OF(actor, bt_slice, actor);
    const enum phase phase = run_narrow(PHASE_ATOMIC);
    run.site = slice->site;
    decide_inputs(slice);
    hook_note_tick(slice);
    slice->tick(slice->argument);
    run.phase = phase;
    run.site = slice->site;
    scheduler_note_site();
    actor->state = ACTOR_IDLE;
    slice_update(slice);
}

static void evict(struct node_resource *resource)
{
    bt_slice *slice = CONTAINER_OF(resource, bt_slice, resource);
    slice->is_gone = true;
    scheduler_withdraw(&slice->actor);
    node_remove_resource(slice->actor.node, resource);
    for (struct slice_input *input = slice->inputs; input != NULL; input = input->next) {
        EMIT_UNSET(SECTION_BUFFER, emit_name(input->name), 0);
    }
}

bt_slice *bt_slice_new_at(bt_site site, const char *name, void (*tick)(void *), void *arg)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(name);
    RUN_NEED(tick);
    run_need_home();
    bt_slice *slice = ARENA_NEW(bt_slice);
    slice->actor = actor_new(name_claim(name_on(run.node, name)), run.node, run_slice);
    slice->site = site;
    slice->tick = tick;
    slice->argument = arg;
    node_add_resource(run.node, &slice->resource, evict);
    return slice;
}

static struct slice_input *add_point(bt_slice *slice, enum input_kind kind, const char *label,
                                     const bt_stream *stream)
{
    struct name *name = name_on(slice->actor.node, label);
    const struct slice_input *other = slice_find_point(name);
    if (other != NULL) {
        run_error("two points are named %s: at %s and at %s", name->text, site_text(other->site),
                  site_text(run.site));
    }
    struct slice_input *input = ARENA_NEW(struct slice_input);
    input->kind = kind;
    input->name = name;
    input->site = run.site;
    input->slice = slice;
    input->batch = (bt_items){input, 0, stream->type->size, value_kind(stream->type)};
    lanes_start(&input->lanes, stream->type, (enum lane_rule)stream->ordering);
    map_put(&points_by_name, name->key, MAP_POINTER(input));
    array_push(&points, input);
    hook_note_point(input);
    return input;
}

static void buffer(struct consumer *consumer)
{
    struct slice_input *input = CONTAINER_OF(consumer, struct slice_input, consumer);
    for (const void *item = NULL; (item = stream_next(consumer)) != NULL;) {
        lanes_add(&input->lanes, item);
    }
    if (!input->slice->is_gone) {
        show(input);
    }
    /* Hooks bring their own slices up to date, once a tick. */
    if (input->hook == NULL && input->slice->actor.state == ACTOR_IDLE) {
        slice_update(input->slice);
    }
}

static struct slice_input *add_input(bt_slice *slice, enum input_kind kind, const char *label,
                                     bt_stream *stream)
{
    struct slice_input *input = add_point(slice, kind, label, stream);
    struct slice_input **end = &slice->inputs;
    while (*end != NULL) {
        end = &(*end)->next;
    }
    *end = input;
    stream_attach(stream, &input->consumer, buffer);
    return input;
}

bt_batch *bt_use_batch_at(bt_site site, bt_slice *slice, const char *name, bt_stream *stream)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(slice);
    RUN_NEED_NAME(name);
    RUN_NEED(stream);
    return (bt_batch *)add_input(slice, INPUT_BATCH, name, stream);
}

bt_snapshot *bt_use_snapshot_at(bt_site site, bt_slice *slice, const char *name, bt_state *state)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(slice);
    RUN_NEED_NAME(name);
    RUN_NEED(state);
    return (bt_snapshot *)add_input(slice, INPUT_SNAPSHOT, name, state->versions);
}

void bt_use_ordering_at(bt_site site, bt_batch *batch, const char *name)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED(batch);
    RUN_NEED_NAME(name);
    struct slice_input *input = (struct slice_input *)batch;
    if (input->ordering != NULL) {
        run_error("%s has an ordering already, from %s", input->name->text,
                  site_text(input->ordering->site));
    }
    input->ordering = add_point(input->slice, INPUT_BATCH_ORDER, name, input->consumer.stream);
}

static void pass_item_on(void *argument)
{
    stream_append(argument, CONTAINER_OF(scheduler_current(), bt_slice, actor)->inputs->value);
    stream_flow(argument);
}

bt_stream *bt_assume_ordering_at(bt_site site, const char *name, bt_stream *stream)
{
    RUN_ENTER(site, PHASE_ATOMIC);
    RUN_NEED_NAME(name);
    RUN_NEED(stream);
    bt_stream *ordered = stream_new(name, stream->type, BT_ORDERED);
    add_input(bt_slice_new_at(site, name, pass_item_on, ordered), INPUT_ORDER, name, stream);
    return ordered;
}

bt_items bt_batch_items_at(bt_site site, const bt_batch *batch)
{
    RUN_ENTER(site, PHASE_OBSERVER);
    RUN_NEED(batch);
    return ((const struct slice_input *)batch)->batch;
}

const void *bt_snapshot_value_at(bt_site site, const bt_snapshot *snapshot)
{
    RUN_ENTER(site, PHASE_OBSERVER);
    RUN_NEED(snapshot);
    const struct slice_input *input = (const struct slice_input *)snapshot;
    if (input->value == NULL) {
        run_error("%s has revealed nothing yet; read it in its slice's tick", input->name->text);
    }
    return input->value;
}
