#include "engine/core/site.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/function_name.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/core/trace_emit.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"

#include <inttypes.h>
#include <string.h>

/* With SITE_ADDRESS_TAG, marks a pointer to a `struct frames`. */
#define FRAMES_TAG ((uintptr_t)1 << 61)
#define ALL_TAGS (SITE_ADDRESS_TAG | SITE_CALLERS_TAG | FRAMES_TAG)

enum {
    /* The first few may be functions from a system's header. */
    PROGRAM_FRAMES_MAX = 12,
    /* To unwind takes microseconds, so past this many in a run a library's site has no callers. */
    LIBRARY_SITES_MAX = 40000,
};

struct frames {
    uintptr_t address;
    struct text text;
};

uintptr_t site_library_start, site_library_end;
static struct map known_frames; /* by the hash of their modules and addresses */

static const struct frames *frames_of(bt_site site)
{
    return ((uintptr_t)site & FRAMES_TAG) != 0 ? (void *)((uintptr_t)site & ~ALL_TAGS) : NULL;
}

uintptr_t site_address(bt_site site)
{
    return frames_of(site) != NULL ? frames_of(site)->address : (uintptr_t)site & ~ALL_TAGS;
}

const char *site_spelling(bt_site lasting)
{
    return site_is_address(lasting) ? frames_of(lasting)->text.bytes : lasting;
}

const char *site_text(bt_site site)
{
    if (site == SITE_NONE || site_is_address(site)) {
        return "an unknown line";
    }
    const char *slash = strrchr(site, '/');
    return slash == NULL ? site : slash + 1;
}

bt_site site_of_line(const char *file, unsigned line)
{
    struct text site = {0};
    text_format(&site, "%s:%u", file, line);
    return site.bytes;
}

bool site_is_ours(uintptr_t address)
{
    if (system_owns(address) || (address >= site_library_start && address < site_library_end)) {
        return true;
    }
    const struct module *module = space_module_at(seat_current->space, address);
    return module != NULL && (module->elf->role == ELF_SHIM || module->elf->role == ELF_SANITIZER);
}

bool site_is_in_program(uintptr_t address)
{
    const struct module *module = space_module_at(seat_current->space, address);
    return module != NULL && module == seat_current->space->modules.items && !site_is_ours(address);
}

void site_append_frame(const struct space *space, uintptr_t address, struct text *out)
{
    const struct module *module = space_module_at(space, address);
    const bool is_real = module != NULL && module->elf->image->path != NULL;
    text_format(out, "%c%" PRIx64 ":%" PRIxPTR, out->size == 0 ? '@' : ' ',
                is_real ? job_write_module(module->elf->image) : 0,
                is_real ? address - module->bias : 0);
}

static bt_site site_of_frames(const struct space *space, const struct backtrace *backtrace)
{
    uint64_t key = 0;
    for (size_t at = 0; at < backtrace->count; at++) {
        const struct module *module = space_module_at(space, backtrace->frames[at]);
        key =
            hash_at(key + (uintptr_t)(module == NULL ? NULL : module->elf), backtrace->frames[at]);
    }
    struct frames *frames = map_get(&known_frames, key).pointer;
    if (frames == NULL) {
        frames = MEMORY_NEW(struct frames, .address = backtrace->frames[0]);
        for (size_t left = backtrace->count; left > 0; left--) {
            const uintptr_t address = backtrace->frames[left - 1];
            frames->address =
                space_module_at(space, address) == space->modules.items ? address : frames->address;
            site_append_frame(space, backtrace->frames[backtrace->count - left], &frames->text);
        }
        map_put(&known_frames, key, MAP_POINTER(frames));
    }
    return (bt_site)((uintptr_t)frames | SITE_ADDRESS_TAG | FRAMES_TAG);
}

bt_site site_in_space(const struct space *space, bt_site site)
{
    if (!site_is_address(site) || frames_of(site) != NULL) {
        return site;
    }
    struct backtrace backtrace;
    backtrace.count = 1;
    backtrace.frames[0] = site_address(site);
    return site_of_frames(space, &backtrace);
}

static bt_site site_with_callers(bt_site site)
{
    struct backtrace backtrace;
    run_unwind(&backtrace, PROGRAM_FRAMES_MAX);
    return backtrace.count > 0 ? site_of_frames(seat_current->space, &backtrace)
                               : site_in_space(seat_current->space, site);
}

bt_site site_lasting(bt_site site)
{
    struct actor *actor = scheduler_current();
    if (((uintptr_t)site & SITE_CALLERS_TAG) == 0 || site != run.site || !emit_is_on()) {
        return site_in_space(seat_current->space, site);
    }
    if (actor->callers == SITE_NONE) {
        actor->callers = site_with_callers(site);
    }
    return actor->callers;
}

bt_site site_reaching_user(bt_site site)
{
    static RARELY_WRITTEN size_t count;
    if (((uintptr_t)site & (SITE_CALLERS_TAG | FRAMES_TAG)) != 0 || count == LIBRARY_SITES_MAX ||
        !function_is_library(site)) {
        return site_lasting(site);
    }
    count++;
    return site_with_callers(site);
}
