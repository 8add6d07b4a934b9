/* The .eh_frame_hdr that every linker writes, and the tables that it leads to. */
#pragma once

#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

struct elf_file;

/* Offsets are from its start. */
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

/* In the file's own bytes. NULL if it has none, or an empty or unusual one. */
static inline const struct unwind_index *unwind_index_of(const struct elf_file *elf)
{
    enum {
        UNSIGNED_WORD = 0x03,
        SIGNED_WORD_FROM_START = 0x3b
    };
    const Elf64_Phdr *segment = elf_file_segment(elf, PT_GNU_EH_FRAME);
    if (segment == NULL || segment->p_filesz < sizeof(struct unwind_index) ||
        segment->p_offset % sizeof(int32_t) != 0) {
        return NULL;
    }
    const struct unwind_index *index = (const void *)(elf->image->bytes + segment->p_offset);
    return index->count_encoding == UNSIGNED_WORD &&
                   index->entry_encoding == SIGNED_WORD_FROM_START && index->count > 0 &&
                   index->count <= (segment->p_filesz - sizeof *index) / sizeof *index->entries
               ? index
               : NULL;
}
