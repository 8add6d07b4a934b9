/* A guest's address space.
 *
 * Each exec gets a slot of addresses of its own, which the processes that fork from it share in
 * turn. What must lie at a fixed address outside it, such as an executable that is not position
 * independent, goes in one slot that all spaces share. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/memory/area.h"
#include "engine/memory/pages.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_file;

/* A loaded executable or library. */
struct module {
    struct elf_file *elf;
    uintptr_t bias; /* added to its own addresses */
    uintptr_t start, end;
};

struct space {
    struct view own, common;
    struct list_link link;
    unsigned holds;
    size_t slot_number;
    uintptr_t start, end; /* of its slot */
    uintptr_t next_free;  /* no mapping is placed below this */
    size_t counted_bytes;
    bool has_asan;
    void (*check_read)(const void *start, size_t size); /* as in struct linkage */
    bool has_shared;                                    /* or ever had an area that is */
    ARRAY(struct module) modules;                       /* the executable first */
    uintptr_t break_start, break_end;
    uintptr_t heap_start, heap_end; /* what reports call the heap */
    struct heap_places *heaps;      /* libbacktick's, if the executable links it */
    /* What accesses/watched_space.h keeps. After a fork it is shared, until it is next changed. */
    struct watched_space *watched;
    bool has_forked;
    uint64_t serial;
};

/* Offsets in a slot. All that is within a patch's reach of libc is left empty. */
#define SPACE_LIBC_OFFSET ((uintptr_t)9 << 28)
#define SPACE_EXECUTABLE_OFFSET ((uintptr_t)5 << 30)
#define SPACE_BREAK_OFFSET ((uintptr_t)8 << 30)
#define SPACE_STACK_OFFSET ((uintptr_t)16 << 30) /* its bottom, and the most that brk reaches */
#define SPACE_MAPPINGS_OFFSET ((uintptr_t)18 << 30)

/* Those that are alive, by `link`. */
extern struct list spaces;

/* Each has one hold. The first returns NULL if every slot is in use. The key is for
 * slots_find_free. */
struct space *space_new(uint64_t key);
struct space *space_fork(struct space *space);
void space_release(struct space *space);

/* Makes it the one that is really mapped. Those below need it to be, unless they take it as const.
 */
void space_show(struct space *space);
/* The same, of one of its views. */
void space_show_view(struct view *view);
/* `follow` is called before and after every change to how a guest's memory is really mapped. */
void space_follow_with(void (*follow)(bool is_done));
/* Does so for a caller that changes the real protection of code itself. Pairs may nest. */
void space_note_change(bool is_done);

/* A new space is *loading* until this, or until the loader first makes something read-only. Till
 * then more may be mapped, and with more access, than it has asked for. */
void space_end_loading(struct space *space);
static inline bool space_is_loading(const struct space *space)
{
    return space->own.slot != NULL && space->own.slot->is_lenient;
}

/* Where there is room for this many bytes, or 0. */
uintptr_t space_find_room(struct space *space, size_t size);
/* The same, below 2 GiB. */
uintptr_t space_find_low_room(const struct space *space, size_t size);

/* Whether a guest may put anything there. Ranges are whole pages, and are not empty. */
bool space_may_map(const struct space *space, uintptr_t start, uintptr_t end);
bool space_is_free(const struct space *space, uintptr_t start, uintptr_t end);

/* Each range must be one that it may map. */
void space_map(struct space *space, struct area area);
/* For the loader, which maps a library whole and then maps over all but its first few bytes. */
void space_map_library(struct space *space, struct area area, size_t first_bytes);
void space_unmap(struct space *space, uintptr_t start, uintptr_t end);
/* These need the range to be mapped. */
void space_protect(struct space *space, uintptr_t start, uintptr_t end, int protection);
void space_add_flags(struct space *space, uintptr_t start, uintptr_t end, unsigned flags);

/* The view that an address belongs in. */
struct view *space_view(const struct space *space, uintptr_t address);
const struct area *space_area_at(const struct space *space, uintptr_t address);

/* How many bytes from `start` on, up to `size`, are mapped with at least this protection. */
size_t space_measure(const struct space *space, uintptr_t start, size_t size, int protection);

/* The same for all who share the memory at an address, and for nobody else. */
uint64_t space_key(const struct space *space, const void *address);

/* How often the next has been called, in the boot and in this run. */
extern uint64_t space_modules_loaded;
void space_add_module(struct space *space, struct elf_file *elf, uintptr_t bias);
/* NULL if there is none. */
const struct module *space_module_at(const struct space *space, uintptr_t address);

/* Of all that its processes can write, apart from unhashed areas. It need not be shown. */
uint64_t space_hash(const struct space *space, void (*mask)(uintptr_t start, char *bytes));

/* Lets every write from now on be taken back; and does so. */
void space_mark(struct space *space);
void space_return_to_mark(struct space *space);

/* For the fault handler: if this was the first write to a page, lets it go ahead. */
bool space_admit(uintptr_t address);

/* Makes the spaces part of a snapshot, which slots_reset goes back to. */
void space_freeze_all(void);

/* Its path on the real system, or NULL if a run wrote it. */
const char *space_real_executable(const struct space *space);
