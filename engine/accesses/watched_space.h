/* What is known of the memory of a process that may have instrumented code. */
#pragma once

#include "engine/accesses/block_table.h"

struct watched_space {
    /* The shim's and libbacktick's, in the guest's memory. */
    struct offered_watch {
        struct memory_watch *watch;
        bool offers_blocks;
    } offers[2];
    size_t offer_count;
    bool is_instrumented;
    bool knows_whole_heap; /* every block in libbacktick's heap of the run is in the table */
    struct block_table blocks;
};

/* The running guest's, to read: one from before a fork is shared. NULL if it has no shim. */
struct watched_space *watched_space_peek(void);
/* The same, to change. Any pointer to a block from before this call may be another process's. */
struct watched_space *watched_space_own(void);

/* A module of the running guest has said that it is instrumented. */
void watched_space_note_instrumented(void);
/* Whether that is so of the module that holds this code. */
bool watched_space_has_code(uintptr_t code);
