#include "engine/core/clues.h"

#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/site.h"
#include "engine/memory/area.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unwind.h>

/* No word's type is known here, so each that points the right way is a clue. The supervisor throws
 * out those that are not in a pointer variable. */

enum {
    FRAMES_MAX = 12,         /* most may be in C++'s headers */
    FRAME_EDGE_BYTES = 1024, /* a larger frame has an array in its middle */
    HOLDER_BYTES_MAX = 256,  /* of an object that may hold a pointer to the block */
    OBJECT_BYTES_MAX = 4096, /* of one that is in no known block */
    GLOBAL_BYTES_MAX = 32 << 10,
    DWARF_RBP = 6,
};

static const int saved_registers[] = {3, DWARF_RBP, 12, 13, 14, 15};

struct search {
    uintptr_t address;
    struct block_extent block;
    struct clues *clues;
    size_t frame_count;
    struct place_clue frame; /* the latest, whose end only the next one tells; `code` is loaded */
    uintptr_t registers[ARRAY_LENGTH(saved_registers)];
};

static RARELY_WRITTEN struct block_extent (*find_block)(uintptr_t address);

void clues_find_blocks_with(struct block_extent (*find)(uintptr_t address))
{
    find_block = find;
}

struct block_extent clues_block_at(uintptr_t address)
{
    return find_block == NULL ? (struct block_extent){0} : find_block(address);
}

static void add(struct clues *clues, struct place_clue clue)
{
    if (clues->count < CLUES_MAX) {
        clues->items[clues->count++] = clue;
    }
}

/* How many bytes of variables there are from the address on. */
static size_t measure(uintptr_t address)
{
    const struct stack *stack = stack_holding((const void *)address);
    if (stack != NULL) {
        return address >= (uintptr_t)stack->reached && address < (uintptr_t)stack->top
                   ? (uintptr_t)stack->top - address
                   : 0;
    }
    const struct area *area = space_area_at(seat_current->space, address);
    return area != NULL && (area->protection & PROT_WRITE) != 0 ? area->end - address : 0;
}

static void try_pointer(struct search *search, const struct place_clue *way, uintptr_t pointer)
{
    const uintptr_t start = search->block.start;
    const uintptr_t offset = search->address - pointer;
    if (start != 0 ? pointer >= start && pointer <= search->address : offset < OBJECT_BYTES_MAX) {
        struct place_clue clue = *way;
        clue.offsets[clue.depth++] = offset;
        clue.may_index = pointer == start;
        add(search->clues, clue);
    }
}

static void try_holder(struct search *search, const struct place_clue *way, uintptr_t holder)
{
    /* A lambda holds the address of each local that it captures by reference. */
    const uintptr_t target = search->block.start != 0 ? search->block.start : search->address;
    const size_t size = holder % sizeof holder == 0 ? MIN(measure(holder), HOLDER_BYTES_MAX) : 0;
    for (size_t offset = 0; offset + sizeof holder <= size; offset += sizeof holder) {
        if (*(const uintptr_t *)(holder + offset) == target) {
            struct place_clue clue = *way;
            clue.offsets[clue.depth++] = offset;
            try_pointer(search, &clue, target);
        }
    }
}

static void try_words(struct search *search,
                      void (*try_word)(struct search *, const struct place_clue *, uintptr_t))
{
    struct place_clue way = search->frame;
    way.root = CLUE_FRAME;
    for (way.slot = way.stack_pointer; way.slot < way.frame_end; way.slot += sizeof(uintptr_t)) {
        if (way.slot == way.stack_pointer + FRAME_EDGE_BYTES) {
            way.slot = MAX(way.slot, way.frame_end - FRAME_EDGE_BYTES);
        }
        try_word(search, &way, *(const uintptr_t *)way.slot);
    }
    way.root = CLUE_REGISTER;
    for (size_t at = 0; at < ARRAY_LENGTH(saved_registers); at++) {
        way.slot = (uint64_t)saved_registers[at];
        try_word(search, &way, search->registers[at]);
    }
}

static void search_frame(struct search *search)
{
    struct place_clue own = search->frame;
    if (own.frame_end - own.stack_pointer > measure(own.stack_pointer)) {
        return;
    }
    if (search->address >= own.stack_pointer && search->address < own.frame_end) {
        own.root = CLUE_FRAME;
        own.slot = search->address;
        add(search->clues, own);
        return;
    }
    try_words(search, try_pointer);
    try_words(search, try_holder);
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument)
{
    struct search *search = argument;
    const uintptr_t stack_pointer = _Unwind_GetCFA(context);
    if (search->frame.code != 0) {
        search->frame.frame_end = stack_pointer;
        search_frame(search);
        search->frame_count++;
    }
    int is_exact = 0;
    const uintptr_t code = _Unwind_GetIPInfo(context, &is_exact) - (is_exact == 0);
    const struct module *module = space_module_at(seat_current->space, code);
    search->frame = (struct place_clue){0};
    if (module != NULL && module->elf->role != ELF_LIBC && module->elf->role != ELF_LOADER &&
        module->elf->image->path != NULL && !site_is_ours(code)) {
        search->frame = (struct place_clue){.code = code,
                                            .frame_pointer = _Unwind_GetGR(context, DWARF_RBP),
                                            .stack_pointer = stack_pointer};
        for (size_t at = 0; at < ARRAY_LENGTH(saved_registers); at++) {
            search->registers[at] = _Unwind_GetGR(context, saved_registers[at]);
        }
    }
    return search->frame_count < FRAMES_MAX ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* An executable's variables are at its end. */
static void search_globals(struct search *search)
{
    const struct module *program = seat_current->space->modules.items;
    const uintptr_t end = program->end & -sizeof end;
    uintptr_t slot = MAX(program->start, end - GLOBAL_BYTES_MAX);
    while (slot < end) {
        const size_t size = MIN(measure(slot), end - slot);
        for (const uintptr_t stop = slot + size; slot < stop; slot += sizeof slot) {
            const uintptr_t pointer = *(const uintptr_t *)slot;
            if (pointer == search->block.start) {
                try_pointer(search, &(struct place_clue){CLUE_GLOBAL, .slot = slot}, pointer);
            }
        }
        slot = size == 0 ? round_up(slot + 1, PAGE_BYTES) : slot;
    }
}

static void search_all(void *argument)
{
    struct search *search = argument;
    _Unwind_Backtrace(visit, search);
    if (search->block.start != 0) {
        search_globals(search);
    }
}

/* Turns loaded addresses into those of files. */
static void relate_to_modules(struct clues *clues)
{
    for (struct place_clue *clue = clues->items; clue < clues->items + clues->count; clue++) {
        uint64_t *address = clue->root == CLUE_GLOBAL ? &clue->slot : &clue->code;
        const struct module *module = space_module_at(seat_current->space, *address);
        if (module != NULL && module->elf->image->path != NULL) {
            clue->module = job_write_module(module->elf->image);
            *address -= module->bias;
        }
    }
}

void clues_find_global(uintptr_t address, struct clues *clues)
{
    clues->count = 0;
    add(clues, (struct place_clue){CLUE_GLOBAL, .slot = address});
    relate_to_modules(clues);
}

void clues_find(uintptr_t address, struct block_extent block, struct clues *clues)
{
    clues->count = 0;
    run_observer_call(search_all, &(struct search){address, block, .clues = clues});
    relate_to_modules(clues);
}
