#include "engine/code/zydis.h"

#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/sections.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/platform/system.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static PERSISTENT struct {
    const struct elf_file *elf;
    char *base;
    ZydisDecoder decoder;
    __typeof__(ZydisDecoderDecodeFull) *decode;
} zydis;

static _Noreturn void fail_to_load(const char *reason)
{
    run_error("the worker cannot load " ZYDIS_PATH " (%s); install it, or build backtick again",
              reason);
}

static _Noreturn void fail_in_zydis(void)
{
    system_die("a bug in backtick: Zydis has failed a check, or called a function that it lacks");
}

/* Decoding needs no more of libc than these. A fortified one takes a further argument. */
static uintptr_t address_of(const Elf64_Sym *symbol)
{
    if (symbol->st_shndx != SHN_UNDEF) {
        return (uintptr_t)zydis.base + symbol->st_value;
    }
    const char *name = elf_symbol_name(&zydis.elf->dynamic_symbols, symbol);
    return strstr(name, "memcpy") != NULL   ? (uintptr_t)memcpy
           : strstr(name, "memset") != NULL ? (uintptr_t)memset
                                            : (uintptr_t)fail_in_zydis;
}

static void relocate(const Elf64_Rela *relocation, const Elf64_Sym *symbol, void *context)
{
    (void)context;
    const uintptr_t value = (symbol != NULL ? address_of(symbol) : (uintptr_t)zydis.base) +
                            (uintptr_t)relocation->r_addend;
    memcpy(zydis.base + relocation->r_offset, &value, sizeof value);
}

/* An even word is an address to relocate, and an odd one a bit for each of the next 63 words. */
static void relocate_packed(const Elf64_Shdr *section)
{
    const uint64_t *words = (const void *)(zydis.elf->image->bytes + section->sh_offset);
    uintptr_t *next = (uintptr_t *)zydis.base;
    for (size_t at = 0; at < section->sh_size / sizeof *words; at++) {
        const bool is_address = words[at] % 2 == 0;
        next = is_address ? (uintptr_t *)(zydis.base + words[at]) : next;
        uintptr_t *place = next;
        for (uint64_t bits = is_address ? 1 : words[at] >> 1; bits != 0; bits >>= 1, place++) {
            *place += bits % 2 * (uintptr_t)zydis.base;
        }
        next += is_address ? 1 : 63;
    }
}

static void map_segment(const Elf64_Phdr *segment, long descriptor)
{
    const bool is_data = (segment->p_flags & PF_W) != 0;
    if (is_data) {
        memcpy(zydis.base + segment->p_vaddr, zydis.elf->image->bytes + segment->p_offset,
               segment->p_filesz);
    } else if (SYSTEM_CALL(SYS_mmap, (long)(zydis.base + page_of(segment->p_vaddr)),
                           (long)(segment->p_vaddr % PAGE_BYTES + segment->p_filesz),
                           PROT_READ | ((segment->p_flags & PF_X) != 0 ? PROT_EXEC : 0),
                           MAP_PRIVATE | MAP_FIXED, descriptor,
                           (long)page_of(segment->p_offset)) < 0) {
        fail_to_load("it cannot be mapped");
    }
}

static void *function_named(const char *name)
{
    const struct elf_symbols *symbols = &zydis.elf->dynamic_symbols;
    for (const Elf64_Sym *symbol = symbols->first; symbol < symbols->end; symbol++) {
        if (strcmp(elf_symbol_name(symbols, symbol), name) == 0) {
            return (void *)address_of(symbol);
        }
    }
    fail_to_load("a function is missing");
}

static void load(void)
{
    enum {
        SECTION_OF_PACKED_RELOCATIONS = 19 /* SHT_RELR, which older headers lack */
    };
    const long descriptor = SYSTEM_CALL(SYS_openat, AT_FDCWD, (long)ZYDIS_PATH, O_RDONLY);
    const long size = descriptor < 0 ? descriptor : SYSTEM_CALL(SYS_lseek, descriptor, 0, SEEK_END);
    struct image *image = NULL;
    const long result = size < 0 ? size : image_open(ZYDIS_PATH, (uint64_t)size, &image);
    zydis.elf = result < 0 ? NULL : elf_file_of(image);
    if (zydis.elf == NULL) {
        fail_to_load(strerrordesc_np(result < 0 ? (int)-result : ENOEXEC));
    }
    zydis.base = region_map_anywhere(zydis.elf->end);
    ELF_SEGMENTS_EACH(segment, zydis.elf)
    {
        if (segment->p_type == PT_LOAD) {
            map_segment(segment, descriptor);
        }
    }
    SYSTEM_CALL(SYS_close, descriptor);
    sections_visit_relocations(zydis.elf, relocate, NULL);
    SECTIONS_EACH (section, zydis.elf) {
        if (section->sh_type == SECTION_OF_PACKED_RELOCATIONS) {
            relocate_packed(section);
        }
    }
    __typeof__(ZydisDecoderInit) *start = function_named("ZydisDecoderInit");
    start(&zydis.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    zydis.decode = function_named("ZydisDecoderDecodeFull");
}

bool zydis_decode(const uint8_t *bytes, size_t size, ZydisDecodedInstruction *instruction,
                  ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
    if (zydis.decode == NULL) {
        load();
    }
    return ZYAN_SUCCESS(zydis.decode(&zydis.decoder, bytes, size, instruction, operands));
}
