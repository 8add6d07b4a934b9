#include "engine/accesses/watched_space.h"

#include "engine/accesses/frames_watch.h"
#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/core/site.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate_memory.h"

#include <elf.h>
#include <string.h>

enum {
    IMPORTS_LOOKED_FOR = 1,
    IMPORTS_HOOKS = 2,
    IMPORTS_GLIBC_FREE = 4, /* by a name that the shim does not stand in for */
};

struct watched_space *watched_space_peek(void)
{
    return seat_current->space->watched;
}

struct watched_space *watched_space_own(void)
{
    struct space *space = seat_current->space;
    if (space->watched == NULL) {
        space->watched = MEMORY_NEW(struct watched_space, .offer_count = 0);
    } else if (space->has_forked) {
        struct watched_space *copy = memory_resize(NULL, 0, sizeof *copy);
        *copy = *space->watched;
        copy->blocks = block_table_copy(&space->watched->blocks);
        space->watched = copy;
    } else {
        return space->watched;
    }
    space->has_forked = false;
    return space->watched;
}

static uint64_t imports_of(const struct elf_file *elf)
{
    static PERSISTENT struct map of_real_files;
    static struct map of_written_files;
    struct map *known = elf->image->path != NULL ? &of_real_files : &of_written_files;
    uint64_t imports = map_get(known, (uintptr_t)elf).number;
    if (imports != 0) {
        return imports;
    }
    imports = IMPORTS_LOOKED_FOR;
    const struct elf_symbols *symbols = &elf->dynamic_symbols;
    for (const Elf64_Sym *symbol = symbols->first; symbol < symbols->end; symbol++) {
        const char *name = symbol->st_shndx == SHN_UNDEF ? elf_symbol_name(symbols, symbol) : "";
        if (strcmp(name, "__tsan_init") == 0) {
            imports |= IMPORTS_HOOKS;
        } else if (strcmp(name, "__libc_free") == 0 || strcmp(name, "__libc_realloc") == 0) {
            imports |= IMPORTS_GLIBC_FREE;
        }
    }
    map_put(known, (uintptr_t)elf, MAP_NUMBER(imports));
    return imports;
}

static void add_range(struct memory_watch *watch, uintptr_t start, uintptr_t end)
{
    if (watch->range_count < WATCHED_RANGES_MAX) {
        watch->ranges[watch->range_count++] = (struct watched_range){start, end - start};
    }
}

static void fill_in(const struct space *space, struct offered_watch offer)
{
    struct memory_watch *watch = offer.watch;
    uint64_t imports = 0;
    watch->range_count = 0;
    ARRAY_EACH (module, &space->modules) {
        const uint64_t own = module->elf->role == ELF_PROGRAM ? imports_of(module->elf) : 0;
        imports |= own;
        /* An executable that links libbacktick has the hooks in it. */
        const bool has_library = module == space->modules.items && space->heaps != NULL;
        if (has_library && site_library_start - module->start < module->end - module->start) {
            add_range(watch, module->start, site_library_start);
            add_range(watch, site_library_end, module->end);
        } else if ((own & IMPORTS_HOOKS) != 0) {
            add_range(watch, module->start, module->end);
        }
    }
    watch->has_blocks |= offer.offers_blocks && (imports & IMPORTS_GLIBC_FREE) == 0;
}

static void update(struct watched_space *watched)
{
    const struct space *space = seat_current->space;
    for (size_t at = 0; watched->is_instrumented && at < watched->offer_count; at++) {
        const struct offered_watch offer = watched->offers[at];
        fill_in(space, offer);
        watched->knows_whole_heap |=
            space->heaps != NULL && space->heaps->start == NULL && offer.watch->has_blocks &&
            space_module_at(space, (uintptr_t)offer.watch) == space->modules.items;
    }
}

void gate_watch_memory(struct memory_watch *watch, bool offers_blocks)
{
    struct watched_space *watched = watched_space_own();
    if (watched->offer_count < ARRAY_LENGTH(watched->offers)) {
        watched->offers[watched->offer_count++] = (struct offered_watch){watch, offers_blocks};
        update(watched);
    }
}

void watched_space_note_instrumented(void)
{
    struct watched_space *watched = watched_space_own();
    watched->is_instrumented = true;
    frames_watch_start();
    update(watched);
}

bool watched_space_has_code(uintptr_t code)
{
    const struct watched_space *watched = watched_space_peek();
    return watched != NULL && watched->offer_count > 0 &&
           memory_watch_has_code(watched->offers[0].watch, code);
}
