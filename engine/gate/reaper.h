/* What is left of a test's threads that nobody will join (see gate_reaps_threads), and of any
 * thread that is killed while its memory lives on. */
#pragma once

struct shim_services;
struct thread;

/* Comes in the boot, once the shim is loaded. */
void reaper_start(const struct shim_services *services);

/* From now on the threads of the running process are reaped. */
void reaper_take_over(void);

void reaper_note_detached(struct thread *thread);
