/* Lets the worker's own unwinder go on into the running guest's code. The linker sends its search
 * for a function's unwind table here. */
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/system.h"

#include <elf.h>

/* As libgcc has it. */
struct unwind_bases {
    void *text, *data, *function;
};

const void *find_in_worker(void *address,
                           struct unwind_bases *bases) __asm__("__real__Unwind_Find_FDE");
const void *find_anywhere(void *address,
                          struct unwind_bases *bases) __asm__("__wrap__Unwind_Find_FDE");

/* The .eh_frame_hdr that every linker writes. Offsets are from its start. */
struct unwind_index {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t tables;
    uint32_t count;
    struct {
        int32_t function, table;
    } entries[];
};

struct unwind_table {
    uint32_t size, common_part;
    int32_t function;
    uint32_t function_size;
};

static const struct unwind_index *index_of(const struct module *module)
{
    enum {
        UNSIGNED_WORD = 0x03,
        SIGNED_WORD_FROM_START = 0x3b
    };
    const Elf64_Phdr *segment =
        module == NULL ? NULL : elf_file_segment(module->elf, PT_GNU_EH_FRAME);
    const struct unwind_index *index =
        segment == NULL ? NULL : (const void *)(module->bias + segment->p_vaddr);
    return index != NULL && index->count_encoding == UNSIGNED_WORD &&
                   index->entry_encoding == SIGNED_WORD_FROM_START && index->count > 0
               ? index
               : NULL;
}

__attribute__((used, visibility("default"))) const void *find_anywhere(void *address,
                                                                       struct unwind_bases *bases)
{
    if (system_owns((uintptr_t)address)) {
        return find_in_worker(address, bases);
    }
    const struct unwind_index *index =
        index_of(space_module_at(seat_current->space, (uintptr_t)address));
    if (index == NULL) {
        return NULL;
    }
    const ptrdiff_t offset = (const char *)address - (const char *)index;
    uint32_t low = 0;
    for (uint32_t high = index->count; high - low > 1;) {
        const uint32_t middle = (low + high) / 2;
        *(index->entries[middle].function <= offset ? &low : &high) = middle;
    }
    const struct unwind_table *table =
        (const void *)((const char *)index + index->entries[low].table);
    *bases = (struct unwind_bases){.function = (char *)index + index->entries[low].function};
    return (size_t)(offset - index->entries[low].function) < table->function_size ? table : NULL;
}
