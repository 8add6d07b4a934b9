#include "engine/code/arming.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/code/functions.h"
#include "engine/code/placement.h"
#include "engine/code/rewrite.h"
#include "engine/code/stops.h"
#include "engine/kernel/open_file.h"
#include "engine/memory/area.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/sections.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

typedef ARRAY(uintptr_t) address_array;

static RARELY_WRITTEN struct map armed; /* by a hash of the space and the module */
static RARELY_WRITTEN size_t most_armed;

static uint8_t true_byte(const struct module *module, uintptr_t address)
{
    return *sections_bytes_at(module->elf, address - module->bias, 1, PF_X);
}

/* Code that the program has made writable, or has replaced, is its own affair. */
static bool is_untouched(const struct space *space, const struct module *module, uintptr_t page)
{
    const struct area *area = space_area_at(space, page);
    return area != NULL && area->protection == (PROT_READ | PROT_EXEC) &&
           area->image == module->elf->image && (area->flags & AREA_SHARED) == 0;
}

/* The addresses are in order. */
static void write_all(struct space *space, const struct module *module,
                      const address_array *addresses)
{
    for (size_t first = 0, end = 0; first < addresses->count; first = end) {
        const uintptr_t page = page_of(addresses->items[first]);
        while (end < addresses->count && page_of(addresses->items[end]) == page) {
            end++;
        }
        if (!is_untouched(space, module, page)) {
            continue;
        }
        rewrite_begin(space, page, page + PAGE_BYTES);
        for (size_t at = first; at < end; at++) {
            *(uint8_t *)addresses->items[at] = ARMING_BYTE;
        }
        rewrite_end(space, page, page + PAGE_BYTES);
    }
}

static bool touches_sample(const struct function *function, size_t page_count)
{
    uint64_t page = page_of(function->start);
    while (page < function->end && !placement_samples_page(page, page_count)) {
        page += PAGE_BYTES;
    }
    return page < function->end;
}

static void arm_module(struct space *space, const struct module *module)
{
    static PERSISTENT address_array addresses;
    struct elf_file *elf = module->elf;
    const size_t page_count = functions_count_pages(elf);
    addresses.count = 0;
    ARRAY_EACH (function, functions_of(elf)) {
        const bool is_pinned =
            placement_has_pins() && placement_pins_function(stops_key_of(elf, function));
        if (!is_pinned && !touches_sample(function, page_count)) {
            continue;
        }
        const stop_array *stops = stops_of(elf, function);
        for (size_t at = 0; at < stops->count; at++) {
            const uint64_t address = function->start + stops->items[at].offset;
            if (placement_samples_stop(address, stops->items[at].is_hooked, page_count) ||
                (is_pinned && placement_count_pins(stops_key_of(elf, function), at + 1) > 0)) {
                array_push(&addresses, module->bias + address);
            }
        }
    }
    write_all(space, module, &addresses);
    most_armed = MAX(most_armed, addresses.count);
}

size_t arming_count(void)
{
    return most_armed;
}

void arming_arm(struct space *space)
{
    ARRAY_EACH (module, &space->modules) {
        const uint64_t key = hash_at(hash_at(space->serial, module->start), (uintptr_t)module->elf);
        if (map_get(&armed, key).number == 0 && stops_may_be_in(module->elf)) {
            map_put(&armed, key, MAP_NUMBER(1));
            arm_module(space, module);
        }
    }
}

bool arming_find(const struct space *space, uintptr_t address, struct stop *stop)
{
    const struct module *module = armed.count == 0 ? NULL : space_module_at(space, address);
    struct function *function = module == NULL || !stops_may_be_in(module->elf)
                                    ? NULL
                                    : functions_at(module->elf, address - module->bias);

    if (function == NULL || *(const uint8_t *)address == true_byte(module, address)) {
        return false;
    }
    const stop_array *stops = stops_of(module->elf, function);
    const uint64_t offset = address - module->bias - function->start;
    size_t low = 0;
    for (size_t high = stops->count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(stops->items[middle].offset <= offset ? &low : &high) = middle;
    }
    *stop = (struct stop){*module, function, low + 1, address};
    return stops->count > 0 && stops->items[low].offset == offset;
}

bool arming_is_sampled(const struct stop *stop)
{
    const stop_array *stops = stops_of(stop->module.elf, stop->function);
    return placement_samples_stop(stop->address - stop->module.bias,
                                  stops->items[stop->ordinal - 1].is_hooked,
                                  functions_count_pages(stop->module.elf));
}

bool arming_decode(const struct stop *stop, uint8_t bytes[INSTRUCTION_BYTES_MAX],
                   struct instruction *instruction)
{
    const size_t size =
        MIN(INSTRUCTION_BYTES_MAX, stop->module.bias + stop->function->end - stop->address);
    memcpy(bytes, (const void *)stop->address, size);
    bytes[0] = true_byte(&stop->module, stop->address);
    return instruction_decode(bytes, size, stop->address, instruction);
}

void arming_disarm(struct space *space, const struct stop *stop)
{
    const uint8_t byte = true_byte(&stop->module, stop->address);
    rewrite_bytes(space, stop->address, &byte, sizeof byte);
}
