#include "engine/core/act_places.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/core/job.h"
#include "engine/core/task.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/memory/symbols.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"
#include "engine/protocol/act.h"

#include <inttypes.h>

enum {
    /* The first few may be functions from a system's header. */
    PROGRAM_FRAMES_MAX = 24
};

#define NO_FUNCTION "unnamed code"

struct function {
    const char *name; /* NULL if it has none */
    bool is_users;
};

struct function_range {
    uint64_t start, end;
    struct function function;
};

static PERSISTENT ARRAY(struct function_range) ranges; /* in order, and apart */
static bool (*find_block)(uintptr_t address, uintptr_t *start, uintptr_t *maker);

static const char *(*find_caller)(const char *(*users_function_at)(uintptr_t address));

void act_find_callers_with(const char *(*find)(const char *(*users_function_at)(uintptr_t address)))
{
    find_caller = find;
}

/* An act in a snapshot may outlast the job that named its function. */
static const char *lasting_name(const struct record *record)
{
    static PERSISTENT struct map names;
    const uint64_t key = hash_bytes(record->text, record->text_size, 0);
    char *name = map_get(&names, key).pointer;
    if (name == NULL) {
        name = arena_allocate_persistent(record->text_size + 1);
        map_put(&names, key, MAP_POINTER(memcpy(name, record->text, record->text_size)));
    }
    return name;
}

void act_places_load(void)
{
    ranges.count = 0;
    struct record record;
    for (size_t at = 0; job_read(&at, RECORD_FUNCTION, &record);) {
        array_push(&ranges,
                   (struct function_range){record.function.start,
                                           record.function.end,
                                           {lasting_name(&record), record.function.is_users != 0}});
    }
}

void act_find_blocks_with(bool (*find)(uintptr_t address, uintptr_t *start, uintptr_t *maker))
{
    find_block = find;
}

static const struct function_range *range_at(uint64_t offset)
{
    size_t low = 0;
    size_t high = ranges.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (ranges.items[middle].end <= offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low < ranges.count && ranges.items[low].start <= offset ? &ranges.items[low] : NULL;
}

/* As C++ mangles the names in std. */
static bool is_standard(const char *symbol)
{
    return strncmp(symbol, "_ZSt", strlen("_ZSt")) == 0 ||
           strncmp(symbol, "_ZNSt", strlen("_ZNSt")) == 0;
}

static struct function function_at(uintptr_t address)
{
    const struct module *module = space_module_at(seat_current->space, address);
    if (module == NULL || module->elf->role != ELF_PROGRAM || site_is_ours(address)) {
        return (struct function){0};
    }
    const struct function_range *range = module->elf == seat_home->space->modules.items[0].elf
                                             ? range_at(address - module->bias)
                                             : NULL;
    if (range != NULL) {
        return range->function;
    }
    if (!symbols_is_global((const void *)address)) {
        return (struct function){0};
    }
    const char *symbol = symbols_function((const void *)address);
    return (struct function){symbol, !is_standard(symbol)};
}

static const char *name_of(struct function function)
{
    return function.name == NULL ? NO_FUNCTION : function.name;
}

static struct function function_of_site(void)
{
    return site_is_address(run.site) ? function_at(site_address(run.site)) : (struct function){0};
}

bool act_function_is_fixed(void)
{
    return function_of_site().is_users;
}

static const char *users_function_at(uintptr_t address)
{
    const struct function function = function_at(address);
    return function.is_users ? function.name : NULL;
}

static const char *unwind_to_caller(void)
{
    struct backtrace backtrace;
    run_unwind(&backtrace, PROGRAM_FRAMES_MAX);
    const char *caller = NULL;
    for (size_t at = 0; at < backtrace.count && caller == NULL; at++) {
        caller = users_function_at(backtrace.frames[at]);
    }
    return caller;
}

const char *act_function(void)
{
    const struct function own = function_of_site();
    if (own.is_users) {
        return own.name;
    }
    const char *caller = find_caller != NULL ? find_caller(users_function_at) : unwind_to_caller();
    return caller != NULL ? caller : NO_FUNCTION;
}

/* A variable's place in its frame is the compiler's choice, and a block's address the heap's. */
struct act_holder act_describe_holder(const void *address, struct text *out)
{
    const uintptr_t place = (uintptr_t)address;
    const struct module *module = space_module_at(seat_current->space, place);
    const Elf64_Sym *symbol =
        module == NULL ? NULL : elf_file_symbol_at(module->elf, place - module->bias);
    if (symbol != NULL) {
        const uintptr_t start = module->bias + symbol->st_value;
        symbols_describe_global((const void *)start, out);
        return (struct act_holder){start, start + symbol->st_size, .has_offsets = true};
    }
    struct act_holder block = {.has_offsets = true};
    if (find_block != NULL && find_block(place, &block.start, &block.maker)) {
        text_append(out, "a block from ");
        text_append(out, name_of(function_at(block.maker)));
        return block;
    }
    const bt_task *owner = task_with_stack_at(address);
    text_append(out, owner == NULL ? "memory" : ACT_STACK);
    text_append(out, owner == NULL ? "" : owner->actor.name->text);
    const uintptr_t page = place - place % PAGE_BYTES;
    /* What has no symbol may lie on one page with what has. */
    return module != NULL ? (struct act_holder){0}
                          : (struct act_holder){page, .end = page + PAGE_BYTES};
}

bool act_is_in_like_holder(const void *address, struct act_holder *holder)
{
    uintptr_t maker = 0;
    return holder->maker == 0
               ? (uintptr_t)address >= holder->start && (uintptr_t)address < holder->end
               : find_block((uintptr_t)address, &holder->start, &maker) && maker == holder->maker;
}

void act_describe_object(const void *address, struct text *out)
{
    static struct text name;
    text_truncate(&name, 0);
    const struct act_holder holder = act_describe_holder(address, &name);
    const intptr_t offset = holder.has_offsets ? (intptr_t)((uintptr_t)address - holder.start) : 0;
    if (offset == 0) {
        text_append(out, name.bytes);
    } else if (holder.maker != 0) {
        text_format(out, "byte %" PRIdPTR " of %s", offset, name.bytes);
    } else {
        text_format(out, "%s+%" PRIdPTR, name.bytes, offset);
    }
}
