/* A paused worker, which does as the supervisor says (protocol/inspection.h). */
#pragma once

#include <ucontext.h>

struct inspection;
struct pause;

/* Makes the channel private, and returns the part of it that all copies still share. */
struct inspection *orders_start(void);

/* For a signal handler. Returns when this copy, or a fork of it, is to run. */
void orders_serve(const struct pause *pause, const ucontext_t *context);
