#include "engine/core/address.h"

#include "engine/core/name.h"
#include "engine/core/scratch.h"
#include "engine/core/task.h"
#include "engine/memory/area.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/memory/stack.h"
#include "engine/memory/symbols.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/protocol/place.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* The size and the alignment of the heaps that malloc gives to threads. */
    ARENA_BYTES = 64 << 20
};

static RARELY_WRITTEN bool (*describe_block)(const void *address, struct text *out);

void address_describe_blocks_with(bool (*describe)(const void *address, struct text *out))
{
    describe_block = describe;
}

void address_spell(const void *address, struct text *out)
{
    if (symbols_describe_global(address, out) ||
        (describe_block != NULL && describe_block(address, out))) {
        return;
    }
    const struct space *space = seat_current->space;
    const struct module *module = space_module_at(space, (uintptr_t)address);
    const struct area *area = space_area_at(space, (uintptr_t)address);
    const struct stack *stack = stack_holding(address);
    const bt_task *owner = task_with_stack_at(address);
    if (stack != NULL || owner != NULL) {
        const char *top = stack != NULL ? stack->top : owner->actor.seat->stack_top;
        text_format(out, "stack of %s-0x%tx",
                    owner != NULL ? owner->actor.name->text : "an ended task",
                    top - (const char *)address);
    } else if ((uintptr_t)address >= space->heap_start && (uintptr_t)address < space->heap_end) {
        text_format(out, "heap+0x%" PRIxPTR, (uintptr_t)address - space->heap_start);
    } else if (module != NULL && module->elf->image->path != NULL) {
        text_format(out, "%s+0x%" PRIxPTR, basename(module->elf->image->path),
                    (uintptr_t)address - module->bias);
    } else if (area != NULL && (area->flags & (AREA_RESERVED | AREA_STACK)) == AREA_RESERVED) {
        const uintptr_t offset = (uintptr_t)address - space->start - SPACE_MAPPINGS_OFFSET;
        text_format(out, "heap%" PRIuPTR "+0x%" PRIxPTR, offset / ARENA_BYTES,
                    offset % ARENA_BYTES);
    } else {
        /* Where a mapping lies depends on the sizes of the libraries, but only by whole pages. */
        text_format(out, "memory ending 0x%03zx", (uintptr_t)address % PAGE_BYTES);
    }
}

void address_mention(enum mention_kind kind, uint64_t place, const void *address, struct text *out)
{
    if (place == 0) {
        address_spell(address, out);
        return;
    }
    static RARELY_WRITTEN struct text words;
    text_truncate(&words, 0);
    address_spell(address, &words);
    place_mention(kind, place, words.bytes, out);
}

void address_describe(const void *address, struct text *out)
{
    address_mention(MENTION_NAME, place_latest(address, PLACE_SIZE_OF_LOCK), address, out);
}

const char *address_text_here(const void *address, uint64_t size)
{
    struct text *text = scratch_text();
    address_mention(MENTION_NAME, place_here(address, size), address, text);
    return text->bytes;
}

const char *address_text(const void *address)
{
    struct text *text = scratch_text();
    address_describe(address, text);
    return text->bytes;
}
