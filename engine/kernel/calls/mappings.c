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
#include "engine/kernel/identity.h"
#include "engine/kernel/made_memory.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/kernel/real.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/image.h"
#include "engine/memory/pages.h"
#include "engine/memory/space.h"
#include "engine/models/disk/content.h"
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
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    MEMORY_FLAGS = CALL_PRIVATE | CALL_STAYS,
    FIXED_FLAGS = MAP_FIXED | MAP_FIXED_NOREPLACE,
    ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC,
    /* What glibc's malloc reserves for an arena, or twice that to align it. */
    ARENA_BYTES = 64 << 20,
    /* MADV_COLLAPSE. libc asks for later ones, such as guard pages, and must find them lacking. */
    LAST_ADVICE = 25,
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

/* Whether RLIMIT_AS leaves room for this much more. */
static bool is_within_own_limit(size_t size)
{
    const struct process *process = process_current();
    const rlim_t limit = process->limits[RLIMIT_AS].rlim_cur;
    return limit == RLIM_INFINITY || made_memory_use(process).mapped * PAGE_BYTES + size <= limit;
}

/* Linux refuses one request for more than the machine has, and programs test their handling of
 * that. A limit that has been raised above it shows that the request is meant. */
static bool is_beyond_the_machine(size_t size)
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
    const struct space *space = own_space();
    return start % PAGE_BYTES != 0                      ? -EINVAL
           : !space_may_map(space, start, start + size) ? -ENOMEM
           : (flags & MAP_FIXED_NOREPLACE) != 0 && !space_is_free(space, start, start + size)
               ? -EEXIST
               : (long)start;
}

/* Returns 0 if there is no room. */
static uintptr_t place_freely(uintptr_t hint, size_t size, long flags, const struct elf_file *library)
{
    struct space *space = own_space();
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
    if (start <= 0 || !is_within_own_limit(size)) {
        return start < 0 ? start : -ENOMEM;
    }
    area.start = (uintptr_t)start;
    area.end = area.start + size;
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

static long map_zeroes(const long *arguments, struct area area, size_t size)
{
    const long flags = arguments[3];
    if ((area.protection & PROT_WRITE) != 0 && (flags & MAP_NORESERVE) == 0 &&
        is_beyond_the_machine(size)) {
        return -ENOMEM;
    }
    area.offset = 0;
    area.flags |= (area.flags & AREA_SHARED) != 0 ? AREA_COUNTED : flags_of_anonymous(flags, area.protection, size);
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
        disk_finish(MIN(result, 0), "map %s %" PRIu64 "..%" PRIu64, open_file_label(open), area.offset,
                    area.offset + size);
    }
    return result;
}

SYSCALL(mmap, "", MEMORY_FLAGS | CALL_OBSERVES)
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
    const struct area area = {.protection = (int)arguments[2] & ANY_ACCESS,
                        .flags = type == MAP_PRIVATE ? 0 : AREA_SHARED,
                        .offset = (uint64_t)arguments[5]};
    return (flags & MAP_ANONYMOUS) != 0 ? map_zeroes(arguments, area, size) : map_file(arguments, area, size);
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
    /* As on Linux, what comes before the first obstacle is changed all the same. */
    const struct range range = read_range(arguments, -ENOMEM);
    uintptr_t end = range.start;
    long result = 0;
    while (end < range.end && result == 0) {
        const struct area *area = space_area_at(own_space(), end);
        result = area == NULL                                                            ? -ENOMEM
                 : (area->flags & AREA_READ_ONLY) != 0 && (protection & PROT_WRITE) != 0 ? -EACCES
                                                                                         : 0;
        end = result == 0 ? MIN(area->end, range.end) : end;
    }
    if (range.start < end) {
        space_protect(own_space(), range.start, end, protection);
    }
    return check_limit(result);
}

/* The rest are hints. MADV_FREE is one that the kernel would follow when it pleased. */
static long follow_advice(const struct area *part, int advice)
{
    if (advice == MADV_DONTNEED) {
        view_discard(space_view(own_space(), part->start), part->start, part->end);
    } else if (advice == MADV_REMOVE) {
        if ((part->flags & (AREA_SHARED | AREA_READ_ONLY)) != AREA_SHARED) {
            return part->image == NULL ? -EINVAL : -EACCES;
        }
        image_clear(part->image, part->offset, part->end - part->start);
    }
    return advice == MADV_FREE && part->image != NULL ? -EINVAL : 0;
}

static bool is_known_advice(int advice)
{
    /* A program asks for these two so that it need not check its process id, and must find them
     * lacking. */
    return advice != MADV_WIPEONFORK && advice != MADV_KEEPONFORK && advice >= 0 &&
           advice <= LAST_ADVICE && (advice <= MADV_DONTNEED || advice >= MADV_FREE);
}

SYSCALL(madvise, "", MEMORY_FLAGS)
{
    const int advice = (int)arguments[2];
    /* libc's way to give back the stack of a thread that is ending. The reset will clear it. */
    if (advice == MADV_DONTNEED && (const char *)arguments[0] == seat_current->stack_bottom &&
        thread_current()->blocked != 0) {
        return 0;
    }
    if (!is_known_advice(advice)) {
        return -EINVAL;
    }
    /* It is followed on both sides of a hole, which is reported afterwards. */
    const struct range range = read_range(arguments, -EINVAL);
    const area_array *areas = &space_view(own_space(), range.start)->areas;
    size_t left = range.end - range.start;
    for (size_t at = areas_find(areas, range.start);
         left > 0 && at < areas->count && areas->items[at].start < range.end; at++) {
        const struct area part = area_clip(&areas->items[at], range.start, range.end);
        const long result = follow_advice(&part, advice);
        if (result < 0) {
            return result;
        }
        left -= part.end - part.start;
    }
    return left == 0 ? 0 : -ENOMEM;
}

