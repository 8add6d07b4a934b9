/* A stream keeps every item pushed in the run, and each consumer its own place among them. */
#pragma once

#include "engine/core/node.h"

struct consumer {
    struct node_resource resource;
    bt_stream *stream;
    bt_node *node;
    size_t place;
    bool is_gone; /* with its node */
    /* Takes what is new, through stream_next. It may push, but not block. */
    void (*drain)(struct consumer *consumer);
};

struct bt_stream {
    const char *name;
    const bt_type *type;
    enum bt_ordering ordering;
    ARRAY(const void *) items;
    ARRAY(struct consumer *) consumers;
    bool is_flowing;
    size_t awaited; /* how many items the awaiting calls have had */
    struct list waiters;
};

/* State is the stream of its versions. */
struct bt_state {
    bt_stream *versions;
};

bt_stream *stream_new(const char *name, const bt_type *type, enum bt_ordering ordering);
/* The value must last for the run. Consumers see it at the next stream_flow. */
void stream_append(bt_stream *stream, const void *value);
void stream_flow(bt_stream *stream);

/* The consumer belongs to the current node. */
void stream_attach(bt_stream *stream, struct consumer *consumer, void (*drain)(struct consumer *));
/* NULL once the consumer has had everything. */
const void *stream_next(struct consumer *consumer);
