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
struct entry {
    char *block;
    void *allocation;
};
struct control {
    struct control *self;
    struct entry *table; /* entry -1 holds the length, and entry 0 a version */
};

struct block {
    size_t offset; /* below the thread pointer */
    size_t module;
    const void *image;
    size_t image_size, size;
    bool is_libc;
};

static LASTING struct {
    ARRAY(struct block) blocks;
    struct control *first;
    void *current;
    size_t below, control_size, table_size, alignment;
    char *pattern; /* of a whole set */
    void (*run_destructors)(void);
} locals;

static int add_object(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    const char *data = object->dlpi_tls_data;
    const size_t offset = (uintptr_t)locals.first - (uintptr_t)data;
    for (const ElfW(Phdr) *header = object->dlpi_phdr;
         header < object->dlpi_phdr + object->dlpi_phnum; header++) {
        /* A library that was loaded late has its block on the heap, and goes on sharing it. */
        if (header->p_type != PT_TLS || data == NULL || offset > UINT32_MAX) {
            continue;
        }
        /* libc fills in its block when a thread starts, so a set takes it as it is now. */
        const bool is_libc = (size_t)((const char *)&errno - data) < header->p_memsz;
        array_push(
            &locals.blocks,
            (struct block){offset, object->dlpi_tls_modid,
                           is_libc ? data : (const void *)(object->dlpi_addr + header->p_vaddr),
                           is_libc ? header->p_memsz : header->p_filesz, header->p_memsz, is_libc});
        locals.below = offset > locals.below ? offset : locals.below;
        locals.alignment = header->p_align > locals.alignment ? header->p_align : locals.alignment;
    }
    return 0;
}

static size_t set_size(void)
{
    return locals.below + locals.control_size + locals.table_size;
}

void locals_start(void)
{
    locals.first = __builtin_thread_pointer();
    locals.alignment = 64;
    dl_iterate_phdr(add_object, NULL);
    if (!locals_are_split()) {
        return;
    }
    locals.run_destructors = (void (*)(void))dlsym(RTLD_DEFAULT, "__call_tls_dtors");
    locals.control_size = restore_control_block_size();
    locals.table_size = ((size_t)locals.first->table[-1].block + 2) * sizeof(struct entry);
    locals.pattern = memset(memory_resize(NULL, 0, set_size()), 0, set_size());
    char *control = locals.pattern + locals.below;
    errno = 0;
    ARRAY_EACH (block, &locals.blocks) {
        memcpy(control - block->offset, block->image, block->image_size);
    }
    memcpy(control, locals.first, locals.control_size);
    memcpy(control + locals.control_size, locals.first->table - 1, locals.table_size);
}

bool locals_are_split(void)
{
    return locals.blocks.count > 1;
}

static struct control *control_of(void *set)
{
    return (struct control *)round_up((uintptr_t)set + locals.below, locals.alignment);
}

void *locals_new(void)
{
    void *set = arena_allocate_raw(set_size() + locals.alignment);
    struct control *control = control_of(set);
    memcpy((char *)control - locals.below, locals.pattern, set_size());
    control->self = control;
    control->table = (struct entry *)(void *)((char *)control + locals.control_size) + 1;
    ARRAY_EACH (block, &locals.blocks) {
        control->table[block->module].block = (char *)control - block->offset;
    }
    return set;
}

void locals_enter(void *set)
{
    if (set != locals.current) {
        locals.current = set;
        machine_set_thread_pointer(set == NULL ? locals.first : control_of(set));
    }
}

void locals_free(void *set)
{
    if (set == locals.current) {
        locals_enter(NULL);
    }
    arena_release(set, set_size() + locals.alignment);
}

uint64_t locals_hash(uint64_t hash)
{
    const char *control =
        (const char *)(locals.current == NULL ? locals.first : control_of(locals.current));
    ARRAY_EACH (block, &locals.blocks) {
        hash = block->is_libc ? hash : hash_bytes(control - block->offset, block->size, hash);
    }
    return hash;
}

void locals_run_destructors(void)
{
    if (locals.run_destructors != NULL) {
        locals.run_destructors();
    }
}
