/* Slices and their points. A top-level order point is a slice with that one point, whose tick
 * passes the item on. */
#pragma once

#include "engine/core/scheduler.h"
#include "engine/models/streams/lanes.h"
#include "engine/models/streams/stream.h"

enum input_kind {
    INPUT_BATCH,
    INPUT_SNAPSHOT,
    INPUT_ORDER,
    INPUT_BATCH_ORDER, /* holds items only during a tick */
    INPUT_KIND_COUNT
};

/* What a point would bring to a tick now. */
enum outlook {
    OUTLOOK_BLOCKED, /* the slice cannot run */
    OUTLOOK_STALE,
    OUTLOOK_FRESH,
};

/* A batch, snapshot or order point. */
struct slice_input {
    struct consumer consumer;
    enum input_kind kind;
    struct name *name;
    bt_site site;
    bt_slice *slice;
    struct slice_input *next; /* in the slice */
    struct hook *hook;        /* or NULL */
    struct lanes lanes;
    struct slice_input *ordering; /* of a batch, or NULL */
    /* What a hook has planned: versions to pass, or the lane to take from. A batch's plan is in its
     * lanes. */
    size_t planned_versions;
    struct lane *planned_lane;
    /* What the latest tick was given. */
    bt_items batch;
    const void *value;
};

struct bt_slice {
    struct actor actor;
    struct node_resource resource;
    bt_site site;
    struct slice_input *inputs;
    bool is_gone;
    void (*tick)(void *);
    void *argument;
};

/* Makes the slice ready or idle, as its points now call for. */
void slice_update(bt_slice *slice);
/* How many ticks have released input that no hook had scripted. */
uint64_t slice_open_ticks(void);

/* NULL if there is no such point now. */
struct slice_input *slice_find_point(const struct name *name);
void slice_list_points(struct text *out);
