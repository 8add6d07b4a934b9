#include "engine/models/disk/file.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/content.h"
#include "engine/models/disk/disk_fault.h"
#include "engine/models/disk/fixture.h"
#include "engine/models/disk/journal.h"
#include "engine/models/disk/links.h"
#include "engine/models/disk/locks.h"
#include "engine/models/disk/window.h"
#include "engine/models/disk/writes.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_BYTES_MAX (UINT64_C(1) << 44)

struct file *file_new(struct inode *inode, int flags)
{
    struct file *file = ARENA_NEW(struct file);
    *file = (struct file){.inode = inode,
                          .flags = flags,
                          .inode_errors_known = inode->failed_syncs.count,
                          .disk_errors_known = inode->disk->failed_syncs.count};
    inode_hold(inode);
    return file;
}

void file_close(struct file *file)
{
    locks_release(file->inode, file);
    journal_note_close(file->inode);
    inode_release(file->inode);
    array_free(&file->listing);
    arena_release(file, sizeof *file);
}

bool file_is_readable(const struct file *file)
{
    return (file->flags & (O_ACCMODE | O_PATH)) == O_RDONLY || (file->flags & O_ACCMODE) == O_RDWR;
}

bool file_is_writable(const struct file *file)
{
    return (file->flags & O_ACCMODE) == O_WRONLY || (file->flags & O_ACCMODE) == O_RDWR;
}

static long read_at(struct inode *inode, const struct iovec *pieces, uint64_t start, size_t wanted)
{
    size_t size = start < inode->content.size ? MIN(wanted, inode->content.size - start) : 0;
    if (size == 0) {
        return 0;
    }
    const enum disk_fault fault = disk_fault_decide(
        "read", inode_label(inode), DISK_FAULT_IO | (size > 1 ? DISK_FAULT_SHORT_READ : 0));
    if (disk_fault_error(fault) < 0) {
        return disk_fault_error(fault);
    }
    size /= fault == DISK_FAULT_SHORT_READ ? 2 : 1;
    window_collect(inode, start, start + size);
    for (size_t done = 0, step = 0; done < size; done += step, pieces++) {
        step = MIN(pieces->iov_len, size - done);
        content_read(&inode->content, start + done, pieces->iov_base, step);
        /* So a replay notices that a fixture has changed. What a run writes may hold padding. */
        if (!inode->is_written && inode->fixture != NULL && call_hush()) {
            run_note(hash_bytes(pieces->iov_base, step, 0));
        }
    }
    return (long)size;
}

static long finish_transfer(struct file *file, const char *call, int64_t offset, uint64_t start,
                            long result)
{
    const uint64_t end = start + (uint64_t)MAX(result, 0);
    if (offset == FILE_HERE && result > 0) {
        file->position = end;
    }
    return disk_finish(result, result < 0 ? "%s %s at %" PRIu64 : "%s %s %" PRIu64 "..%" PRIu64,
                       call, inode_label(file->inode), start, end);
}

long file_read(struct file *file, const struct iovec *pieces, size_t size, int64_t offset)
{
    const uint64_t start = offset == FILE_HERE ? file->position : (uint64_t)offset;
    long result = !file_is_readable(file)      ? -EBADF
                  : S_ISDIR(file->inode->mode) ? -EISDIR
                                               : (long)size;
    if (result > 0) {
        result = read_at(file->inode, pieces, start, (size_t)result);
    }
    return finish_transfer(file, "read", offset, start, result);
}

/* The pieces are one write, with one fate. */
static void put_pieces(struct inode *inode, const struct iovec *pieces, uint64_t start, size_t size)
{
    if (pieces->iov_len >= size) {
        writes_put(inode, start, pieces->iov_base, size);
        return;
    }
    SCOPED(text_free) struct text bytes = {0};
    for (; bytes.size < size; pieces++) {
        if (pieces->iov_len > 0) {
            text_append_bytes(&bytes, pieces->iov_base, pieces->iov_len);
        }
    }
    writes_put(inode, start, bytes.bytes, size);
}

/* Since Linux 4.13, a failed write-back is told once to every file that was open at the time,
 * whichever of them asked for it. Returns 0 or a negative errno. */
static long hear_of_errors(const struct sync_errors *errors, uint64_t *known)
{
    const bool is_news = *known != errors->count;
    *known = errors->count;
    return is_news ? errors->latest : 0;
}

