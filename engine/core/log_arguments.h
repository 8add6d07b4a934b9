/* What a thread reads for the arguments of bt_log is no part of the run: it is no point, no race
 * and no step of a time slice. So a seed that fails still does once a log has been added. Arguments
 * that synchronise, or write outside the thread's stack, are the program's own work, and count from
 * there on. */
#pragma once

#include <stdbool.h>

extern bool log_arguments_are_open;

/* Only while they are open. Returns whether this access is to be passed over. */
bool log_arguments_take(bool writes);
void log_arguments_close(void);
