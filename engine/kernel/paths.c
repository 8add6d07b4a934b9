/* The system calls that open a path, ask about it or change its attributes. */
#include "engine/kernel/paths.h"

#include "engine/kernel/descriptors.h"
#include "engine/kernel/syscall_handlers.h"
#include "engine/models/disk/links.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <unistd.h>

static long find_start(long directory, struct inode **inode)
{
    const struct disk *disk = disk_current();
    const struct file *file = descriptors_file(directory);
    *inode = file == NULL ? disk->working : file->inode;
    return file != NULL || (int)directory == AT_FDCWD ? 0
                                                      : descriptors_if_device(directory, -ENOTDIR);
}

long paths_resolve(long directory, long path, enum path_ending ending, struct place *place)
{
    const char *text = (const char *)path;
    struct inode *start = NULL;
    *place = (struct place){0};
    const long result = find_start(text != NULL && *text == '/' ? AT_FDCWD : directory, &start);
    return result < 0 ? result : path_resolve(start, text, ending, place);
}

static bool is_empty(long path)
{
    return path == 0 || *(const char *)path == '\0';
}

long paths_find(long directory, long path, long flags, struct inode **inode)
{
    if ((flags & AT_EMPTY_PATH) != 0 && is_empty(path)) {
        return find_start(directory, inode);
    }
    struct place place;
    const long result = paths_resolve(
        directory, path, (flags & AT_SYMLINK_NOFOLLOW) != 0 ? PATH_STOPS : PATH_FOLLOWS, &place);
    *inode = place.inode;
    return result == 0 && place.inode == NULL ? -ENOENT : result;
}

long paths_check_change(const struct dir_entry *entry)
{
    return inode_permits(entry->directory, W_OK) ? 0 : -EACCES;
}

long paths_create(const char *call, struct dir_entry *entry, struct inode *inode)
{
    const long result = paths_check_change(entry);
    return result < 0
               ? result
               : links_change((struct link_change){.call = call, .to = entry, .subject = inode});
}

const char *paths_label(long path)
{
    const char *text = path == 0 ? "NULL" : (const char *)path;
    const size_t size = strlen(DISK_HOME "/");
    return strncmp(text, DISK_HOME "/", size) == 0 && text[size] != '\0' ? text + size : text;
}

static long open_existing(struct inode *inode, int flags)
{
    const bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC) != 0;
    const bool reads = (flags & O_ACCMODE) != O_WRONLY;
    if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) {
        return -EEXIST;
    }
    if (S_ISDIR(inode->mode) ? writes || (flags & O_CREAT) != 0 : (flags & O_DIRECTORY) != 0) {
        return S_ISDIR(inode->mode) ? -EISDIR : -ENOTDIR;
    }
    if ((flags & O_PATH) != 0) {
        return 0;
    }
    if (S_ISLNK(inode->mode)) {
        return -ELOOP;
    }
    if (!inode_permits(inode, (reads ? R_OK : 0) | (writes ? W_OK : 0))) {
        return -EACCES;
    }
    const long result = inode_load(inode);
    return result == 0 && (flags & O_TRUNC) != 0 ? file_truncate(inode, 0) : result;
}

/* Leaves the file in `place`. */
static long open_place(struct disk *disk, struct place *place, int flags, mode_t mode)
{
    const mode_t file_mode = S_IFREG | (mode & ALLPERMS & ~disk->creation_mask);
    if ((flags & O_CREAT) != 0 && place->has_slash) {
        return -EISDIR;
    }
    if (place->inode == NULL && (flags & O_CREAT) == 0) {
        return -ENOENT;
    }
    if (place->inode == NULL) {
        place->inode = inode_new(disk, file_mode);
        return paths_create("create", place->entry, place->inode);
    }
    if ((flags & O_TMPFILE) == O_TMPFILE) {
        const bool is_directory = S_ISDIR(place->inode->mode);
        place->inode = inode_new(disk, file_mode);
        return !is_directory ? -ENOTDIR : (flags & O_ACCMODE) == O_RDONLY ? -EINVAL : 0;
    }
    if (!S_ISDIR(place->inode->mode)) {
        place->inode->known_as = place->entry;
    }
    return open_existing(place->inode, flags);
}

static enum path_ending ending_for(const char *path, int flags)
{
    const bool creates = (flags & O_CREAT) != 0;
    if (creates && !is_empty((long)path) && path[strlen(path) - 1] == '/') {
        return PATH_NAMES;
    }
    return (flags & O_NOFOLLOW) != 0 || (creates && (flags & O_EXCL) != 0) ? PATH_STOPS
                                                                           : PATH_FOLLOWS;
}

