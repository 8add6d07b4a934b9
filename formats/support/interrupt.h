/* Ctrl-C and SIGTERM. By default they end the process at once, but leave nothing half made. A
 * command that has results to save asks to be told of them instead. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

void interrupt_install(void);

/* From now on a signal does not end the process, and only makes interrupt_is_requested true. */
void interrupt_defer(void);
bool interrupt_is_requested(void);
/* Whether the time for saving results is over too, so that even a recording must be abandoned. */
bool interrupt_is_overdue(void);

/* A file to remove if the process is ended. They nest, a few deep. */
void interrupt_push_partial(const char *path);
void interrupt_pop_partial(void);

/* A child to end first, with its process group; or 0 for none. */
void interrupt_set_child(pid_t child);
