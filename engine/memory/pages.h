/* Saved copies of written pages: the one mechanism behind the reset between runs and behind fork.
 *
 * A *slot* is a range of real addresses, and a *view* is what one process has there: its areas, and
 * a copy of each page that differs from what its area maps. One view is *resident*, and so really
 * mapped. Its writable pages are protected until they are first written. From then on they are
 * *hot*, and are compared with their copies when another view is shown, or put back when the run
 * ends. So both cost what is written, and not what exists. A hot page that stays unchanged cools
 * again. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/memory/area.h"

#include <stdbool.h>
#include <stdint.h>

struct page;

/* It must be persistent. A zeroed one is empty. */
struct slot {
    struct view *resident;
    area_array shown;
    struct map pages; /* by address: those that are hot or hold a copy */
    ARRAY(struct page *) hot;
    /* Its mappings, or its pages' copies, may no longer be those of the snapshot. */
    bool is_disturbed;
    /* If so, `strays` has the address of each page whose copy may not be the snapshot's. */
    bool lists_strays;
    struct map strays;
    bool has_relatives; /* a view has been cloned since one moved in */
    bool is_lenient;    /* see view_move_in */
    area_array loaded;  /* what the last view to settle had then; its images may be gone */
    unsigned resets;
    size_t hot_after_review;
    uintptr_t streak_start, streak_end; /* the pages that the last fault admitted */
    bool is_logged;
    ARRAY(uintptr_t) log; /* of the pages that have become hot since that was set, in this run */
};

struct view {
    struct slot *slot;
    area_array areas;
    struct map copies; /* by address */
};

/* Makes it resident. The functions below need it to be, unless they say otherwise. */
void view_show(struct view *view);

/* Brings the real mappings in line with the areas in a range. Unless `is_exact`, reserved areas
 * that are not yet accessible may stay as an earlier run left them. */
void view_apply(struct view *view, uintptr_t start, uintptr_t end, bool is_exact);

/* Makes the pages in a range hold what their areas map. */
void view_discard(struct view *view, uintptr_t start, uintptr_t end);

/* Gives the written pages of a range to the same offsets from `target`, which must be mapped. */
void view_move(struct view *view, uintptr_t start, uintptr_t end, uintptr_t target);

/* Brings the copies up to date; and takes the pages back to them. */
void view_capture(struct view *view);
void view_revert(struct view *view);

/* Protects the hot pages in a range again. */
void view_cool(struct view *view, uintptr_t start, uintptr_t end);

/* `copy` must be zeroed. */
void view_clone(struct view *view, struct view *copy);

/* Resident or not. */
void view_free(struct view *view);

/* A hash of the private pages, resident or not, apart from those of unhashed areas. It depends only
 * on their bytes. `mask`, unless NULL, may blank some of a page's bytes first. */
uint64_t view_hash(const struct view *view, void (*mask)(uintptr_t start, char *bytes));

/* Makes its copies those of a snapshot, resident or not. If it is resident, no page stays hot. */
void view_freeze(struct view *view);

/* Adds memory that is already mapped and writable to a view that is about to be frozen. It stays
 * mapped when a view that lacks it is shown. What the view has already is left as it is. */
void view_adopt(struct view *view, uintptr_t start, uintptr_t end);

/* The next reset will be to another snapshot than the last. */
void slot_leave_snapshot(struct slot *slot);

/* Between runs: forgets all that the last one did, and shows a frozen view, or given NULL nothing.
 * The view's own memory must have been put back first. */
void slot_reset(struct slot *slot, struct view *frozen);

/* For a slot whose last view has gone, or is about to be freed. It keeps the mappings and the hot
 * pages that the same program would have again, holding what their areas map. */
void slot_shelve(struct slot *slot);

/* Makes an empty view resident in a shelved or empty slot. Until the view settles, the slot may map
 * and permit more than the view has, so only code that can be trusted not to stray may run. */
void view_move_in(struct view *view);
void view_settle(struct view *view);

/* For the fault handler: if this was the first write to a page, lets it go ahead. */
bool slot_admit(struct slot *slot, uintptr_t address);

/* Unmaps the reserved areas that the resident view does not have. */
void slot_trim(struct slot *slot);
