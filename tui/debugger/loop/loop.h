/* The debugger's main loop: draw the screen, wait for input, dispatch it. */
#pragma once

#include "formats/trace/trace.h"

/* Runs until the user quits, and takes over the traces. With `other`, it opens on their diff. */
bool loop_run(struct trace *trace, struct trace *other, const char *program, struct error *error);
