/* Gives each task a thread of libc's to run in, where the program could tell the difference.
 *
 * Otherwise tasks are *light*: they run on the engine's stacks and share the main thread's
 * thread-local variables, which are then only libc's, and the scheduler keeps errno for each. */
#pragma once

struct shim_services;

void hosts_begin(const struct shim_services *services);
