/* A watch on a large variable is shown in parts, so that recording it costs what changes. */
#pragma once

#include "engine/include/backtick.h"

enum {
    LARGE_WATCH_BYTES = 4096
};

struct large_watch;

/* The type has fields, and none of them is a pointer. It and the name are copied. */
struct large_watch *large_watch_new(const char *name, const void *variable, const bt_type *type);

/* Shows the parts that have changed. It reads the variable, so call it in an observer call. */
void large_watch_update(struct large_watch *watch);

/* Takes every part out of the state. */
void large_watch_hide(struct large_watch *watch);
