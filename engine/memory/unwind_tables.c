/* Lets the worker's own unwinder go on into the running guest's code. The linker sends its search
 * for a function's unwind table here. */
#include "engine/memory/space.h"
#include "engine/memory/unwind_index.h"
#include "engine/platform/frame.h"
#include "engine/platform/system.h"

/* As libgcc has it. */
struct unwind_bases {
    void *text, *data, *function;
};

const void *find_in_worker(void *address,
                           struct unwind_bases *bases) __asm__("__real__Unwind_Find_FDE");
const void *find_anywhere(void *address,
                          struct unwind_bases *bases) __asm__("__wrap__Unwind_Find_FDE");

/* The tables hold offsets from themselves, so the unwinder needs the copy that is mapped. */
static const struct unwind_index *mapped_index_of(const struct module *module)
{
    if (module == NULL || unwind_index_of(module->elf) == NULL) {
        return NULL;
    }
    return (const void *)(module->bias + elf_file_segment(module->elf, PT_GNU_EH_FRAME)->p_vaddr);
}

__attribute__((used, visibility("default"))) const void *find_anywhere(void *address,
                                                                       struct unwind_bases *bases)
{
    if (system_owns((uintptr_t)address)) {
        return find_in_worker(address, bases);
    }
    const struct unwind_index *index =
        mapped_index_of(space_module_at(seat_current->space, (uintptr_t)address));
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
