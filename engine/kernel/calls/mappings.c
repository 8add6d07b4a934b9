#include "engine/kernel/calls/mappings.h"

#include "engine/base/array.h"
#include "engine/base/list.h"
#include "engine/core/job.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/devices.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/real.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/pages.h"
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
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    MEMORY_FLAGS = CALL_PRIVATE | CALL_STAYS,
    FIXED_FLAGS = MAP_FIXED | MAP_FIXED_NOREPLACE,
    ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC,
    /* What glibc's malloc reserves for an arena, or twice that to align it. */
    ARENA_BYTES = 64 << 20,
};

struct range {
    uintptr_t start, end;
};

static struct space *own_space(void)
{
    return seat_current->space;
}

/* It may be empty. */
static struct range read_range(const long *arguments, long error_if_too_large)
{
    const uintptr_t start = (uintptr_t)arguments[0];
    const size_t size = (size_t)arguments[1];
    if (start % PAGE_BYTES != 0 || start > ADDRESS_SPACE_BYTES ||
        size > ADDRESS_SPACE_BYTES - start) {
        call_fail(start % PAGE_BYTES != 0 ? -EINVAL : error_if_too_large);
    }
    return (struct range){start, start + round_up(size, PAGE_BYTES)};
}

static struct range read_mapped_range(const long *arguments)
{
    const struct range range = read_range(arguments, -ENOMEM);
    if (space_measure(own_space(), range.start, range.end - range.start, PROT_NONE) <
        range.end - range.start) {
        call_fail(-ENOMEM);
    }
    return range;
}

static long check_limit(long result)
{
    if (own_space()->counted_bytes > limits.of[LIMIT_HEAP_BYTES]) {
        run_exceed(LIMIT_HEAP_BYTES);
    }
    return result;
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
    if (real_has_descriptor(arguments[4]) && run.is_allowed) {
        area->image = image_borrow((int)arguments[4]);
        return area->image == NULL ? -EACCES : 0;
    }
    const struct open_file *open = descriptors_need(arguments[4]);
    const struct file *file = disk_file_of(open);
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
        return disk_finish(0, "map %s %" PRIu64 "..%" PRIu64, inode_label(file->inode),
                           area->offset, area->offset + size);
    }
    area->flags &= ~(unsigned)AREA_SHARED;
    /* Only the loader asks for MAP_DENYWRITE, and a library is read whole for its symbols. */
    const bool is_whole = (arguments[3] & MAP_DENYWRITE) != 0;
    const long result = disk_file_image(file->inode, is_whole ? 0 : area->offset,
                                        is_whole ? UINT64_MAX : area->offset + size, &area->image);
    return disk_finish(result, "map %s %" PRIu64 "..%" PRIu64, inode_label(file->inode),
                       area->offset, area->offset + size);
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