long paths_openat(const long *arguments)
{
    const struct device *device = descriptors_device_at(arguments[1]);
    if (device != NULL) {
        return descriptors_add_device(device);
    }
    struct disk *disk = disk_current();
    const int asked = (int)arguments[2];
    const int flags =
        (asked & O_PATH) != 0 ? asked & (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : asked;
    struct place place = {0};
    long result = descriptors_check_room(disk);
    if (result == 0) {
        result = paths_resolve(arguments[0], arguments[1],
                               ending_for((const char *)arguments[1], flags), &place);
    }
    const bool creates = result == 0 && place.inode == NULL && (flags & O_CREAT) != 0;
    if (result == 0) {
        result = open_place(disk, &place, flags, (mode_t)arguments[3]);
    }
    if (result == 0) {
        const int persistent_flags = flags & ~(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC);
        result =
            descriptors_add_file(file_new(place.inode, persistent_flags), (flags & O_CLOEXEC) != 0);
    }
    const char *verb = creates ? "create" : (flags & O_TRUNC) != 0 ? "open and truncate" : "open";
    return disk_finish(result, "%s %s", verb, paths_label(arguments[1]));
}

long paths_fstatat(const long *arguments)
{
    struct stat *status = (struct stat *)arguments[2];
    const struct device *device = descriptors_device_at(arguments[1]);
    if (device != NULL) {
        return descriptors_describe_device(device, status);
    }
    if ((arguments[3] & AT_EMPTY_PATH) != 0 && is_empty(arguments[1]) &&
        (int)arguments[0] != AT_FDCWD) {
        return descriptors_fstat((const long[]){arguments[0], arguments[2]});
    }
    struct inode *inode = NULL;
    const long result = paths_find(arguments[0], arguments[1], arguments[3], &inode);
    if (result == 0) {
        inode_describe(inode, status);
    }
    return disk_finish(result, "stat %s", paths_label(arguments[1]));
}

/* libc then answers from fstatat. */
long paths_statx(const long *arguments)
{
    (void)arguments;
    return -ENOSYS;
}

long paths_faccessat2(const long *arguments)
{
    if (descriptors_device_at(arguments[1]) != NULL) {
        return 0;
    }
    struct inode *inode = NULL;
    long result = paths_find(arguments[0], arguments[1], arguments[3], &inode);
    if (result == 0 && !inode_permits(inode, (int)arguments[2])) {
        result = -EACCES;
    }
    return disk_finish(result, "access %s", paths_label(arguments[1]));
}

long paths_readlinkat(const long *arguments)
{
    struct inode *link = NULL;
    long result = paths_find(arguments[0], arguments[1], AT_SYMLINK_NOFOLLOW, &link);
    if (result == 0) {
        result = S_ISLNK(link->mode) && (int)arguments[3] > 0 ? inode_load(link) : -EINVAL;
    }
    if (result == 0) {
        result = MIN((int)arguments[3], (long)link->content.size);
        content_read(&link->content, 0, (void *)arguments[2], (size_t)result);
    }
    return result;
}

long paths_truncate(const long *arguments)
{
    struct inode *inode = NULL;
    long result = paths_find(AT_FDCWD, arguments[0], 0, &inode);
    result = result < 0 ? result : open_existing(inode, O_WRONLY);
    result = result < 0 ? result : file_truncate(inode, arguments[1]);
    return disk_finish(result, "truncate %s to %ld", paths_label(arguments[0]), arguments[1]);
}

static long change_mode(const long *arguments)
{
    struct inode *inode = NULL;
    const long result = paths_find(arguments[0], arguments[1], arguments[3], &inode);
    if (result < 0) {
        return result;
    }
    inode->mode = (inode->mode & S_IFMT) | ((mode_t)arguments[2] & ALLPERMS);
    inode->changed = disk_time(inode->disk);
    return disk_finish(0, "chmod %s to %03o", inode_label(inode), inode->mode & ALLPERMS);
}

static bool keeps_owner(long owner)
{
    return (uid_t)owner == NODE_USER_ID || (uid_t)owner == (uid_t)-1;
}

long paths_fchownat(const long *arguments)
{
    struct inode *inode = NULL;
    const long result = paths_find(arguments[0], arguments[1], arguments[4], &inode);
    return result < 0 || (keeps_owner(arguments[2]) && keeps_owner(arguments[3])) ? result : -EPERM;
}

static void set_time(const struct inode *inode, bt_time *time, const struct timespec *given)
{
    if (given == NULL || given->tv_nsec == UTIME_NOW) {
        *time = disk_time(inode->disk);
    } else if (given->tv_nsec != UTIME_OMIT) {
        const int64_t most = INT64_MAX / BT_SECONDS(1) - 1;
        *time = BT_SECONDS(MAX(-most, MIN(given->tv_sec, most))) + given->tv_nsec % BT_SECONDS(1);
    }
}

long paths_utimensat(const long *arguments)
{
    const struct timespec *times = (const struct timespec *)arguments[2];
    struct inode *inode = NULL;
    const long result = paths_find(arguments[0], arguments[1],
                                   arguments[1] == 0 ? AT_EMPTY_PATH : arguments[3], &inode);
    if (result == 0) {
        set_time(inode, &inode->accessed, times);
        set_time(inode, &inode->modified, times == NULL ? NULL : times + 1);
        set_time(inode, &inode->changed, NULL);
    }
    return result;
}

static long describe_disk(const long *arguments)
{
    enum {
        BLOCKS = 1 << 28
    };
    struct inode *inode = NULL;
    const long result = paths_find(arguments[0], arguments[1], arguments[3], &inode);
    if (result == 0) {
        *(struct statfs *)arguments[2] = (struct statfs){.f_type = EXT4_SUPER_MAGIC,
                                                         .f_bsize = PAGE_BYTES,
                                                         .f_frsize = PAGE_BYTES,
                                                         .f_blocks = BLOCKS,
                                                         .f_bfree = BLOCKS,
                                                         .f_bavail = BLOCKS,
                                                         .f_files = BLOCKS,
                                                         .f_ffree = BLOCKS,
                                                         .f_namelen = NAME_MAX};
    }
    return result;
}

long paths_getcwd(const long *arguments)
{
    struct inode *working = disk_current()->working;
    SCOPED(text_free) struct text path = {0};
    path_of_directory(working, &path);
    const long result = working->links == 0                ? -ENOENT
                        : path.size < (size_t)arguments[1] ? (long)path.size + 1
                                                           : -ERANGE;
    if (result > 0) {
        memcpy((char *)arguments[0], path.bytes, path.size + 1);
    }
    return result;
}

static long change_directory(const long *arguments)
{
    struct inode *inode = NULL;
    const long result = paths_find(arguments[0], arguments[1], arguments[2], &inode);
    if (result < 0 || !S_ISDIR(inode->mode) || !inode_permits(inode, X_OK)) {
        return result < 0 ? result : S_ISDIR(inode->mode) ? -EACCES : -ENOTDIR;
    }
    inode->disk->working = inode;
    return disk_finish(0, "chdir %s", inode_label(inode));
}

long paths_umask(const long *arguments)
{
    struct disk *disk = disk_current();
    const mode_t old = disk->creation_mask;
    disk->creation_mask = (mode_t)arguments[0] & ACCESSPERMS;
    return old;
}

HANDLE_AS(paths_open, paths_openat, AT_FDCWD, arguments[0], arguments[1], arguments[2])
HANDLE_AS(paths_creat, paths_open, arguments[0], O_CREAT | O_WRONLY | O_TRUNC, arguments[1])
HANDLE_AS(paths_stat, paths_fstatat, AT_FDCWD, arguments[0], arguments[1])
HANDLE_AS(paths_lstat, paths_fstatat, AT_FDCWD, arguments[0], arguments[1], AT_SYMLINK_NOFOLLOW)
HANDLE_AS(paths_faccessat, paths_faccessat2, arguments[0], arguments[1], arguments[2])
HANDLE_AS(paths_access, paths_faccessat2, AT_FDCWD, arguments[0], arguments[1])
HANDLE_AS(paths_readlink, paths_readlinkat, AT_FDCWD, arguments[0], arguments[1], arguments[2])
HANDLE_AS(paths_fchmodat, change_mode, arguments[0], arguments[1], arguments[2])
HANDLE_AS(paths_chmod, change_mode, AT_FDCWD, arguments[0], arguments[1])
HANDLE_AS(paths_fchmod, change_mode, arguments[0], 0, arguments[1], AT_EMPTY_PATH)
HANDLE_AS(paths_chown, paths_fchownat, AT_FDCWD, arguments[0], arguments[1], arguments[2])
HANDLE_AS(paths_lchown, paths_fchownat, AT_FDCWD, arguments[0], arguments[1], arguments[2],
          AT_SYMLINK_NOFOLLOW)
HANDLE_AS(paths_fchown, paths_fchownat, arguments[0], 0, arguments[1], arguments[2], AT_EMPTY_PATH)
HANDLE_AS(paths_statfs, describe_disk, AT_FDCWD, arguments[0], arguments[1])
HANDLE_AS(paths_fstatfs, describe_disk, arguments[0], 0, arguments[1], AT_EMPTY_PATH)
HANDLE_AS(paths_chdir, change_directory, AT_FDCWD, arguments[0])
HANDLE_AS(paths_fchdir, change_directory, arguments[0], 0, AT_EMPTY_PATH)
