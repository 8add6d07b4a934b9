/* A set is a copy of what surrounds the thread pointer: every object's block below it, and above it
 * the thread control block and the table through which shared libraries find their blocks. The
 * control block's other pointers still lead to the first one, so libc sees a single thread and its
 * own locks never have to wait. */
#include "engine/memory/tls.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/memory/snapshot.h"
#include "engine/platform/arena.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>

/* The start of the control block, and an entry of the table, as the ABI and glibc lay them out. */
struct dtv_entry {
    char *block;
    void *allocation;
};
struct control {
    struct control *self;
    struct dtv_entry *table; /* entry -1 holds the length, and entry 0 a version */
};

struct tls_block {
    size_t offset; /* below the thread pointer */
    size_t module;
    const void *image;
    size_t image_size, size;
    bool is_libc;
};

static PERSISTENT struct {
    ARRAY(struct tls_block) blocks;
    struct control *first;
    void *current;
    size_t below, control_size, table_size, alignment;
    char *pattern; /* of a whole set */
    void (*run_destructors)(void);
} tls;

static int add_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *data = object->dlpi_tls_data;
    const size_t offset = (uintptr_t)tls.first - (uintptr_t)data;
    for (const ElfW(Phdr) *header = object->dlpi_phdr;
         header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        /* A library that was loaded late has its block on the heap, and goes on sharing it. */
        if (header->p_type != PT_TLS || data == NULL || offset > UINT32_MAX) {
            continue;
        }
        /* libc fills in its block when a thread starts, so a set takes it as it is now. */
        const bool is_libc = (size_t)((const char *)&errno - data) < header->p_memsz;
        array_push(&tls.blocks,
                   (struct tls_block){
                       offset, object->dlpi_tls_modid,
                       is_libc ? data : (const void *)(object->dlpi_addr + header->p_vaddr),
                       is_libc ? header->p_memsz : header->p_filesz, header->p_memsz, is_libc});
        tls.below = offset > tls.below ? offset : tls.below;
        tls.alignment = header->p_align > tls.alignment ? header->p_align : tls.alignment;
    }
    return 0;
}

static size_t set_size(void)
{
    return tls.below + tls.control_size + tls.table_size;
}

void tls_start(void)
{
    tls.first = __builtin_thread_pointer();
    tls.alignment = 64;
    dl_iterate_phdr(add_object, NULL);
    if (!tls_is_split()) {
        return;
    }
    tls.run_destructors = (void (*)(void))dlsym(RTLD_DEFAULT, "__call_tls_dtors");
    tls.control_size = snapshot_control_block_size();
    tls.table_size = ((size_t)tls.first->table[-1].block + 2) * sizeof(struct dtv_entry);
    tls.pattern = memset(memory_resize(NULL, 0, set_size()), 0, set_size());
    char *control = tls.pattern + tls.below;
    errno = 0;
    ARRAY_EACH (block, &tls.blocks) {
        memcpy(control - block->offset, block->image, block->image_size);
    }
    memcpy(control, tls.first, tls.control_size);
    memcpy(control + tls.control_size, tls.first->table - 1, tls.table_size);
}

bool tls_is_split(void)
{
    return tls.blocks.count > 1;
}

static struct control *control_of(void *set)
{
    return (struct control *)round_up((uintptr_t)set + tls.below, tls.alignment);
}

void *tls_new(void)
{
    void *set = arena_allocate_raw(set_size() + tls.alignment);
    struct control *control = control_of(set);
    memcpy((char *)control - tls.below, tls.pattern, set_size());
    control->self = control;
    control->table = (struct dtv_entry *)(void *)((char *)control + tls.control_size) + 1;
    ARRAY_EACH (block, &tls.blocks) {
        control->table[block->module].block = (char *)control - block->offset;
    }
    return set;
}

void tls_enter(void *set)
{
    if (set != tls.current) {
        tls.current = set;
        machine_set_thread_pointer(set == NULL ? tls.first : control_of(set));
    }
}

void tls_free(void *set)
{
    if (set == tls.current) {
        tls_enter(NULL);
    }
    arena_release(set, set_size() + tls.alignment);
}

uint64_t tls_hash(uint64_t hash)
{
    const char *control = (const char *)(tls.current == NULL ? tls.first : control_of(tls.current));
    ARRAY_EACH (block, &tls.blocks) {
        hash = block->is_libc ? hash : hash_bytes(control - block->offset, block->size, hash);
    }
    return hash;
}

void tls_run_destructors(void)
{
    if (tls.run_destructors != NULL) {
        tls.run_destructors();
    }
}
