#include "engine/accesses/shared_sites.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/code/functions.h"
#include "engine/code/instruction.h"
#include "engine/core/job.h"
#include "engine/core/site.h"
#include "engine/memory/coverage.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/gate.h"

#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static PERSISTENT struct {
    struct map keys;
    bool has_all;
    uint64_t text_hash;
} sites;

static struct map nominated, named;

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

static PERSISTENT struct map keys; /* by place_of */

/* Given a place, it gives the address back. */
static uint64_t place_of(const struct module *module, uint64_t address)
{
    return hash_mix((uintptr_t)module->elf) ^ address;
}

/* Gives each call in a function its key: the function, the callee, and its count among calls of
 * that. Those that report one of gcov's counters are not counted. */
static void name_calls(const struct module *module, const struct function *function)
{
    static PERSISTENT instruction_array instructions;
    static PERSISTENT struct map counts;
    functions_decode(module->elf, function, &instructions);
    bool is_counter = false;
    ARRAY_EACH (instruction, &instructions) {
        if (instruction->flow == FLOW_CALL) {
            const char *callee = functions_callee(module->elf, instruction).name;
            const uint64_t kin =
                hash_string(callee == NULL ? "" : callee, hash_string(function->name, is_counter));
            const uint64_t count = map_get(&counts, kin).number + 1;
            map_put(&counts, kin, MAP_NUMBER(count));
            map_put(&keys, place_of(module, instruction->address + instruction->size - 1),
                    MAP_NUMBER(hash_at(kin, count) | 1));
            is_counter = false;
        } else if (instruction->memory.base == REG_RIP &&
                   !instruction_accesses_memory(instruction)) {
            is_counter = coverage_is_counter(
                (const void *)(module->bias + (uintptr_t)instruction->memory.displacement));
        }
    }
    map_free(&counts);
}

__attribute__((noinline)) static uint64_t find_key(const struct module *module, uint64_t address)
{
    const struct function *function = functions_at(module->elf, address);
    if (function != NULL && function->name != NULL) {
        name_calls(module, function);
    }
    if (map_get(&keys, place_of(module, address)).number == 0) {
        /* The program under test may be replayed under another name. */
        const bool is_program = module->elf == seat_home->space->modules.items[0].elf;
        const char *name = is_program ? "" : basename(module->elf->image->path);
        map_put(&keys, place_of(module, address), MAP_NUMBER(hash_string(name, address) | 1));
    }
    return map_get(&keys, place_of(module, address)).number;
}

uint64_t shared_sites_key(bt_site site)
{
    const uintptr_t address = site_address(site);
    const struct module *module = space_module_at(seat_current->space, address);
    /* Only what is known of a real file lasts from run to run. */
    if (module == NULL || module->elf->image->path == NULL) {
        return address;
    }
    const uint64_t key = map_get(&keys, place_of(module, address - module->bias)).number;
    return key != 0 ? key : find_key(module, address - module->bias);
}

bt_site shared_sites_find(uint64_t key)
{
    MAP_EACH (entry, &keys) {
        for (size_t at = 0; entry->value.number == key && at < seat_current->space->modules.count;
             at++) {
            const struct module *module = &seat_current->space->modules.items[at];
            const uint64_t address = place_of(module, entry->key);
            if (address < module->elf->end) {
                return (bt_site)((module->bias + address) | SITE_ADDRESS_TAG);
            }
        }
    }
    return SITE_NONE;
}

bool shared_sites_are_all(void)
{
    return sites.has_all;
}

bool shared_sites_has(uint64_t key)
{
    return sites.has_all || (sites.keys.count > 0 && map_get(&sites.keys, key).number != 0);
}

void shared_sites_note_named(uint64_t key)
{
    map_put(&named, key, MAP_NUMBER(1));
}

bool shared_sites_was_named(uint64_t key)
{
    return map_get(&named, key).number != 0;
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
