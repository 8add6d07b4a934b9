/* What a trace holds, as its readers see it. */
#pragma once

#include "engine/protocol/packet.h"
#include "engine/protocol/record.h"
#include "formats/settings/invocation.h"
#include "formats/settings/scenario.h"

/* What shrinking learned: which plain answers the failure depends on. */
struct trace_marks {
    bool exist;
    ARRAY(uint64_t) needed; /* indexes of decisions */
    /* For a run with threads: the few pins that were found to repeat its failure. */
    bool has_pins;
    pin_array pins;
};

struct trace_header {
    const char *program;  /* an absolute path */
    const char *build_id; /* in hex; empty if the program has none */
    struct scenario scenario;
    struct trace_marks marks;
    struct invocation invocation;
};

/* A real file that the run read. */
struct fingerprint {
    const char *path;
    uint64_t size, hash;
};
typedef ARRAY(struct fingerprint) fingerprint_array;

static inline bool fingerprint_is_same(const struct fingerprint *left,
                                       const struct fingerprint *right)
{
    return left->size == right->size && left->hash == right->hash;
}

/* A source line. `path` is NULL when there is none, and `line` is 0 when only the file is known. */
struct site {
    const char *path;
    uint32_t line;
};

struct trace_note {
    struct site site;
    bool is_frame;
    const char *text;
};

struct trace_summary {
    /* False if the file was cut short. It then holds the ticks up to its last whole frame, and its
     * verdict is `inconclusive`. */
    bool complete;
    uint64_t tick_count, decision_count, departure_count;
    enum verdict verdict;
    enum failure_kind failure;
    uint64_t verdict_tick;     /* the last tick, or that in which a deadlock formed */
    uint64_t unoffered_faults; /* as in RECORD_END */
    const char *message;
    const char *output; /* the end of what the program printed */
    struct site site;
    ARRAY(struct trace_note) notes;
};

/* As protocol/act.h describes. `name` is NULL if there is none. */
struct trace_act {
    const char *name;
    uint64_t occurrence, part;
};

/* One step of a task, timer, message, slice or order point: first#2. */
struct trace_actor {
    const char *name, *node;
    uint64_t occurrence;
    struct trace_act act; /* that a thread's step begins with */
};

struct trace_decision {
    uint64_t index, tick;
    enum decision_kind kind;
    unsigned flags; /* enum decision_flag */
    /* For `schedule`, the actor that ran. */
    const char *point;
    uint64_t occurrence, part;
    struct trace_act act; /* what pins call it in their place, if it is a thread's */
    struct site site;
    uint64_t pick, option_count;
    /* "reveal 1". NULL for `schedule`, to keep scans quick; trace_option gives "run first#2". */
    const char *value;
    bool is_departure;
    /* For `schedule`: the oldest of the other actors that were ready. */
    struct trace_actor rival;
    /* The listed options, each ended by a NUL. Read them through trace_option. */
    const char *options;
    size_t options_size;
};

struct trace_event {
    enum event_kind kind;
    struct site site;
    const char *peer; /* a node, or NULL */
    uint64_t cause;   /* a tick; this one if there is none */
    const char *text; /* output may hold NULs */
    size_t text_size;
};

struct trace_entry {
    enum section section;
    const char *name;
    uint64_t number;
    const char *value; /* in a change, NULL if the entry went away */
    const char *was;   /* in a change, NULL if the entry is new */
};
typedef ARRAY(struct trace_entry) trace_entry_array;

/* An act that a thread went through without stopping. */
struct trace_passed_act {
    struct trace_act act;
    struct site site;
};

struct trace_endpoint {
    const char *node;
    const char *host; /* PACKET_HOST_BYTES */
    uint16_t port;
};

/* TCP or UDP between two nodes, as it reaches its receiver or fails to. */
struct trace_packet {
    enum packet_kind kind;
    bool is_lost;
    struct trace_endpoint from, to;
    uint32_t sequence, acknowledged;
    const char *payload;
    size_t payload_size;
};

struct trace_tick {
    uint64_t number;
    int64_t time_ns;
    struct trace_actor actor;
    uint64_t cause;   /* the tick that made the actor ready; this one for tick 0 */
    struct site site; /* where the actor stopped; in the last tick, where the run ended */
    ARRAY(struct trace_decision) decisions;
    ARRAY(struct trace_event) events;
    trace_entry_array changes;
    ARRAY(struct trace_passed_act) passed; /* the first few */
    ARRAY(struct trace_packet) packets;
    bool is_of_cluster;        /* so its reader may know no C */
    struct trace_act next_act; /* that a thread stands before, if it yielded */
};
