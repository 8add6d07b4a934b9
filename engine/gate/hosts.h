/* Gives each task a thread of libc's to run in, where the program could tell the difference.
 *
 * Otherwise tasks are *light*: they run on the engine's stacks and share the main thread's
 * thread-local variables, which are then only libc's, and the scheduler keeps errno for each. */
#pragma once

#include <stdbool.h>

struct shim_services;
struct space;

/* Whether any of these modules has thread-local variables, or uses threads, signals or processes.
 */
bool hosts_are_needed(const struct space *space);

void hosts_begin(const struct shim_services *services);