static uintptr_t place(long address, size_t size, long flags, const struct elf_file *library)
{
    struct space *space = own_space();
    const bool is_fixed = (flags & FIXED_FLAGS) != 0;
    uintptr_t start = is_fixed ? read_range((const long[]){address, (long)size}, -ENOMEM).start
                               : page_of((uintptr_t)address);
    if (is_fixed && !space_may_map(space, start, start + size)) {
        call_fail(-ENOMEM);
    }
    if ((flags & MAP_FIXED_NOREPLACE) != 0 && !space_is_free(space, start, start + size)) {
        call_fail(-EEXIST);
    }
    if (is_fixed) {
        return start;
    }
    /* A hint outside the slot is not followed, since processes must take turns to use that memory.
     */
    const bool is_libc = library != NULL && library->role == ELF_LIBC;
    start = is_libc ? space->start + SPACE_LIBC_OFFSET : start;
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
    area.start = place(address, size, flags, library);
    area.end = area.start + size;
    if (area.start == 0) {
        return -ENOMEM;
    }
    if (area.image == NULL && (area.flags & AREA_SHARED) != 0) {
        call_end_boot();
        area.image = image_new(size);
    }
    space_map(own_space(), area);
    if (library != NULL && space_module_at(own_space(), area.start) == NULL) {
        space_add_module(own_space(), library, area.start - library->start);
    }
    return check_limit((long)area.start);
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

SYSCALL(mmap, "", MEMORY_FLAGS | CALL_OBSERVES)
{
    const long flags = arguments[3];
    const long type = flags & MAP_TYPE;
    const size_t size = round_up((size_t)arguments[1], PAGE_BYTES);
    if (arguments[1] == 0 || arguments[5] % PAGE_BYTES != 0 || arguments[5] < 0 || type == 0 ||
        type > MAP_SHARED_VALIDATE) {
        return -EINVAL;
    }
    if (size == 0 || size >= ADDRESS_SPACE_BYTES || run.phase == PHASE_OBSERVER ||
        (flags & MAP_HUGETLB) != 0) {
        return -ENOMEM;
    }
    struct area area = {.protection = (int)arguments[2] & ANY_ACCESS,
                        .flags = type == MAP_PRIVATE ? 0 : AREA_SHARED,
                        .offset = (uint64_t)arguments[5]};
    const long result = (flags & MAP_ANONYMOUS) != 0 ? 0 : back_by_file(arguments, &area, size);
    if (result < 0) {
        return result;
    }
    if (area.image == NULL) {
        area.offset = 0;
        area.flags = type == MAP_PRIVATE ? flags_of_anonymous(flags, area.protection, size)
                                         : AREA_SHARED | AREA_COUNTED;
    }
    return mappings_add(area, size, arguments[0], flags);
}

SYSCALL(munmap, "", MEMORY_FLAGS)
{
    const struct range range = read_range(arguments, -EINVAL);
    if (space_may_map(own_space(), range.start, range.end)) {
        space_unmap(own_space(), range.start, range.end);
    }
    return range.start == range.end ? -EINVAL : 0;
}

SYSCALL(mprotect, "", MEMORY_FLAGS)
{
    const int protection = (int)arguments[2] & ~PROT_GROWSDOWN;
    if ((protection & ~ANY_ACCESS) != 0) {
        return -EINVAL;
    }
    const struct range range = read_mapped_range(arguments);
    for (uintptr_t at = range.start; at < range.end; at = space_area_at(own_space(), at)->end) {
        if ((space_area_at(own_space(), at)->flags & AREA_READ_ONLY) != 0 &&
            (protection & PROT_WRITE) != 0) {
            return -EACCES;
        }
    }
    if (range.start < range.end) {
        space_protect(own_space(), range.start, range.end, protection);
    }
    return check_limit(0);
}

SYSCALL(madvise, "", MEMORY_FLAGS)
{
    const int advice = (int)arguments[2];
    /* libc's way to give back the stack of a thread that is ending. The reset will clear it. */
    if (advice == MADV_DONTNEED && (const char *)arguments[0] == seat_current->stack_bottom &&
        thread_current()->blocked != 0) {
        return 0;
    }
    /* A program asks for these so that it need not check its process id, and must find them
     * lacking. */
    if (advice == MADV_WIPEONFORK || advice == MADV_KEEPONFORK || advice < 0) {
        return -EINVAL;
    }
    const struct range range = read_mapped_range(arguments);
    /* The rest are hints. MADV_FREE is one that the kernel would follow when it pleased. */
    if (advice == MADV_DONTNEED) {
        view_discard(space_view(own_space(), range.start), range.start, range.end);
    }
    return advice == MADV_REMOVE ? -EOPNOTSUPP : 0;
}

SYSCALL(mremap, "", MEMORY_FLAGS)
{
    struct space *space = own_space();
    const struct range old = read_range(arguments, -EINVAL);
    const size_t size = round_up((size_t)arguments[2], PAGE_BYTES);
    const int flags = (int)arguments[3];
    const struct area *found = space_area_at(space, old.start);
    if (size == 0 || size > ADDRESS_SPACE_BYTES || old.start == old.end ||
        (flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED)) != 0 || flags == MREMAP_FIXED) {
        return -EINVAL;
    }
    if (found == NULL || found->end < MIN(old.end, old.start + size)) {
        return -EFAULT;
    }
    struct area area = area_clip(found, old.start, old.end);
    area.flags &= ~(unsigned)AREA_RESERVED;
    const bool is_fixed = (flags & MREMAP_FIXED) != 0;
    const uintptr_t end = old.start + size;
    if (!is_fixed && end <= old.end) {
        return end == old.end ? (long)old.start
                              : (space_unmap(space, end, old.end), (long)old.start);
    }
    if (!is_fixed && space_may_map(space, old.start, end) && space_is_free(space, old.end, end)) {
        area.end = end;
        space_map(space, area_clip(&area, old.end, end));
        return check_limit((long)old.start);
    }
    area.start = is_fixed ? (uintptr_t)arguments[4] : flags == 0 ? 0 : space_find_room(space, size);
    area.end = area.start + size;
    if (area.start % PAGE_BYTES != 0 || !space_may_map(space, area.start, area.end) ||
        (area.start < old.end && old.start < area.end) ||
        space_view(space, area.start) != space_view(space, old.start)) {
        return is_fixed ? -EINVAL : -ENOMEM;
    }
    space_map(space, area);
    view_move(space_view(space, old.start), old.start, MIN(old.end, end), area.start);
    space_unmap(space, old.start, old.end);
    return check_limit((long)area.start);
}

