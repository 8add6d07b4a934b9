/* Follows threads in and out of sight (core/sight.h). */
#pragma once

/* Puts thunks in each instrumented module of the running process that has none yet. */
void sight_calls_follow_modules(void);
