#include "engine/kernel/calls/mappings.h"

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/core/job.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/devices.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/identity.h"
#include "engine/kernel/made_memory.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/real.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/file.h"
#include "engine/models/disk/fixture.h"
#include "engine/models/disk/window.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    FIXED_FLAGS = MAP_FIXED | MAP_FIXED_NOREPLACE,
    /* What glibc's malloc reserves for an arena, or twice that to align it. */
    ARENA_BYTES = 64 << 20,
};

long mappings_check_limit(long result)
{
    if (seat_current->space->counted_bytes > limits.of[LIMIT_HEAP_BYTES]) {
        run_exceed(LIMIT_HEAP_BYTES);
    }
    return result;
}

bool mappings_may_add(size_t size)
{
    const struct process *process = process_current();
    const rlim_t limit = process->limits[RLIMIT_AS].rlim_cur;
    return limit == RLIM_INFINITY || made_memory_use(process).mapped * PAGE_BYTES + size <= limit;
}

bool mappings_is_vast(size_t size)
{
    return size > MAX((size_t)IDENTITY_MEMORY_PAGES * PAGE_BYTES, limits.of[LIMIT_HEAP_BYTES]);
}

/* The system's locales and caches are mapped so, and are not worth a copy. */
static bool is_never_written(const struct file *file)
{
    const struct inode *inode = file->inode;
    return inode->fixture != NULL && !inode->is_written && !file_is_writable(file) &&
           fnmatch("/@(usr|lib|lib64|etc)/*", inode->fixture->path.bytes, FNM_EXTMATCH) == 0;
}

static long back_by_file(const long *arguments, struct area *area, size_t size)
{
    if (area->offset > INT64_MAX - size) {
        return -EOVERFLOW;
    }
    if (real_has_descriptor(arguments[4]) && run.is_allowed) {
        area->image = image_borrow((int)arguments[4]);
        return area->image == NULL ? -EACCES : 0;
    }
    const struct open_file *open = descriptors_need(arguments[4]);
    const struct file *file = disk_file_of(open);
    if ((open->flags & O_PATH) != 0) {
        return -EBADF;
    }
    /* Libraries ask for it to learn whether the disk is persistent memory. */
    if ((arguments[3] & (MAP_TYPE | MAP_SYNC)) == (MAP_SHARED_VALIDATE | MAP_SYNC)) {
        return -EOPNOTSUPP;
    }
    if (file == NULL || !S_ISREG(file->inode->mode) || file->inode->made_path != NULL) {
        return device_is_zero(open) ? 0 : -ENODEV;
    }
    const bool is_shared = (area->flags & AREA_SHARED) != 0;
    if (!file_is_readable(file) ||
        (is_shared && (area->protection & PROT_WRITE) != 0 && !file_is_writable(file))) {
        return -EACCES;
    }
    const bool is_sealed = (file->inode->seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE)) != 0;
    if (is_shared && is_sealed && (area->protection & PROT_WRITE) != 0) {
        return -EPERM;
    }
    if (is_shared && !is_never_written(file)) {
        call_end_boot();
        area->image = window_open(file->inode, file_is_writable(file));
        area->flags |= file_is_writable(file) && !is_sealed ? 0 : AREA_READ_ONLY;
        return 0;
    }
    area->flags = is_shared ? AREA_READ_ONLY : 0;
    /* Only the loader asks for MAP_DENYWRITE, and a library is read whole for its symbols. */
    const bool is_whole = (arguments[3] & MAP_DENYWRITE) != 0;
    const long result = disk_file_image(file->inode, is_whole ? 0 : area->offset,
                                        is_whole ? UINT64_MAX : area->offset + size, &area->image);
    /* It is a copy of only that range, and mremap may ask for more. */
    if (result == 0 && area->image->path == NULL && file->inode->is_written) {
        inode_hold(area->image->owner = file->inode);
    }
    return result;
}

static unsigned flags_of_anonymous(long flags, int protection, size_t size)
{
    const bool is_stack = (flags & MAP_STACK) != 0;
    const bool is_arena =
        (flags & MAP_NORESERVE) != 0 && (size == ARENA_BYTES || size == 2 * (size_t)ARENA_BYTES);
    const bool is_reserved = protection == PROT_NONE && (is_stack || is_arena) &&
                             (flags & FIXED_FLAGS) == 0 && !run.is_booting;
    const bool is_shadow = (flags & MAP_NORESERVE) != 0 && call_current()->is_hidden;
    return (is_stack    ? AREA_STACK | AREA_UNHASHED
            : is_shadow ? AREA_UNHASHED
                        : AREA_COUNTED) |
           (is_reserved ? AREA_RESERVED : 0);
}

/* Returns the address, or a negative errno. */
static long place_exactly(uintptr_t start, size_t size, long flags)
{
    const struct space *space = seat_current->space;
    return start % PAGE_BYTES != 0                      ? -EINVAL
           : !space_may_map(space, start, start + size) ? -ENOMEM
           : (flags & MAP_FIXED_NOREPLACE) != 0 && !space_is_free(space, start, start + size)
               ? -EEXIST
               : (long)start;
}

