/* Shadow memory: for each granule of the guests' memory, the accesses that a later one could race
 * with. As in FastTrack (Flanagan and Freund, 2009), one that is ordered after another and
 * conflicts with all that the other did takes its place. */
#pragma once

#include "engine/core/happens_before.h"
#include "engine/protocol/gate_accesses.h"
#include "engine/protocol/operation.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No thread's access is ordered with one that is made in this slot. */
#define SLOT_OF_PROPERTIES UINT32_MAX

struct past_access {
    uint64_t site; /* shared_sites_key; 0 if the code is never preempted */
    struct epoch epoch;
    uint32_t next;
    uint16_t sharers; /* in the first of a list: the granules whose past that is */
    uint8_t bytes;    /* of the granule, a bit for each */
    bool writes : 1, is_atomic : 1;
    bool is_ignored : 1;    /* no race is reported for it */
    bool is_in_handler : 1; /* of a signal, which nothing orders with the code that it interrupts */
};

typedef void shadow_conflict(const struct past_access *earlier, const struct past_access *later,
                             const void *address);

/* Comes before each run. */
void shadow_reset(void);
void shadow_empty_cache(void);

/* The shadow lasts from run to run, so a snapshot has it apart. It must be persistent. */
struct saved_shadow {
    ARRAY(struct shadow_page) pages;
    ARRAY(struct past_access) accesses;
    uint64_t first_stamp, last_stamp;
};
void shadow_save(struct saved_shadow *saved);
/* Takes the place of shadow_reset. */
void shadow_restore(const struct saved_shadow *saved);

/* Whether the guest could have skipped this access. */
bool shadow_has_seen(struct operation operation);

/* Lets the guest skip the same access, until the running actor's stamp changes. */
void shadow_summarise(struct operation operation);

/* Notes an access of the running actor's, and calls `on_conflict` for each earlier one that it is
 * not known to come after. With `may_skip` it is summarised too. */
void shadow_add(struct operation operation, const struct past_access *access, bool may_skip,
                shadow_conflict *on_conflict);

void shadow_forget(const void *address, size_t size);

/* Sets up the gate for the running actor to skip accesses. */
void shadow_show(void);
