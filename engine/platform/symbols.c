#include "engine/platform/symbols.h"

#include "engine/base/map.h"
#include "engine/platform/arena.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern const ElfW(Ehdr) program_header __asm__("__ehdr_start");
extern const char program_end[] __asm__("_end");

static PERSISTENT struct {
    const ElfW(Sym) * first, *end;
    const char *strings;
    bool is_loaded;
    struct map found;     /* by address */
    struct map functions; /* their names, by address */
} table;

/* The file stays mapped. Without it, or stripped, the program has no names. */
static void load(void)
{
    const long file = SYSTEM_CALL(SYS_openat, AT_FDCWD, (long)"/proc/self/exe", O_RDONLY);
    const long size = SYSTEM_CALL(SYS_lseek, file, 0, SEEK_END);
    const long mapped = SYSTEM_CALL(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file);
    SYSTEM_CALL(SYS_close, file);
    table.is_loaded = true;
    for (size_t at = 0; mapped > 0 && at < program_header.e_shnum; at++) {
        const ElfW(Shdr) *sections = (const ElfW(Shdr) *)(mapped + (long)program_header.e_shoff);
        if (sections[at].sh_type == SHT_SYMTAB) {
            table.first = (const ElfW(Sym) *)(mapped + (long)sections[at].sh_offset);
            table.end = table.first + sections[at].sh_size / sizeof *table.first;
            table.strings = (const char *)mapped + sections[sections[at].sh_link].sh_offset;
        }
    }
}

uintptr_t symbols_load_bias(void)
{
    return program_header.e_type == ET_DYN ? (uintptr_t)&program_header : 0;
}

static uintptr_t start_of(const ElfW(Sym) * symbol)
{
    return symbol->st_value + symbols_load_bias();
}

static const ElfW(Sym) * symbol_at(const void *address)
{
    static const ElfW(Sym) * latest;
    if ((const char *)address < (const char *)&program_header ||
        (const char *)address >= program_end) {
        return NULL;
    }
    if (latest != NULL && (uintptr_t)address - start_of(latest) < latest->st_size) {
        return latest;
    }
    if (!table.is_loaded) {
        load();
    }
    latest = map_get(&table.found, (uintptr_t)address).pointer;
    for (const ElfW(Sym) *symbol = table.first; latest == NULL && symbol < table.end; symbol++) {
        if ((uintptr_t)address - start_of(symbol) < symbol->st_size &&
            ELF64_ST_TYPE(symbol->st_info) != STT_TLS) {
            latest = symbol;
            map_put(&table.found, (uintptr_t)address, MAP_POINTER((void *)symbol));
        }
    }
    return latest;
}

/* Compilers add ".0" to a static local, and the like to a function that they have cloned. clang
 * puts "function." in front of a static local. */
static void append_name(const ElfW(Sym) * symbol, struct text *out)
{
    const char *name = table.strings + symbol->st_name;
    const char *dot = strchr(name, '.');
    if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && dot != NULL && dot[1] > '9' &&
        strncmp(dot, ".lto_", strlen(".lto_")) != 0) {
        name = dot + 1;
    }
    text_append_bytes(out, name, strcspn(name, ".@"));
}

const char *symbols_function(const void *address)
{
    const char *name = map_get(&table.functions, (uintptr_t)address).pointer;
    if (name == NULL) {
        const ElfW(Sym) *symbol = symbol_at(address);
        struct text *text = arena_allocate_persistent(sizeof *text);
        if (symbol != NULL) {
            append_name(symbol, text);
        }
        name = symbol == NULL ? "thread" : text->bytes;
        map_put(&table.functions, (uintptr_t)address, MAP_POINTER((void *)name));
    }
    return name;
}

void symbols_visit_variables(void (*visit)(const char *name, char *start, size_t size))
{
    if (!table.is_loaded) {
        load();
    }
    for (const ElfW(Sym) *symbol = table.first; symbol < table.end; symbol++) {
        if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size > 0) {
            visit(table.strings + symbol->st_name, (char *)start_of(symbol), symbol->st_size);
        }
    }
}

bool symbols_is_global(const void *address)
{
    return symbol_at(address) != NULL;
}

bool symbols_describe_global(const void *address, struct text *out)
{
    const ElfW(Sym) *symbol = symbol_at(address);
    if (symbol == NULL) {
        return false;
    }
    append_name(symbol, out);
    if ((uintptr_t)address != start_of(symbol)) {
        text_format(out, "+%zu", (uintptr_t)address - start_of(symbol));
    }
    return true;
}
