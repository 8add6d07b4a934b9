#include "engine/memory/sections.h"

#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"

#include <string.h>

/* NULL if there is none. */
static const Elf64_Shdr *table_of(const struct elf_file *elf)
{
    const Elf64_Ehdr *header = elf->header;
    return header->e_shoff % sizeof(uint64_t) == 0 && header->e_shoff <= elf->image->size &&
                   header->e_shnum * sizeof(Elf64_Shdr) <= elf->image->size - header->e_shoff
               ? (const void *)(elf->image->bytes + header->e_shoff)
               : NULL;
}

static bool is_in_file(const struct elf_file *elf, const Elf64_Shdr *section)
{
    return section->sh_offset <= elf->image->size &&
           section->sh_size <= elf->image->size - section->sh_offset;
}

const Elf64_Shdr *section_after(const struct elf_file *elf, const Elf64_Shdr *previous)
{
    const Elf64_Shdr *table = table_of(elf);
    for (size_t at = previous == NULL ? 0 : (size_t)(previous - table) + 1;
         table != NULL && at < elf->header->e_shnum; at++) {
        if (is_in_file(elf, &table[at])) {
            return &table[at];
        }
    }
    return NULL;
}

bool section_is_named(const struct elf_file *elf, const Elf64_Shdr *section, const char *name)
{
    if (elf->header->e_shstrndx >= elf->header->e_shnum) {
        return false;
    }
    const Elf64_Shdr *names = &table_of(elf)[elf->header->e_shstrndx];
    return is_in_file(elf, names) && section->sh_name + strlen(name) < names->sh_size &&
           strcmp(elf->image->bytes + names->sh_offset + section->sh_name, name) == 0;
}

void sections_visit_relocations(const struct elf_file *elf,
                                void (*visit)(const Elf64_Rela *relocation, const Elf64_Sym *symbol,
                                              void *context),
                                void *context)
{
    const struct elf_symbols *symbols = &elf->dynamic_symbols;
    SECTIONS_EACH (section, elf) {
        if (section->sh_type != SHT_RELA || (section->sh_flags & SHF_ALLOC) == 0 ||
            section->sh_offset % sizeof(uint64_t) != 0) {
            continue;
        }
        const Elf64_Rela *table = (const void *)(elf->image->bytes + section->sh_offset);
        for (size_t at = 0; at < section->sh_size / sizeof *table; at++) {
            const size_t number = ELF64_R_SYM(table[at].r_info);
            const bool has_symbol = number > 0 && number < (size_t)(symbols->end - symbols->first);
            visit(&table[at], has_symbol ? &symbols->first[number] : NULL, context);
        }
    }
}

const uint8_t *sections_bytes_at(const struct elf_file *elf, uint64_t address, uint64_t size,
                                 unsigned flags)
{
    ELF_SEGMENTS_EACH(segment, elf)
    {
        const uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
            offset < segment->p_filesz && size <= segment->p_filesz - offset) {
            return (const uint8_t *)elf->image->bytes + segment->p_offset + offset;
        }
    }
    return NULL;
}

bool sections_are_constant_at(const struct elf_file *elf, uint64_t address)
{
    ELF_SEGMENTS_EACH(segment, elf)
    {
        if (address - segment->p_vaddr < segment->p_memsz &&
            (segment->p_type == PT_GNU_RELRO ||
             (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) == 0))) {
            return true;
        }
    }
    return false;
}
