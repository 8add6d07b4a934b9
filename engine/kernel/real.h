/* The system calls that do reach the real system: those of a statement in bt_allow, and those that
 * gcov and a sanitizer's report make on the worker's behalf. */
#pragma once

#include <stdbool.h>
#include <unistd.h>

struct call;
struct syscall;

/* Every call but those on simulated descriptors and those that must stay, until real_end. */
void real_begin(void);
void real_end(void);

/* Calls a guest's function outside any run, with real descriptors throughout. */
void real_call_function(void (*function)(void));

/* Makes a real copy of the worker, in which all is so for good. Returns as fork does. */
long real_fork(void);
bool real_is_everything(void);

bool real_takes(const struct syscall *row, const struct call *call);
long real_call(struct call *call);

/* Whether bt_allow has opened one of this number. */
bool real_has_descriptor(long number);

/* Closes those, and goes back to the first working folder and umask, so that each run's bt_allow
 * meets the same process. */
void real_end_run(void);

/* In this run. */
bool real_was_used(void);
