/* Turns one frame back into ticks, from its keyframe forwards. */
#pragma once

#include "formats/trace/layout.h"
#include "formats/trace/parts.h"
#include "formats/trace/ready_set.h"
#include "formats/trace/state.h"

struct decoded_string {
    struct site site; /* a name has no line */
    uint64_t counters[COUNTER_KINDS];
};

/* A zeroed decoder is ready for decoder_open, and must not move afterwards. */
struct decoder {
    struct totals frame_start, frame_end, totals;
    struct input whole_columns[COLUMN_COUNT], columns[COLUMN_COUNT];
    ARRAY(struct decoded_string) strings;
    struct state state; /* after the latest tick */
    /* The ready set as it was when the latest tick was picked, since its members were that
     * decision's options. The records that have changed it since wait in `postponed`. */
    struct ready_set ready_set;
    ARRAY(struct record) postponed;
    struct member *actor;
    struct trace_act next_decision; /* its name as an act */
    bool is_of_cluster;             /* its owner sets this */
};

/* Each returns false if the frame makes no sense. Its content must outlast the ticks. */

/* Reads the totals and the strings. */
bool decoder_open(struct decoder *decoder, struct input content);
/* Goes to the keyframe. */
bool decoder_rewind(struct decoder *decoder);
/* Fills `tick`, reusing its arrays, with tick number `totals.ticks`, which the frame must hold. */
bool decoder_next(struct decoder *decoder, struct trace_tick *tick);

struct trace_actor decoder_actor(const struct decoder *decoder, const struct member *member);
const char *decoder_name(const struct decoder *decoder, uint64_t string);
void decoder_free(struct decoder *decoder);