/* A private copy of a file holds only what has been mapped. */
static void fill_copy(const struct area *area, size_t old_size, size_t size)
{
    struct inode *inode = area->image == NULL ? NULL : area->image->owner;
    if (inode != NULL && (area->flags & AREA_SHARED) == 0) {
        const uint64_t end = MIN(area->offset + size, MIN(area->image->size, inode->content.size));
        const uint64_t start = MIN(area->offset + old_size, end);
        window_collect(inode, start, end);
        content_copy_to(&inode->content, start, end, area->image);
    }
}

/* `area` is what the old range maps, and `start` is 0 if there is no room. */
static long move_range(struct area area, struct range old, uintptr_t start, size_t size)
{
    struct space *space = own_space();
    if (start % PAGE_BYTES != 0 || !space_may_map(space, start, start + size) ||
        space_view(space, start) != space_view(space, old.start)) {
        return -ENOMEM;
    }
    area.start = start;
    area.end = start + size;
    space_map(space, area);
    if (old.start < old.end) {
        view_move(space_view(space, start), old.start, MIN(old.end, old.start + size), start);
        space_unmap(space, old.start, old.end);
    }
    return check_limit((long)start);
}

static long grow_range(struct area area, struct range old, size_t size, bool may_move)
{
    struct space *space = own_space();
    area.end = old.start + size;
    if (space_may_map(space, old.start, area.end) && space_is_free(space, old.end, area.end)) {
        space_map(space, area_clip(&area, old.end, area.end));
        return check_limit((long)old.start);
    }
    return !may_move ? -ENOMEM
                     : move_range(area, old,
                                  space_view(space, old.start) == &space->own
                                      ? space_find_room(space, size)
                                      : space_find_low_room(space, size),
                                  size);
}

SYSCALL(mremap, "", MEMORY_FLAGS)
{
    const struct range old = read_range(arguments, -EINVAL);
    const size_t old_size = old.end - old.start;
    const size_t size = round_up((size_t)arguments[2], PAGE_BYTES);
    const int flags = (int)arguments[3];
    const bool is_fixed = (flags & MREMAP_FIXED) != 0;
    const uintptr_t target = (uintptr_t)arguments[4];
    if (size == 0 || size > ADDRESS_SPACE_BYTES ||
        (flags & ~(MREMAP_MAYMOVE | MREMAP_FIXED)) != 0 || flags == MREMAP_FIXED ||
        (is_fixed && (target % PAGE_BYTES != 0 || target > ADDRESS_SPACE_BYTES - size ||
                      (target < old.end && old.start < target + size)))) {
        return -EINVAL;
    }
    const struct area *found = space_area_at(own_space(), old.start);
    if (found != NULL && !is_fixed && size <= old_size) {
        sys_munmap((const long[]){(long)(old.start + size), (long)(old_size - size)});
        return (long)old.start;
    }
    if (found == NULL || found->end < old.start + MIN(old_size, size)) {
        return -EFAULT;
    }
    /* With no old size, it makes a second mapping of shared memory. */
    struct area area = area_clip(found, old.start, found->end);
    area.flags &= ~(unsigned)AREA_RESERVED;
    if ((old_size == 0 && (area.flags & AREA_SHARED) == 0) || area.offset > INT64_MAX - size) {
        return -EINVAL;
    }
    const size_t growth = size - MIN(size, old_size);
    if (!is_within_own_limit(growth) || (area.image == NULL && is_beyond_the_machine(growth))) {
        return -ENOMEM;
    }
    fill_copy(&area, old_size, size);
    return is_fixed ? move_range(area, old, target, size) : grow_range(area, old, size, flags != 0);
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
        if (!space_is_free(space, old_end, end) || !is_within_own_limit(end - old_end)) {
            return (long)space->break_end;
        }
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

/* Nothing is ever paged out, so these only check their arguments. */
SYSCALL(mlock2, "", MEMORY_FLAGS)
{
    if (((unsigned)arguments[2] & ~(unsigned)MLOCK_ONFAULT) != 0) {
        return -EINVAL;
    }
    const size_t size = (size_t)arguments[1];
    return user_measure(arguments[0], size, PROT_NONE) < size ? -ENOMEM : 0;
}

SYSCALL_AS(mlock, "", MEMORY_FLAGS, sys_mlock2, arguments[0], arguments[1]);
SYSCALL_AS(munlock, "", MEMORY_FLAGS, sys_mlock2, arguments[0], arguments[1]);

SYSCALL(mlockall, "", MEMORY_FLAGS)
{
    const unsigned flags = (unsigned)arguments[0] & ~(unsigned)MCL_ONFAULT;
    return flags == 0 || flags > (MCL_CURRENT | MCL_FUTURE) ? -EINVAL : 0;
}

SYSCALL_GIVES(munlockall, "", MEMORY_FLAGS, 0);