/* Returns 0 if there is no room. */
static uintptr_t place_freely(uintptr_t hint, size_t size, long flags,
                              const struct elf_file *library)
{
    struct space *space = seat_current->space;
    /* A hint outside the slot is not followed, since processes must take turns to use that memory.
     */
    const bool is_libc = library != NULL && library->role == ELF_LIBC;
    const uintptr_t start = is_libc ? space->start + SPACE_LIBC_OFFSET : page_of(hint);
    if ((is_libc || (start >= space->start + SPACE_MAPPINGS_OFFSET && start < space->end)) &&
        space_may_map(space, start, start + size) && space_is_free(space, start, start + size)) {
        return start;
    }
    return (flags & MAP_32BIT) != 0 ? space_find_low_room(space, size)
                                    : space_find_room(space, size);
}

long mappings_add(struct area area, size_t size, long address, long flags)
{
    struct elf_file *library = (flags & MAP_DENYWRITE) != 0 && area.image != NULL &&
                                       area.offset == 0 && (flags & MAP_TYPE) == MAP_PRIVATE
                                   ? elf_file_of(area.image)
                                   : NULL;
    const long start = (flags & FIXED_FLAGS) != 0
                           ? place_exactly((uintptr_t)address, size, flags)
                           : (long)place_freely((uintptr_t)address, size, flags, library);
    if (start <= 0 || !mappings_may_add(size)) {
        return start < 0 ? start : -ENOMEM;
    }
    area.start = (uintptr_t)start;
    area.end = area.start + size;
    if (area.image == NULL && (area.flags & AREA_SHARED) != 0) {
        call_end_boot();
        area.image = image_new(size);
    }
    if (library != NULL && (flags & FIXED_FLAGS) == 0) {
        const Elf64_Phdr *first = elf_file_segment(library, PT_LOAD);
        space_map_library(seat_current->space, area,
                          round_up(first->p_vaddr + first->p_memsz, PAGE_BYTES) - library->start);
    } else {
        space_map(seat_current->space, area);
    }
    if (library != NULL && space_module_at(seat_current->space, area.start) == NULL) {
        space_add_module(seat_current->space, library, area.start - library->start);
    }
    return mappings_check_limit((long)area.start);
}

size_t mappings_count(const struct image *image, bool (*is_meant)(const struct area *area))
{
    size_t count = 0;
    LIST_EACH (link, &spaces) {
        const struct space *space = CONTAINER_OF(link, struct space, link);
        const area_array *lists[] = {&space->own.areas, &space->common.areas};
        for (size_t at = 0; at < ARRAY_LENGTH(lists); at++) {
            ARRAY_EACH (area, lists[at]) {
                count += image != NULL && area->image == image && is_meant(area);
            }
        }
    }
    return count;
}

static long map_zeroes(const long *arguments, struct area area, size_t size)
{
    const long flags = arguments[3];
    if ((area.protection & PROT_WRITE) != 0 && (flags & MAP_NORESERVE) == 0 &&
        mappings_is_vast(size)) {
        return -ENOMEM;
    }
    area.offset = 0;
    area.flags |= (area.flags & AREA_SHARED) != 0
                      ? AREA_COUNTED
                      : flags_of_anonymous(flags, area.protection, size);
    return mappings_add(area, size, arguments[0], flags);
}

static long map_file(const long *arguments, struct area area, size_t size)
{
    long result = back_by_file(arguments, &area, size);
    if (result == 0) {
        result = area.image == NULL ? map_zeroes(arguments, area, size)
                                    : mappings_add(area, size, arguments[0], arguments[3]);
    }
    const struct open_file *open = descriptors_find(arguments[4]);
    if (open != NULL && disk_file_of(open) != NULL) {
        disk_finish(MIN(result, 0), "map %s %" PRIu64 "..%" PRIu64, open_file_label(open),
                    area.offset, area.offset + size);
    }
    return result;
}

SYSCALL(mmap, "", MAPPINGS_CALL | CALL_OBSERVES)
{
    const long flags = arguments[3];
    const long type = flags & MAP_TYPE;
    const size_t size = round_up((size_t)arguments[1], PAGE_BYTES);
    if (arguments[1] == 0 || arguments[5] % PAGE_BYTES != 0 || type == 0 ||
        type > MAP_SHARED_VALIDATE) {
        return -EINVAL;
    }
    if (size == 0 || size >= ADDRESS_SPACE_BYTES || run.phase == PHASE_OBSERVER ||
        (flags & MAP_HUGETLB) != 0) {
        return -ENOMEM;
    }
    const struct area area = {.protection = (int)arguments[2] & MAPPINGS_ANY_ACCESS,
                              .flags = type == MAP_PRIVATE ? 0 : AREA_SHARED,
                              .offset = (uint64_t)arguments[5]};
    return (flags & MAP_ANONYMOUS) != 0 ? map_zeroes(arguments, area, size)
                                        : map_file(arguments, area, size);
}