static long write_at(struct file *file, const struct iovec *pieces, uint64_t start, size_t size)
{
    struct inode *inode = file->inode;
    if (start + size > FILE_BYTES_MAX) {
        return -EFBIG;
    }
    const unsigned growth = start + size > inode->content.size ? F_SEAL_GROW : 0;
    if ((inode->seals & (F_SEAL_WRITE | F_SEAL_FUTURE_WRITE | growth)) != 0) {
        return -EPERM;
    }
    const enum disk_fault fault =
        disk_fault_decide("write", inode_label(inode),
                          DISK_FAULT_FATAL | DISK_FAULT_IO | DISK_FAULT_FULL |
                              (size > 1 ? DISK_FAULT_SHORT_WRITE : 0));
    if (disk_fault_error(fault) < 0) {
        return disk_fault_error(fault);
    }
    size /= fault == DISK_FAULT_SHORT_WRITE ? 2 : 1;
    window_collect(inode, start, start + size);
    put_pieces(inode, pieces, start, size);
    window_refresh(inode, start, start + size);
    if ((file->flags & O_DSYNC) == 0 || (fault & DISK_FAULT_FATAL) != 0) {
        return (long)size;
    }
    writes_sync_last(inode);
    journal_sync(inode, (file->flags & O_SYNC) != O_SYNC);
    const long error = hear_of_errors(&inode->failed_syncs, &file->inode_errors_known);
    return error < 0 ? error : (long)size;
}

long file_write(struct file *file, const struct iovec *pieces, size_t size, int64_t offset)
{
    const uint64_t start = (file->flags & O_APPEND) != 0 ? file->inode->content.size
                           : offset == FILE_HERE         ? file->position
                                                         : (uint64_t)offset;
    long result = file_is_writable(file) ? (long)size : -EBADF;
    if (result > 0) {
        result = write_at(file, pieces, start, (size_t)result);
    }
    return finish_transfer(file, "write", offset, start, result);
}

long file_seek(struct file *file, int64_t offset, int origin)
{
    const int64_t size = (int64_t)file->inode->content.size;
    const bool is_search = origin == SEEK_DATA || origin == SEEK_HOLE;
    if (is_search && (offset < 0 || offset >= size)) {
        return -ENXIO;
    }
    const int64_t base = origin == SEEK_CUR   ? (int64_t)file->position
                         : origin == SEEK_END ? size
                                              : 0;
    int64_t position = 0;
    if (origin < SEEK_SET || origin > SEEK_HOLE ||
        __builtin_add_overflow(base, offset, &position) || (uint64_t)position > FILE_BYTES_MAX) {
        return -EINVAL;
    }
    file->position = (uint64_t)(origin == SEEK_HOLE ? size : position);
    return (long)file->position;
}

static long sync_inode(struct inode *inode, const char *call, uint64_t *errors_known)
{
    const char *label = inode_label(inode);
    /* With delayed allocation, it is the write-back that finds the disk full. */
    const enum disk_fault fault = disk_fault_decide(
        call, label, DISK_FAULT_FATAL | DISK_FAULT_IO | (inode->is_dirty ? DISK_FAULT_FULL : 0));
    if ((fault & DISK_FAULT_FATAL) != 0) {
        return disk_finish(0, "%s %s, unfinished", call, label);
    }
    const long error = disk_fault_error(fault);
    if (error < 0) {
        writes_fail_sync(inode, error);
    } else {
        if (S_ISDIR(inode->mode)) {
            links_sync(inode->disk, inode);
        } else {
            writes_sync(inode);
        }
        journal_sync(inode, strcmp(call, "fsync") != 0);
    }
    const long news = hear_of_errors(&inode->failed_syncs, errors_known);
    return disk_finish(error < 0 ? error : news, "%s %s", call, label);
}

long file_sync(struct file *file, const char *call)
{
    if ((file->flags & O_PATH) != 0) {
        return -EBADF;
    }
    window_collect_for_sync(file->inode);
    return sync_inode(file->inode, call, &file->inode_errors_known);
}

long file_sync_mapped(struct inode *inode, uint64_t start, uint64_t end)
{
    uint64_t errors_known = inode->failed_syncs.count;
    window_collect(inode, start, end);
    return sync_inode(inode, "msync", &errors_known);
}

long file_sync_disk(struct file *file)
{
    struct disk *disk = disk_current();
    if (disk_fault_decide("sync", "/", DISK_FAULT_FATAL) != DISK_FAULT_NONE) {
        return disk_finish(0, "sync /, unfinished");
    }
    ARRAY_EACH (inode, &disk->windows) {
        window_collect_for_sync(*inode);
    }
    links_sync(disk, NULL);
    writes_sync_all(disk);
    journal_sync_all(disk);
    return disk_finish(
        file == NULL ? 0 : hear_of_errors(&disk->failed_syncs, &file->disk_errors_known), "sync /");
}

