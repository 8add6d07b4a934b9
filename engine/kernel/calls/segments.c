/* System V shared memory. A node's segments outlive its processes, but not a power loss. */
#include "engine/base/array.h"
#include "engine/core/node.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/mappings.h"
#include "engine/kernel/process.h"
#include "engine/kernel/user.h"
#include "engine/memory/area.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/models/disk/disk.h"
#include "engine/platform/frame.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>

enum {
    SEGMENTS_MAX = 4096
};

struct segment {
    int id;
    const struct disk *disk;
    uint64_t power_losses; /* of that disk, when it was made */
    struct image *image;
    struct shmid_ds status;
};

static ARRAY(struct segment) segments;
static int ids_used;

static bool starts_attachment(const struct area *area)
{
    return area->offset == 0;
}

/* Counted afresh, so that fork, exec, munmap and exit need not know of segments. */
static shmatt_t count_attachments(const struct segment *segment)
{
    return mappings_count(segment->image, starts_attachment);
}

static bool exists(const struct segment *segment)
{
    return segment->disk == disk_current() &&
           segment->power_losses == segment->disk->power_losses &&
           ((segment->status.shm_perm.mode & SHM_DEST) == 0 || count_attachments(segment) > 0);
}

static struct segment *need_segment(long id)
{
    ARRAY_EACH (segment, &segments) {
        if (segment->id == (int)id && exists(segment)) {
            return segment;
        }
    }
    call_fail(-EINVAL);
}

/* `wanted` has the bits of the owner's permissions. */
static void need_access(const struct segment *segment, mode_t wanted)
{
    if ((wanted & S_IRWXU & ~segment->status.shm_perm.mode) != 0) {
        call_fail(-EACCES);
    }
}

static time_t present_date(void)
{
    return disk_time(disk_current()) / BT_SECONDS(1);
}

static long create(key_t key, size_t size, mode_t mode)
{
    size_t count = 0;
    ARRAY_EACH (segment, &segments) {
        count += exists(segment);
    }
    if (size == 0 || size >= ADDRESS_SPACE_BYTES || count == SEGMENTS_MAX) {
        return count == SEGMENTS_MAX ? -ENOSPC : -EINVAL;
    }
    const struct shmid_ds status = {
        .shm_perm = {key, NODE_USER_ID, NODE_USER_ID, NODE_USER_ID, NODE_USER_ID, .mode = mode},
        .shm_segsz = size,
        .shm_ctime = present_date(),
        .shm_cpid = process_current()->id};
    const struct disk *disk = disk_current();
    array_push(&segments, (struct segment){++ids_used, disk, disk->power_losses,
                                           image_new(round_up(size, PAGE_BYTES)), status});
    return ids_used;
}

SYSCALL(shmget, "xlx", CALL_ON_PATH | CALL_STAYS)
{
    const key_t key = (key_t)arguments[0];
    const size_t size = (size_t)arguments[1];
    const mode_t flags = (mode_t)arguments[2];
    ARRAY_EACH (segment, &segments) {
        if (key == IPC_PRIVATE || segment->status.shm_perm.__key != key || !exists(segment)) {
            continue;
        }
        if ((flags & (IPC_CREAT | IPC_EXCL)) == (IPC_CREAT | IPC_EXCL)) {
            return -EEXIST;
        }
        need_access(segment, flags);
        return size > segment->status.shm_segsz ? -EINVAL : segment->id;
    }
    return key != IPC_PRIVATE && (flags & IPC_CREAT) == 0 ? -ENOENT
           : (flags & SHM_HUGETLB) != 0                   ? -ENOMEM
                                                          : create(key, size, flags & ACCESSPERMS);
}

SYSCALL(shmat, "", CALL_ON_PATH | CALL_QUIET | CALL_STAYS)
{
    struct segment *segment = need_segment(arguments[0]);
    const int flags = (int)arguments[2];
    const long address =
        (flags & SHM_RND) != 0 ? (long)page_of((uintptr_t)arguments[1]) : arguments[1];
    const bool writes = (flags & SHM_RDONLY) == 0;
    const bool executes = (flags & SHM_EXEC) != 0;
    const uintptr_t start = (uintptr_t)address;
    const bool replaces = (flags & SHM_REMAP) != 0;
    if (address == 0 ? replaces
                     : !replaces && !space_is_free(seat_current->space, start,
                                                   start + segment->image->size)) {
        return -EINVAL;
    }
    need_access(segment, S_IRUSR | (writes ? S_IWUSR : 0) | (executes ? S_IXUSR : 0));
    const struct area area = {.protection = PROT_READ | (writes ? PROT_WRITE : 0) |
                                            (executes ? PROT_EXEC : 0),
                              .flags = AREA_SHARED | AREA_COUNTED | (writes ? 0 : AREA_READ_ONLY),
                              .image = segment->image};
    const long result =
        mappings_add(area, segment->image->size, address, address == 0 ? 0 : MAP_FIXED);
    if (result >= 0) {
        segment->status.shm_atime = present_date();
        segment->status.shm_lpid = process_current()->id;
    }
    return result;
}

/* Unmaps what is left of an attachment, and nothing that has been mapped over it. */
static void detach(struct space *space, const struct area *first)
{
    const uintptr_t end = first->start + first->image->size;
    const area_array *areas = &space_view(space, first->start)->areas;
    for (uintptr_t at = first->start; at < end;) {
        const size_t place = areas_find(areas, at);
        if (place == areas->count) {
            break;
        }
        const struct area part = areas->items[place];
        if (area_has_same_backing(&part, first)) {
            space_unmap(space, part.start, part.end);
        }
        at = part.end;
    }
}

SYSCALL(shmdt, "", CALL_ON_PATH | CALL_QUIET | CALL_STAYS)
{
    const struct area *area = space_area_at(seat_current->space, (uintptr_t)arguments[0]);
    ARRAY_EACH (segment, &segments) {
        if (area != NULL && area->start == (uintptr_t)arguments[0] &&
            area->image == segment->image && starts_attachment(area)) {
            const struct area first = *area;
            detach(seat_current->space, &first);
            segment->status.shm_dtime = present_date();
            segment->status.shm_lpid = process_current()->id;
            return 0;
        }
    }
    return -EINVAL;
}

SYSCALL(shmctl, "dd", CALL_ON_PATH | CALL_STAYS)
{
    struct segment *segment = need_segment(arguments[0]);
    struct ipc_perm *permissions = &segment->status.shm_perm;
    switch ((int)arguments[1]) {
    case IPC_STAT:
        need_access(segment, S_IRUSR);
        segment->status.shm_nattch = count_attachments(segment);
        *USER_OUT(struct shmid_ds, arguments[2]) = segment->status;
        return 0;
    case IPC_SET:
        permissions->mode = (permissions->mode & ~(mode_t)ACCESSPERMS) |
                            (USER_IN(struct shmid_ds, arguments[2])->shm_perm.mode & ACCESSPERMS);
        segment->status.shm_ctime = present_date();
        return 0;
    case IPC_RMID:
        permissions->mode |= SHM_DEST;
        permissions->__key = IPC_PRIVATE;
        return 0;
    case SHM_LOCK:
    case SHM_UNLOCK:
        return 0;
    default:
        return -EINVAL;
    }
}
