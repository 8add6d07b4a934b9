#include "engine/core/gdb_thunks.h"

#include "engine/base/array.h"
#include "engine/memory/image.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/syscall.h>

/* One table of strings serves both the sections and the symbol. */
#define STRINGS "\0.text\0.symtab\0.strtab\0__x86_indirect_thunk"

enum {
    NAME_OF_CODE = 1,
    NAME_OF_SYMBOLS = NAME_OF_CODE + sizeof ".text",
    NAME_OF_STRINGS = NAME_OF_SYMBOLS + sizeof ".symtab",
    NAME_OF_THUNK = NAME_OF_STRINGS + sizeof ".strtab",
};

enum {
    SECTION_OF_CODE = 1,
    SECTION_OF_SYMBOLS,
    SECTION_OF_STRINGS,
    SECTIONS_IN_FILE
};

struct symbol_file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[SECTIONS_IN_FILE];
    Elf64_Sym symbols[2];
    char strings[sizeof STRINGS];
};

struct thunk_range {
    uintptr_t start;
    size_t size;
};

static RARELY_WRITTEN ARRAY(struct thunk_range) ranges;

void gdb_thunks_add(uintptr_t start, size_t size)
{
    array_push(&ranges, (struct thunk_range){start, size});
}

size_t gdb_thunks_count(void)
{
    return ranges.count;
}

long gdb_thunks_describe(size_t index)
{
    const struct thunk_range range = ranges.items[index];
    static PERSISTENT struct symbol_file file;
    file = (struct symbol_file){
        .header = {{ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   ET_EXEC,
                   EM_X86_64,
                   EV_CURRENT,
                   .e_shoff = offsetof(struct symbol_file, sections),
                   .e_ehsize = sizeof file.header,
                   .e_shentsize = sizeof *file.sections,
                   .e_shnum = SECTIONS_IN_FILE,
                   .e_shstrndx = SECTION_OF_STRINGS},
        .sections = {[SECTION_OF_CODE] = {NAME_OF_CODE, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR,
                                          range.start, .sh_size = range.size},
                     [SECTION_OF_SYMBOLS] = {NAME_OF_SYMBOLS, SHT_SYMTAB,
                                             .sh_offset = offsetof(struct symbol_file, symbols),
                                             .sh_size = sizeof file.symbols,
                                             .sh_link = SECTION_OF_STRINGS, .sh_info = 1,
                                             .sh_entsize = sizeof *file.symbols},
                     [SECTION_OF_STRINGS] = {NAME_OF_STRINGS, SHT_STRTAB,
                                             .sh_offset = offsetof(struct symbol_file, strings),
                                             .sh_size = sizeof file.strings}},
        .symbols[1] = {NAME_OF_THUNK, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), STV_DEFAULT,
                       SECTION_OF_CODE, range.start, range.size},
        .strings = STRINGS};
    const long first = SYSTEM_CALL(SYS_memfd_create, (long)"thunks", 0);
    SYSTEM_CALL(SYS_write, first, (long)&file, sizeof file);
    const long descriptor = SYSTEM_CALL(SYS_fcntl, first, F_DUPFD, IMAGE_FIRST_DESCRIPTOR);
    SYSTEM_CALL(SYS_close, first);
    return descriptor;
}
