#include "engine/memory/symbols.h"

#include "engine/base/invariant.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"

#include <elf.h>
#include <string.h>

static const Elf64_Sym *symbol_at(const void *address, const struct module **module)
{
    static PERSISTENT const struct elf_file *latest_file;
    static PERSISTENT const Elf64_Sym *latest;
    *module = space_module_at(seat_current->space, (uintptr_t)address);
    if (*module == NULL) {
        return NULL;
    }
    struct elf_file *elf = (*module)->elf;
    INVARIANT(elf != NULL);
    const uint64_t own = (uintptr_t)address - (*module)->bias;
    /* A loop over an array asks for one symbol at many addresses. */
    if (elf != latest_file || elf->image->path == NULL || latest == NULL ||
        own - latest->st_value >= latest->st_size) {
        latest_file = elf;
        latest = elf_file_symbol_at(elf, own);
    }
    return latest;
}

/* Compilers add ".0" to a static local, and the like to a function that they have cloned. clang
 * puts "function." in front of a static local. */
static void append_name(const struct module *module, const Elf64_Sym *symbol, struct text *out)
{
    const char *name = elf_symbol_name(&module->elf->symbols, symbol);
    const char *dot = strchr(name, '.');
    if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && dot != NULL && dot[1] > '9' &&
        strncmp(dot, ".lto_", strlen(".lto_")) != 0) {
        name = dot + 1;
    }
    text_append_bytes(out, name, strcspn(name, ".@"));
}

const char *symbols_function(const void *address)
{
    const struct module *module = NULL;
    const Elf64_Sym *symbol = symbol_at(address, &module);
    if (symbol == NULL) {
        return "thread";
    }
    struct map *names = &module->elf->names;
    char *name = map_get(names, symbol->st_value).pointer;
    if (name == NULL) {
        SCOPED(text_free) struct text text = {0};
        append_name(module, symbol, &text);
        name = memcpy(memory_resize_for(names, NULL, 0, text.size + 1), text.bytes, text.size + 1);
        map_put(names, symbol->st_value, MAP_POINTER(name));
    }
    return name;
}

bool symbols_is_global(const void *address)
{
    const struct module *module = NULL;
    return symbol_at(address, &module) != NULL;
}

bool symbols_describe_global(const void *address, struct text *out)
{
    const struct module *module = NULL;
    const Elf64_Sym *symbol = symbol_at(address, &module);
    if (symbol == NULL) {
        return false;
    }
    append_name(module, symbol, out);
    const size_t offset = (uintptr_t)address - module->bias - symbol->st_value;
    if (offset != 0) {
        text_format(out, "+%zu", offset);
    }
    return true;
}