SYSCALL(brk, "", MEMORY_FLAGS | CALL_OBSERVES)
{
    struct space *space = own_space();
    const uintptr_t wanted = (uintptr_t)arguments[0];
    if (wanted < space->break_start || wanted > space->start + SPACE_STACK_OFFSET ||
        run.phase == PHASE_OBSERVER) {
        return (long)space->break_end;
    }
    const uintptr_t old_end = round_up(space->break_end, PAGE_BYTES);
    const uintptr_t end = round_up(wanted, PAGE_BYTES);
    if (end > old_end) {
        space_map(space,
                  (struct area){old_end, end, PROT_READ | PROT_WRITE, .flags = AREA_COUNTED});
    } else if (end < old_end) {
        space_unmap(space, end, old_end);
    }
    space->break_end = wanted;
    return check_limit((long)wanted);
}

SYSCALL(msync, "", CALL_ON_PATH | CALL_QUIET)
{
    const int flags = (int)arguments[2];
    if ((flags & ~(MS_ASYNC | MS_SYNC | MS_INVALIDATE)) != 0 ||
        (flags & (MS_ASYNC | MS_SYNC)) == (MS_ASYNC | MS_SYNC)) {
        return -EINVAL;
    }
    const struct range range = read_mapped_range(arguments);
    long result = 0;
    for (uintptr_t at = range.start; at < range.end && result == 0 && (flags & MS_SYNC) != 0;) {
        const struct area part = area_clip(space_area_at(own_space(), at), at, range.end);
        struct inode *inode = (part.flags & AREA_SHARED) != 0 ? part.image->owner : NULL;
        at = part.end;
        result = inode == NULL
                     ? 0
                     : file_sync_mapped(inode, part.offset, part.offset + (part.end - part.start));
    }
    return result;
}

SYSCALL(mincore, "", MEMORY_FLAGS)
{
    const struct range range = read_mapped_range(arguments);
    const size_t count = (range.end - range.start) / PAGE_BYTES;
    memset(user_writable(arguments[2], count), 1, count);
    return 0;
}

/* Nothing is ever paged out. */
SYSCALL_GIVES(mlock, "", MEMORY_FLAGS, 0);
SYSCALL_GIVES(mlock2, "", MEMORY_FLAGS, 0);
SYSCALL_GIVES(munlock, "", MEMORY_FLAGS, 0);
SYSCALL_GIVES(mlockall, "", MEMORY_FLAGS, 0);
SYSCALL_GIVES(munlockall, "", MEMORY_FLAGS, 0);
