/* What the disk asks of the layer whose system call it is serving. The kernel defines these. */
#pragma once

#include "engine/base/text.h"

#include <stdbool.h>
#include <sys/types.h>

struct wait;

/* Ends the run with an `error` that names the call, and gives this advice. */
_Noreturn void call_refuse(const char *advice);

/* The disk will show the call in the trace, so the kernel need not. Returns false if the call is
 * the dynamic loader's, which a trace leaves out and which no fault strikes. */
bool call_hush(void);

/* Waits for a lock. Returns 0, or the call's result if a signal has come. */
long call_wait(const struct wait *wait);

/* The task is to be ended inside the call. Gets it out of libc first, which may hold a lock. */
_Noreturn void call_abandon(void (*end)(void));

/* A file under /dev, /proc or /sys, as it is at this moment. */
struct made_file {
    mode_t mode; /* 0 if there is none */
    dev_t device;
    struct text text; /* a link's target */
    /* As an inode's. */
    void *object;
    struct inode *target;
};
struct made_file made_file_at(const char *path);
/* Of what a directory holds, each ended by a NUL. Free them. */
struct text made_file_names(const char *path);
