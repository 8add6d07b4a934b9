#include "engine/inspect/modules.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/list.h"
#include "engine/core/run.h"
#include "engine/inspect/facts.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/pages.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/platform/region.h"
#include "engine/protocol/inspection.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

enum {
    MODULES_MAX = INSPECTION_DATA_BYTES / sizeof(struct module_facts)
};

static PERSISTENT struct {
    struct module_facts *items; /* the first is the executable, whatever happens to it */
    size_t count;
    uint64_t loaded;
} modules;

static uint64_t identity_of(const struct module *module)
{
    const char *path = module->elf->image->path;
    return path == NULL ? 0 : hash_string(path, module->start) | 1;
}

static void add(const struct module *module, uint64_t thread_storage, bool is_executable)
{
    const uint64_t identity = identity_of(module);
    size_t kept = 0;
    for (size_t at = 0; at < modules.count; at++) {
        const struct module_facts *other = &modules.items[at];
        if (other->identity == identity) {
            return;
        }
    }
    for (size_t at = 0; at < modules.count; at++) {
        const struct module_facts *other = &modules.items[at];
        if (at == 0 || other->end <= module->start || other->start >= module->end) {
            modules.items[kept++] = *other;
        }
    }
    modules.count = kept;
    if (modules.count == MODULES_MAX) {
        return;
    }
    const struct elf_file *elf = module->elf;
    const Elf64_Phdr *dynamic = elf_file_segment(elf, PT_DYNAMIC);
    struct module_facts *facts = &modules.items[modules.count++];
    *facts =
        (struct module_facts){.identity = identity,
                              .bias = module->bias,
                              .start = module->start,
                              .end = module->end,
                              .entry = module->bias + elf->header->e_entry,
                              .segments = module->start + elf->header->e_phoff,
                              .segment_count = elf->header->e_phnum,
                              .dynamic = dynamic == NULL ? 0 : module->bias + dynamic->p_vaddr,
                              .thread_storage = thread_storage,
                              .is_loader = elf->role == ELF_LOADER,
                              .is_rival = is_executable && run.has_servers && modules.count > 1 &&
                                          elf->symbols.first != elf->dynamic_symbols.first};
    memcpy(facts->path, elf->image->path, MIN(strlen(elf->image->path), sizeof facts->path - 1));
}

static void add_all(const struct space *space)
{
    uint64_t storages = 0;
    ARRAY_EACH (module, &space->modules) {
        const bool has_storage = elf_file_segment(module->elf, PT_TLS) != NULL;
        storages += has_storage;
        if (module->elf->image->path != NULL) {
            add(module, has_storage ? storages : 0, module == space->modules.items);
        }
    }
}

void modules_note(void)
{
    if (modules.loaded == space_modules_loaded) {
        return;
    }
    modules.loaded = space_modules_loaded;
    if (modules.items == NULL) {
        modules.items = region_map_anywhere(MODULES_MAX * sizeof *modules.items);
        add_all(seat_home->space);
    }
    for (struct list_link *link = spaces.first; link != NULL; link = link->next) {
        add_all(CONTAINER_OF(link, struct space, link));
    }
}

void modules_list(struct inspection *inspection)
{
    modules_note();
    const struct space *space = run.has_servers ? facts_find_space(inspection->space) : NULL;
    if (space != NULL) {
        /* Executables at fixed addresses have pushed each other out. */
        add_all(space);
    }
    struct module_facts *listed = (struct module_facts *)(void *)inspection->data;
    inspection->data_size = modules.count * sizeof *modules.items;
    memcpy(listed, modules.items, inspection->data_size);
    /* gdb takes a global's address from the first module that has its name. */
    for (size_t at = 1; space != NULL && space->modules.count > 0 && at < modules.count; at++) {
        if (listed[at].identity == identity_of(space->modules.items)) {
            memmove(listed + 2, listed + 1, (at - 1) * sizeof *listed);
            listed[1] = modules.items[at];
            listed[1].is_rival = false;
        }
    }
}

bool modules_match(uintptr_t address, uint64_t identity)
{
    for (struct list_link *link = spaces.first; link != NULL && identity != 0; link = link->next) {
        const struct space *space = CONTAINER_OF(link, struct space, link);
        const struct view *view = space_view(space, address);
        const struct module *module =
            view->slot->resident == view ? space_module_at(space, address) : NULL;
        if (module != NULL) {
            return identity_of(module) == identity;
        }
    }
    return identity == 0;
}
