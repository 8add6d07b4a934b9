#pragma once

struct clone_args;
struct frame;

/* What clone does for a thread, given a request that has been checked. Returns its id. */
long processes_create_thread(const struct clone_args *request, const struct frame *frame);
