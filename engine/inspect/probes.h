/* Counts and logs the events that the supervisor's order asks for (protocol/inspection.h). */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct inspection;
struct pause;

/* A place where events may have happened. */
struct moment {
    uint64_t place; /* enum pause_place */
    uint64_t tick;  /* that it is in, or is the end of */
    uint64_t task;  /* whose instruction or tick it is; 0 for a tick that ran no guest */
    uintptr_t code, stack_pointer;
    bool is_ours;
    bool hides_writes; /* they are left for the next moment */
};

/* Takes up the order, with every count at zero. The inspection must last. */
void probes_begin(struct inspection *inspection);

/* Whether there are any that a guest's instructions can set off. */
bool probes_follow_code(void);
/* Whether each instruction must be looked at, while this task runs or has the tick. */
bool probes_need_steps(uint64_t task);
/* Whether the bytes of a PROBE_WRITE differ from those last seen. */
bool probes_see_write(void);
/* After a space has been shown or mapped. */
void probes_note_mapping(void);

/* Returns whether a goal has been reached. One of the two below must follow. */
bool probes_visit(const struct moment *moment);
void probes_pass_moment(void);
void probes_stay_at_moment(void);
bool probes_log_is_full(void);
