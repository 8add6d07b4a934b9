/* The sections of an executable or a library. Any bytes are safe to give it. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct elf_file;

/* The one after `previous`, or given NULL the first; NULL after the last. Those whose bytes do not
 * lie within the file are passed over. */
const Elf64_Shdr *section_after(const struct elf_file *elf, const Elf64_Shdr *previous);

#define SECTIONS_EACH(section, elf)                                                                \
    for (const Elf64_Shdr *section = section_after(elf, NULL); section != NULL;                    \
         section = section_after(elf, section))

bool section_is_named(const struct elf_file *elf, const Elf64_Shdr *section, const char *name);

/* Calls `visit` for each relocation that the dynamic loader would make. `symbol` may be NULL. */
void sections_visit_relocations(const struct elf_file *elf,
                                void (*visit)(const Elf64_Rela *relocation, const Elf64_Sym *symbol,
                                              void *context),
                                void *context);

/* The file's bytes for a range of its own addresses. NULL unless one segment holds them all, and
 * has these PF_ flags. */
const uint8_t *sections_bytes_at(const struct elf_file *elf, uint64_t address, uint64_t size,
                                 unsigned flags);

/* Whether one of the file's own addresses is read-only, once the loader has finished. */
bool sections_are_constant_at(const struct elf_file *elf, uint64_t address);
