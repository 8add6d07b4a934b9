#include "engine/accesses/shared_sites.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/core/job.h"
#include "engine/core/site.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/channel.h"

#include <stdlib.h>
#include <string.h>

static PERSISTENT struct {
    struct map keys;
    bool has_all;
    uint64_t text_hash;
} sites;

static struct map nominated;

void shared_sites_load(void)
{
    struct record record = {.text = ""};
    size_t position = 0;
    const char *text = job_read(&position, RECORD_SHARED_SITES, &record) ? record.text : "";
    const uint64_t hash = hash_string(text, 0);
    if (hash == sites.text_hash) {
        return;
    }
    sites.text_hash = hash;
    sites.has_all = strcmp(text, SHARED_SITES_ALL) == 0;
    map_free(&sites.keys);
    char *rest = NULL;
    for (uint64_t key = 0; (key = strtoull(text, &rest, 16)) != 0; text = rest) {
        map_put(&sites.keys, key, MAP_NUMBER(1));
    }
}

/* The program under test may be replayed under another name. */
static uint64_t key_of_module(const struct module *module)
{
    static PERSISTENT struct {
        const struct elf_file *elf;
        uint64_t key;
    } last;
    const char *path = module->elf->image->path;
    if (module->elf == seat_home->space->modules.items[0].elf || path == NULL) {
        return 0;
    }
    if (module->elf != last.elf) {
        last.elf = module->elf;
        last.key = hash_string(basename(path), 0) << 32;
    }
    return last.key;
}

uint64_t shared_sites_key(bt_site site)
{
    const uintptr_t address = site_address(site);
    const struct module *module = space_module_at(seat_current->space, address);
    return module == NULL ? address : key_of_module(module) + (address - module->bias);
}

bool shared_sites_are_all(void)
{
    return sites.has_all;
}

bool shared_sites_has(uint64_t key)
{
    return sites.has_all || (sites.keys.count > 0 && map_get(&sites.keys, key).number != 0);
}

void shared_sites_nominate(struct nomination nomination)
{
    if ((job.flags & JOB_GROWS) == 0) {
        return;
    }
    const size_t known = nominated.count;
    for (size_t at = 0; at < ARRAY_LENGTH(nomination.sites); at++) {
        if (nomination.sites[at] != 0) {
            map_put(&nominated, nomination.sites[at], MAP_NUMBER(1));
        }
    }
    if (nominated.count > known) {
        job_write(&(struct record){RECORD_NOMINATION, .nomination = nomination});
    }
}

bool shared_sites_grew(void)
{
    return nominated.count > 0;
}