static long resize(struct inode *inode, const char *call, uint64_t size)
{
    if (size > FILE_BYTES_MAX) {
        return -EFBIG;
    }
    if (size == inode->content.size) {
        return 0;
    }
    if ((inode->seals & (size > inode->content.size ? F_SEAL_GROW : F_SEAL_SHRINK)) != 0) {
        return -EPERM;
    }
    const unsigned full = size > inode->content.size ? DISK_FAULT_FULL : 0;
    const long error = disk_fault_error(
        disk_fault_decide(call, inode_label(inode), DISK_FAULT_FATAL | DISK_FAULT_IO | full));
    if (error == 0) {
        writes_resize(inode, size);
        window_refresh(inode, size, size);
    }
    return error;
}

long file_truncate(struct inode *inode, int64_t size)
{
    const long result = size < 0 ? -EINVAL : resize(inode, "truncate", (uint64_t)size);
    if (result == 0) {
        inode->modified = inode->changed = disk_time(inode->disk);
    }
    return result;
}

long file_allocate(struct file *file, int mode, int64_t offset, int64_t size)
{
    struct inode *inode = file->inode;
    const uint64_t end = (uint64_t)offset + (uint64_t)size;
    long result = offset < 0 || size <= 0              ? -EINVAL
                  : (mode & ~FALLOC_FL_KEEP_SIZE) != 0 ? -EOPNOTSUPP
                  : !file_is_writable(file)            ? -EBADF
                                                       : 0;
    if (result == 0 && mode == 0) {
        result = resize(inode, "fallocate", MAX(end, inode->content.size));
    }
    return disk_finish(result, "fallocate %s %" PRId64 "..%" PRIu64, inode_label(inode), offset,
                       end);
}

static int compare_keys(const void *left, const void *right)
{
    const uint64_t first = (*(struct dir_entry *const *)left)->key;
    const uint64_t second = (*(struct dir_entry *const *)right)->key;
    return (first > second) - (first < second);
}

/* By the hash of the name: the same everywhere, and no order that a program could lean on. The
 * first two places are "." and "..". */
static void take_listing(struct file *file)
{
    struct inode *directory = file->inode;
    entry_get_all(directory);
    file->listing.count = 0;
    array_push(&file->listing, NULL);
    array_push(&file->listing, NULL);
    MAP_EACH (slot, &directory->entries) {
        struct dir_entry *entry = slot->value.pointer;
        if (entry->inode != NULL &&
            (entry->inode->fixture == NULL || !fixture_is_hidden(entry->name))) {
            array_push(&file->listing, entry);
        }
    }
    qsort(file->listing.items + 2, file->listing.count - 2, sizeof(struct dir_entry *),
          compare_keys);
}

long file_list(struct file *file, char *buffer, size_t size)
{
    struct inode *directory = file->inode;
    if (!S_ISDIR(directory->mode) || directory->links == 0) {
        return S_ISDIR(directory->mode) ? -ENOENT : -ENOTDIR;
    }
    if (file->position == 0 || file->listing.count == 0) {
        take_listing(file);
        disk_finish(0, "list %s", inode_label(directory));
    }
    size_t used = 0;
    for (; file->position < file->listing.count; file->position++) {
        const struct dir_entry *entry = file->listing.items[file->position];
        const bool is_first = file->position == 0;
        const char *name = entry != NULL ? entry->name : is_first ? "." : "..";
        struct inode *inode = entry != NULL ? entry->inode
                              : is_first    ? directory
                                            : inode_parent(directory);
        const size_t head = offsetof(struct dirent64, d_name);
        const size_t length = round_up(head + strlen(name) + 1, sizeof(uint64_t));
        if (length > size - used) {
            return used == 0 ? -EINVAL : (long)used;
        }
        if (inode != NULL) {
            struct dirent64 record = {.d_ino = inode_number(inode),
                                      .d_off = (off64_t)file->position + 1,
                                      .d_reclen = (unsigned short)length,
                                      .d_type = (unsigned char)IFTODT(inode->mode)};
            memcpy(record.d_name, name, strlen(name));
            memcpy(buffer + used, &record, length);
            run_note(entry == NULL || directory->made_path != NULL ? 0 : entry->key);
            used += length;
        }
    }
    return (long)used;
}
