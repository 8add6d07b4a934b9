#include "engine/platform/vdso.h"

#include "engine/platform/frame.h"
#include "engine/platform/region.h"

#include <elf.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    FUNCTION_COUNT = 3,
    SYMBOL_COUNT = 1 + FUNCTION_COUNT, /* the first stands for none */
    NAME_BYTES = 24,
    VERSION_INDEX = 2, /* the first that has no fixed meaning */
    VERSION_HASH = 0x3ae75f6,
};

/* mov $number, %eax; lea 1f(%rip), %rcx; movabs $frame_enter_quickly, %r11; jmp *%r11; syscall;
 * 1: ret. The `syscall` is where a call that a signal has cut short begins again. */
struct __attribute__((packed)) function {
    uint8_t load_number;
    uint32_t number;
    uint8_t load_next[3];
    int32_t next;
    uint8_t load_entry[2];
    uint64_t entry;
    uint8_t jump[3], call[2], leave;
};

struct vdso {
    Elf64_Ehdr header;
    Elf64_Phdr segments[2];
    Elf64_Dyn dynamic[9];
    Elf64_Sym symbols[SYMBOL_COUNT];
    struct {
        uint32_t bucket_count, symbol_count, first, next[SYMBOL_COUNT];
    } hash;
    Elf64_Verdef version;
    Elf64_Verdaux version_name;
    Elf64_Versym versions[SYMBOL_COUNT];
    char names[SYMBOL_COUNT + 1][NAME_BYTES]; /* the last is the version's */
    struct function functions[SYMBOL_COUNT];
};

_Static_assert(sizeof(struct vdso) <= PAGE_BYTES, "it fits");

static void add_function(struct vdso *vdso, uint32_t place, const char *name, uint32_t number)
{
    memcpy(vdso->names[place], name, strlen(name) + 1);
    vdso->functions[place] =
        (struct function){0xb8,
                          number,
                          {0x48, 0x8d, 0x0d},
                          offsetof(struct function, leave) - offsetof(struct function, load_entry),
                          {0x49, 0xbb},
                          (uintptr_t)frame_enter_quickly,
                          {0x41, 0xff, 0xe3},
                          {0x0f, 0x05},
                          0xc3};
    vdso->symbols[place] =
        (Elf64_Sym){.st_name = place * NAME_BYTES,
                    .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                    .st_shndx = 1,
                    .st_value = offsetof(struct vdso, functions) + place * sizeof(struct function),
                    .st_size = sizeof(struct function)};
    vdso->versions[place] = VERSION_INDEX;
    vdso->hash.next[place] = vdso->hash.first;
    vdso->hash.first = place;
}

/* glibc passes over a vDSO unless it has one loaded segment, at offset and address 0. */
void vdso_write(void *page)
{
    struct vdso *vdso = page;
    const size_t dynamic = offsetof(struct vdso, dynamic);
    *vdso = (struct vdso){
        .header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                               EV_CURRENT},
                   .e_type = ET_DYN,
                   .e_machine = EM_X86_64,
                   .e_version = EV_CURRENT,
                   .e_phoff = offsetof(struct vdso, segments),
                   .e_ehsize = sizeof(Elf64_Ehdr),
                   .e_phentsize = sizeof(Elf64_Phdr),
                   .e_phnum = 2},
        .segments = {{PT_LOAD, PF_R | PF_X, 0, 0, 0, sizeof *vdso, sizeof *vdso, PAGE_BYTES},
                     {PT_DYNAMIC, PF_R, dynamic, dynamic, dynamic, sizeof vdso->dynamic,
                      sizeof vdso->dynamic, sizeof(uint64_t)}},
        .dynamic = {{DT_HASH, {offsetof(struct vdso, hash)}},
                    {DT_SYMTAB, {offsetof(struct vdso, symbols)}},
                    {DT_SYMENT, {sizeof(Elf64_Sym)}},
                    {DT_STRTAB, {offsetof(struct vdso, names)}},
                    {DT_STRSZ, {sizeof vdso->names}},
                    {DT_VERSYM, {offsetof(struct vdso, versions)}},
                    {DT_VERDEF, {offsetof(struct vdso, version)}},
                    {DT_VERDEFNUM, {1}}},
        .hash = {.bucket_count = 1, .symbol_count = SYMBOL_COUNT},
        .version = {VER_DEF_CURRENT, 0, VERSION_INDEX, 1, VERSION_HASH, sizeof(Elf64_Verdef), 0},
        .version_name = {SYMBOL_COUNT * NAME_BYTES, 0},
        .names = {[SYMBOL_COUNT] = "LINUX_2.6"}};
    add_function(vdso, 1, "__vdso_clock_gettime", SYS_clock_gettime);
    add_function(vdso, 2, "__vdso_gettimeofday", SYS_gettimeofday);
    add_function(vdso, 3, "__vdso_time", SYS_time);
}
