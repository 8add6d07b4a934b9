/* What the encoder and the decoder agree on about a frame of ticks: its columns, which records make
 * sense, and how they are counted. */
#pragma once

#include "engine/protocol/record.h"
#include "formats/trace/bytes.h"
#include "formats/trace/parts.h"

/* Values of one kind are stored together, which lets zstd code a pick in a few bits. */
enum column {
    COLUMN_STRINGS,
    COLUMN_KEYFRAME,
    COLUMN_CODES,
    COLUMN_PICKS,
    COLUMN_FIELDS,
    COLUMN_TEXTS,
    COLUMN_COUNT
};

/* A record's code is its type, or one of these, which stand for the fields of a common case. */
enum {
    CODE_FORCED_TICK = 32,
    CODE_SAME_YIELD = 33, /* to the back of the set, at the site where this actor last yielded */
};

/* The most records, strings, ready actors or state entries in one frame. */
enum {
    FRAME_ITEMS_MAX = 1 << 23
};

enum {
    COUNTER_KINDS = 3
};

static const struct record_coding {
    uint8_t site_field; /* plus one, or 0 for none */
    /* Unless 0, a field that counts up for each name in field 0. It is stored as a difference. */
    uint8_t counter_field;
    uint8_t counter_kind;
} record_codings[RECORD_END + 1] = {
    [RECORD_READY] = {0, 2, 0},    [RECORD_YIELD] = {1, 0, 0}, [RECORD_STOP] = {1, 0, 0},
    [RECORD_DECISION] = {2, 4, 1}, [RECORD_EVENT] = {1, 0, 0}, [RECORD_STATE] = {0, 2, 2},
    [RECORD_ACT] = {2, 2, 0},
};

/* The counts of a run so far, and its virtual time. */
struct totals {
    uint64_t ticks, decisions, departures, time_ns;
};

static inline void totals_put(byte_array *out, const struct totals *totals)
{
    bytes_put_number(out, totals->ticks);
    bytes_put_number(out, totals->decisions);
    bytes_put_number(out, totals->departures);
    bytes_put_number(out, totals->time_ns);
}

static inline struct totals totals_get(struct input *in)
{
    struct totals totals;
    totals.ticks = input_below(in, INT64_MAX);
    totals.decisions = input_below(in, INT64_MAX);
    totals.departures = input_below(in, INT64_MAX);
    totals.time_ns = input_below(in, (uint64_t)INT64_MAX + 1);
    return totals;
}

static inline struct site input_site(struct input *in)
{
    const char *path = input_string(in);
    const uint32_t line = (uint32_t)input_below(in, (uint64_t)UINT32_MAX + 1);
    return (struct site){path[0] == '\0' ? NULL : path, line};
}

/* Records that come before tick 0 belong to it. */
static inline uint64_t totals_latest_tick(const struct totals *totals)
{
    return totals->ticks - (totals->ticks > 0);
}

static inline bool record_is_departure(const struct record *record)
{
    return record->decision.pick != 0 && record->decision.kind != DECISION_RANDOM &&
           (record->decision.flags & DECISION_IS_GIVEN) == 0;
}

/* Counts a tick, and returns whether it holds a `schedule` decision. */
static inline bool totals_add_tick(struct totals *totals, const struct record *record,
                                   size_t ready_count)
{
    const bool decides = record->tick.forced == 0 && ready_count > 1;
    totals->ticks++;
    totals->decisions += decides;
    totals->departures += decides & (record->tick.pick != 0);
    return decides;
}

/* Counts any other record. Returns false if it makes no sense at this point of a run. */
static inline bool totals_add(struct totals *totals, const struct record *record)
{
    switch (record->type) {
    case RECORD_READY:
        return record->ready.ticks_back <= totals_latest_tick(totals);
    case RECORD_CLOCK:
        if (record->clock.elapsed_ns > INT64_MAX - totals->time_ns) {
            return false;
        }
        totals->time_ns += record->clock.elapsed_ns;
        return true;
    case RECORD_DECISION:
        totals->decisions++;
        totals->departures += record_is_departure(record);
        /* A draw of all 64 bits has more options than the field can count, and gives 0. */
        return record->decision.kind != DECISION_SCHEDULE &&
               record->decision.kind < DECISION_KIND_COUNT && record->decision.flags <= UINT8_MAX &&
               (record->decision.pick < record->decision.option_count ||
                (record->decision.option_count == 0 && record->decision.kind == DECISION_RANDOM));
    case RECORD_EVENT:
        return record->event.kind < EVENT_KIND_COUNT &&
               record->event.ticks_back <= totals_latest_tick(totals);
    case RECORD_STATE:
        return record->state.section < SECTION_COUNT;
    case RECORD_ACT:
        return record->act.role < ACT_ROLE_COUNT;
    case RECORD_PACKET:
        return record->packet.kind < PACKET_KIND_COUNT && record->text_size >= PACKET_HOSTS_BYTES &&
               record->text_size <= PACKET_HOSTS_BYTES + PACKET_DATAGRAM_BYTES_MAX;
    default:
        return true;
    }
}
