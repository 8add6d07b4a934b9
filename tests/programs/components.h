/* Small components with batch, snapshot and order points, for the tests to search and to script. */
#pragma once

#include <backtick.h>
#include <stdlib.h>

static inline void add(void *total, const void *amount)
{
    *(int64_t *)total += *(const int64_t *)amount;
}

static inline bt_stream *integers(const char *name, enum bt_ordering ordering)
{
    return bt_stream_new(name, &bt_i64, ordering);
}

/* A slice with one batch. Its point has the name given. */
struct batcher {
    bt_stream *in, *out;
    bt_batch *batch;
};

static inline void emit_sum(void *argument)
{
    const struct batcher *batcher = argument;
    const bt_items items = bt_batch_items(batcher->batch);
    int64_t total = 0;
    for (size_t at = 0; at < items.count; at++) {
        total += ((const int64_t *)items.data)[at];
    }
    bt_push(batcher->out, BT_INTS(total));
}

static inline void emit_items(void *argument)
{
    const struct batcher *batcher = argument;
    bt_push(batcher->out, bt_batch_items(batcher->batch));
}

static inline struct batcher *batcher_new(const char *name, bt_stream *in, void (*tick)(void *),
                                          enum bt_ordering out_ordering)
{
    struct batcher *batcher = malloc(sizeof *batcher);
    batcher->in = in;
    batcher->out = integers("out", out_ordering);
    batcher->batch = bt_use_batch(bt_slice_new("slice", tick, batcher), name, in);
    return batcher;
}

static inline struct batcher *sum_new(const char *name)
{
    return batcher_new(name, integers("in", BT_ORDERED), emit_sum, BT_ORDERED);
}

/* A slice that emits each version of a sum that it sees. The points are "total" and "seen". */
struct observer {
    bt_stream *in, *out;
    bt_slice *slice;
    bt_snapshot *seen;
};

static inline void emit_version(void *argument)
{
    const struct observer *observer = argument;
    bt_push(observer->out, BT_INTS(*(const int64_t *)bt_snapshot_value(observer->seen)));
}

static inline struct observer *observer_new(enum bt_ordering ordering)
{
    struct observer *observer = malloc(sizeof *observer);
    observer->in = integers("in", ordering);
    observer->out = integers("out", BT_ORDERED);
    observer->slice = bt_slice_new("observe", emit_version, observer);
    observer->seen = bt_use_snapshot(observer->slice, "seen",
                                     bt_fold("total", observer->in, &bt_i64, BT_INTS(0), add));
    return observer;
}

/* Answers each read with the count that its tick sees. The points are "reads" and "count". */
struct answer {
    int64_t read, count;
};
BT_STRUCT(answer, read, count);

struct tally {
    bt_stream *increments, *reads, *answers;
    bt_batch *batch;
    bt_snapshot *count;
};

static inline void answer_reads(void *argument)
{
    const struct tally *tally = argument;
    const bt_items reads = bt_batch_items(tally->batch);
    const int64_t count = *(const int64_t *)bt_snapshot_value(tally->count);
    for (size_t at = 0; at < reads.count; at++) {
        bt_push(tally->answers,
                BT_ITEMS(struct answer, {((const int64_t *)reads.data)[at], count}));
    }
}

static inline struct tally *tally_new(void)
{
    struct tally *tally = malloc(sizeof *tally);
    tally->increments = integers("increments", BT_ORDERED);
    tally->reads = integers("incoming", BT_ORDERED);
    tally->answers = bt_stream_new("answers", &answer_type, BT_ORDERED);
    bt_slice *slice = bt_slice_new("answer", answer_reads, tally);
    tally->batch = bt_use_batch(slice, "reads", tally->reads);
    tally->count = bt_use_snapshot(slice, "count",
                                   bt_fold("total", tally->increments, &bt_i64, BT_INTS(0), add));
    return tally;
}
