/* How the supervisor drives a worker that has paused in a run (JOB_IS_INSPECTED).
 *
 * Such a worker can be forked, so there are several *copies*, each a child of the supervisor, of
 * which at most one runs. They share a `struct inspection`, which takes the place of the channel's
 * output. The supervisor fills in an order and sends one copy INSPECTION_ORDER_SIGNAL, and that
 * answers with DOORBELL_DONE. The job itself is answered so, once it has paused before tick 0.
 *
 * A copy pauses only at a *moment*: before an instruction of a guest, between two ticks, or at the
 * end of the run. All that the engine does for a call is part of the instruction that made it. */
#pragma once

#include "engine/protocol/channel.h"

#include <signal.h>
#include <stdint.h>

enum {
    INSPECTION_ORDER_SIGNAL = SIGUSR1,
    /* Has a running copy look at `urgency`, if it finds the guest's code running. */
    INSPECTION_INTERRUPT_SIGNAL = SIGUSR2,
    INSPECTION_PROBES_MAX = 4096,
    INSPECTION_WATCHED_BYTES_MAX = 64 << 10, /* over all the probes of an order */
    INSPECTION_DATA_BYTES = 1 << 20,
    /* Stands for a task while the code that runs is in none, as a property or a slice is. */
    INSPECTION_CALLBACK = 1,
};

/* No memory lies from here up. */
#define INSPECTION_ADDRESS_LIMIT (((uint64_t)1 << 47) - 2 * INSPECTION_WATCHED_BYTES_MAX)

enum probe_kind {
    PROBE_PASS, /* the instruction at `address` is next */
    /* An instruction has changed some of `size` bytes at `address` in `space`. A call of backtick's
     * code in the guest, as for an atomic operation, counts as one. */
    PROBE_WRITE,
    PROBE_CHANGE,    /* the same, of a whole tick, which costs next to nothing */
    PROBE_STEP,      /* any instruction is next */
    PROBE_USER_CODE, /* one of the user's is next, in a task or a slice */
    PROBE_LOAD,      /* a module has been mapped */
    PROBE_TURN,      /* a tick of `task` has ended */
    PROBE_END,       /* the run has */
};

/* A kind of event. */
struct probe {
    uint64_t kind;
    uint64_t task; /* 0 for any; a write is always anybody's */
    uint64_t address, size, space;
    uint64_t goal; /* pause at this event, from 1; or 0 */
    uint64_t is_logged;
    /* For a pass, the identity of the module that is meant, or 0 for whichever is there. In
     * another, the address might lie inside an instruction. */
    uint64_t module;
};

/* What a probe has seen since the order was given. */
struct probe_count {
    uint64_t total;
    uint64_t is_here; /* it has an event at the moment of the pause */
    /* The last event before that moment: its tick, its number there, from 1 and counting only since
     * the order, and its place among those of all probes, which is 0 if there is none. */
    uint64_t tick, number, order;
};

/* A logged event. */
struct sighting {
    uint64_t probe; /* its index */
    uint64_t tick, number;
    uint64_t task;
    /* A pass's address. For a write, one inside the instruction or the call that made it, in the
     * innermost frame of the user's code. 0 for a change. */
    uint64_t code;
    uint64_t stack_pointer;
    uint64_t is_ours; /* the next instruction is backtick's or a sanitizer's, in the guest */
    uint64_t size;
    uint8_t bytes[]; /* the new ones, padded to whole words */
};

static inline uint64_t sighting_bytes(uint64_t size)
{
    return sizeof(struct sighting) + (size + 7) / 8 * 8;
}

enum {
    REGISTER_STACK_POINTER = 7,
    REGISTER_CODE_POINTER = 16,
    REGISTER_FLAGS = 17,
    REGISTER_COUNT
};

struct registers {
    uint64_t general[REGISTER_COUNT]; /* as DWARF numbers them, and then the flags */
    uint64_t known;                   /* a bit for each; the rest are lost in a call */
    /* It waits in a call, and the code pointer is one short of where that returns to. */
    uint64_t is_in_call;
    uint64_t thread_pointer;
    uint64_t has_floats;
    uint8_t floats[512]; /* as FXSAVE stores them */
};

enum pause_place {
    PAUSE_AT_INSTRUCTION,
    PAUSE_BETWEEN_TICKS,
    PAUSE_AT_END
};

struct pause {
    uint64_t place;
    uint64_t ticks; /* that have ended */
    uint64_t task;  /* whose code is running or last ran; failing that, the oldest */
    uint64_t space; /* that is running */
    uint64_t modules_loaded;
    uint64_t is_log_full;       /* and that is the only reason */
    uint64_t shares_state;      /* with its forks, which could therefore not run */
    struct registers registers; /* at an instruction */
    uint64_t is_ours;           /* as in a sighting */
    uint64_t is_wrong;          /* at the end */
    char message[1024];
};

struct task_facts {
    uint64_t task; /* the same at every moment; a later task may have it again */
    uint64_t space;
    char name[120];
    char process[80]; /* its program and its id */
    char state[200];  /* "running", "ready", or what it waits for */
};

struct module_facts {
    uint64_t identity; /* of this file at this place; never 0 */
    uint64_t bias, start, end;
    uint64_t entry, segments, segment_count, dynamic; /* as loaded */
    uint64_t thread_storage; /* its number among the modules that have any, from 1; or 0 */
    uint64_t is_loader;
    /* It is another server's executable than that of the space asked about, and has symbols, which
     * gdb may take for that one's. */
    uint64_t is_rival;
    char path[1024];
};

enum order_kind {
    ORDER_RUN,    /* to a probe's goal, or until `last_tick` ticks have ended */
    ORDER_RUN_ON, /* the same order, after its log has been emptied */
    ORDER_FORK,   /* the new copy answers, with its `process` */
    ORDER_READ,   /* `size` bytes at `address` in `space` */
    /* A copy that has had one of these, or has read another space than its own, may not run. */
    ORDER_TASKS,     /* from the index `address` on, as many as fit */
    ORDER_MODULES,   /* as `space` sees them */
    ORDER_REGISTERS, /* of `task` */
    /* Given addresses of instructions in `data`, those that can come next. */
    ORDER_SUCCESSORS,
};

enum urgency {
    URGENCY_NONE,
    URGENCY_AFTER_TICK,
    URGENCY_NOW
};

struct inspection {
    uint64_t order;
    uint64_t last_tick, task, space, address, size;
    uint64_t has_hardware; /* debug registers cover every PROBE_WRITE */
    uint64_t probe_count;
    struct probe probes[INSPECTION_PROBES_MAX];
    /* These two change while a copy runs. */
    volatile uint64_t urgency, ticks;

    int64_t process; /* or a negative errno */
    struct pause pause;
    struct probe_count counts[INSPECTION_PROBES_MAX];
    uint64_t data_size;
    _Alignas(8) uint8_t data[INSPECTION_DATA_BYTES];
};

_Static_assert(sizeof(struct inspection) <= CHANNEL_OUTPUT_WORDS * sizeof(uint64_t), "it must fit");
