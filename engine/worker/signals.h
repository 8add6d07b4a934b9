/* The worker's real signals: a guest's system calls and faults, and the faults that the worker has
 * arranged itself. */
#pragma once

void signals_start(void);
