/* The system calls that open a path, ask about it or change its attributes. */
#include "engine/kernel/calls/paths.h"

#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/core/run.h"
#include "engine/core/scheduler.h"
#include "engine/kernel/call.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/devices.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/exec.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/pipe.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/process.h"
#include "engine/kernel/user.h"
#include "engine/memory/coverage.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/content.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/file.h"
#include "engine/models/disk/links.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

static long find_start(long directory, struct inode **inode)
{
    if ((int)directory == AT_FDCWD) {
        struct inode *working = process_current()->working;
        *inode = working != NULL ? working : disk_current()->home;
        return 0;
    }
    const struct open_file *open = descriptors_find(directory);
    const struct file *file = open == NULL ? NULL : disk_file_of(open);
    *inode = file == NULL ? NULL : file->inode;
    return file != NULL ? 0 : open == NULL ? -EBADF : -ENOTDIR;
}

static PERSISTENT void (*prepare)(const char *path);

void paths_prepare_with(void (*function)(const char *path))
{
    prepare = function;
}

long paths_resolve(long directory, long path, enum path_ending ending, struct place *place)
{
    const char *text = user_string(path, PATH_MAX, -ENAMETOOLONG);
    struct inode *start = disk_current()->root;
    *place = (struct place){.inode = call_current()->is_hidden ? exec_loader_file(text) : NULL};
    if (place->inode != NULL) {
        return 0;
    }
    prepare(text);
    const long result = *text == '/' ? 0 : find_start(directory, &start);
    return result < 0 ? result : path_resolve(start, text, ending, place);
}

static bool is_empty(long path)
{
    return path == 0 || *USER_IN(char, path) == '\0';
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
    return inode_permits(entry->directory, W_OK) && entry->directory->made_path == NULL ? 0
                                                                                        : -EACCES;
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
    /* A call that fails early has not looked at all of its paths. */
    const char *text = (const char *)path;
    const size_t readable = user_measure(path, PATH_MAX, PROT_READ);
    if (readable == 0 || strnlen(text, readable) == readable) {
        return path == 0 ? "NULL" : "a bad address";
    }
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
    if (S_ISLNK(inode->mode) && inode->object == NULL) {
        return -ELOOP;
    }
    if (!inode_permits(inode, (reads ? R_OK : 0) | (writes ? W_OK : 0))) {
        return -EACCES;
    }
    const long result = inode_load(inode);
    return result == 0 && (flags & O_TRUNC) != 0 && S_ISREG(inode->mode) ? file_truncate(inode, 0)
                                                                         : result;
}

/* Leaves the file in `place`. */
static long open_place(struct disk *disk, struct place *place, int flags, mode_t mode)
{
    const mode_t file_mode = S_IFREG | (mode & ALLPERMS & ~process_current()->creation_mask);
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
    if (!S_ISDIR(place->inode->mode) && place->entry != NULL) {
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

/* A device is the same for every node and needs no disk, so a property may open one too. gcov's
 * files count as one: the worker writes them, from the counts of all its runs. */
static dev_t device_at(long path)
{
    const char *text = user_string(path, PATH_MAX, -ENAMETOOLONG);
    if (coverage_is_on() && fnmatch("*.gcda", text, 0) == 0) {
        return makedev(DEVICE_MAJOR, DEVICE_NULL);
    }
    struct made_file made =
        strncmp(text, "/dev/", strlen("/dev/")) == 0 ? made_file_at(text) : (struct made_file){0};
    text_free(&made.text);
    return S_ISCHR(made.mode) ? made.device : 0;
}

static int lasting_flags(int flags)
{
    return flags & ~(O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_CLOEXEC);
}

static long add_file(struct inode *inode, dev_t device, int flags)
{
    const bool is_opened = (flags & O_PATH) == 0;
    struct open_file *file = device != 0 && is_opened ? device_open(device, lasting_flags(flags))
                             : S_ISLNK(inode->mode) && is_opened ? inode->object
                             : S_ISREG(inode->mode) || S_ISDIR(inode->mode) || !is_opened
                                 ? disk_file_new(inode, lasting_flags(flags))
                                 : NULL;
    if (file == NULL) {
        return inode != NULL && S_ISFIFO(inode->mode) ? pipe_open_named(inode, flags) : -ENXIO;
    }
    return descriptors_add(file, 0, (flags & O_CLOEXEC) != 0);
}

static void give_way(void)
{
    if (scheduler_current()->is_thread && !call_current()->is_hidden) {
        preempt();
    }
}

SYSCALL(openat, "", CALL_BOOTS | CALL_OBSERVES)
{
    const dev_t device =
        (arguments[2] & (O_PATH | O_DIRECTORY | O_EXCL)) != 0 ? 0 : device_at(arguments[1]);
    if (device != 0) {
        call_hush();
        descriptors_need_room(1);
        return run.phase == PHASE_OBSERVER ? -EMFILE : add_file(NULL, device, (int)arguments[2]);
    }
    give_way();
    struct disk *disk = disk_current();
    const int asked = (int)arguments[2];
    const int flags =
        (asked & O_PATH) != 0 ? asked & (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : asked;
    struct place place = {0};
    descriptors_need_room(1);
    long result = paths_resolve(arguments[0], arguments[1],
                                ending_for((const char *)arguments[1], flags), &place);
    const bool creates = result == 0 && place.inode == NULL && (flags & O_CREAT) != 0;
    if (result == 0) {
        result = open_place(disk, &place, flags, (mode_t)arguments[3]);
    }
    if (result == 0) {
        result = add_file(place.inode, place.inode->device, flags);
    }
    if (result <= -CALL_RESTART) {
        return result;
    }
    const char *verb = creates ? "create" : (flags & O_TRUNC) != 0 ? "open and truncate" : "open";
    return disk_finish(result, "%s %s", verb, paths_label(arguments[1]));
}

SYSCALL(newfstatat, "", CALL_QUERY)
{
    struct stat *status = USER_OUT(struct stat, arguments[2]);
    if ((arguments[3] & AT_EMPTY_PATH) != 0 && is_empty(arguments[1]) &&
        (int)arguments[0] != AT_FDCWD) {
        open_file_describe(descriptors_need(arguments[0]), status);
        return 0;
    }
    give_way();
    struct inode *inode = NULL;
    const long result = paths_find(arguments[0], arguments[1], arguments[3], &inode);
    if (result == 0 && S_ISLNK(inode->mode) && inode->object != NULL &&
        (arguments[3] & AT_SYMLINK_NOFOLLOW) == 0) {
        open_file_describe(inode->object, status);
    } else if (result == 0) {
        inode_describe(inode, status);
    }
    return disk_finish(result, "stat %s", paths_label(arguments[1]));
}

SYSCALL(faccessat2, "", CALL_PATH)
{

    struct inode *inode = NULL;
    long result = paths_find(arguments[0], arguments[1], arguments[3], &inode);
    if (result == 0 && !inode_permits(inode, (int)arguments[2])) {
        result = -EACCES;
    }
    return disk_finish(result, "access %s", paths_label(arguments[1]));
}

SYSCALL(readlinkat, "", CALL_PATH | CALL_QUIET)
{
    struct inode *link = NULL;
    long result = paths_find(arguments[0], arguments[1], AT_SYMLINK_NOFOLLOW, &link);
    if (result == 0) {
        result = S_ISLNK(link->mode) && (int)arguments[3] > 0 ? inode_load(link) : -EINVAL;
    }
    if (result == 0) {
        result = MIN((int)arguments[3], (long)link->content.size);
        content_read(&link->content, 0, user_writable(arguments[2], (size_t)result),
                     (size_t)result);
    }
    return result;
}

SYSCALL(truncate, "", CALL_PATH)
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

SYSCALL(fchownat, "", CALL_PATH | CALL_QUIET)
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

SYSCALL(utimensat, "", CALL_PATH | CALL_QUIET)
{
    const struct timespec *times =
        arguments[2] == 0 ? NULL : user_readable(arguments[2], 2 * sizeof *times);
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
        *USER_OUT(struct statfs, arguments[2]) = (struct statfs){.f_type = EXT4_SUPER_MAGIC,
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

SYSCALL(getcwd, "", CALL_PRIVATE)
{
    struct inode *working = NULL;
    find_start(AT_FDCWD, &working);
    SCOPED(text_free) struct text path = {0};
    path_of_inode(working, &path);
    const long result = working->links == 0                ? -ENOENT
                        : path.size < (size_t)arguments[1] ? (long)path.size + 1
                                                           : -ERANGE;
    if (result > 0) {
        memcpy(user_writable(arguments[0], path.size + 1), path.bytes, path.size + 1);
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
    process_current()->working = inode;
    return disk_finish(0, "chdir %s", inode_label(inode));
}

SYSCALL(umask, "", CALL_PRIVATE)
{
    const mode_t old = process_current()->creation_mask;
    process_current()->creation_mask = (mode_t)arguments[0] & ACCESSPERMS;
    return old;
}

SYSCALL_AS(open, "", CALL_BOOTS | CALL_OBSERVES, sys_openat, AT_FDCWD, arguments[0], arguments[1],
           arguments[2]);
SYSCALL_AS(creat, "", CALL_BOOTS, sys_open, arguments[0], O_CREAT | O_WRONLY | O_TRUNC,
           arguments[1]);
SYSCALL_AS(stat, "", CALL_QUERY, sys_newfstatat, AT_FDCWD, arguments[0], arguments[1]);
SYSCALL_AS(lstat, "", CALL_QUERY, sys_newfstatat, AT_FDCWD, arguments[0], arguments[1],
           AT_SYMLINK_NOFOLLOW);
SYSCALL_AS(faccessat, "", CALL_PATH, sys_faccessat2, arguments[0], arguments[1], arguments[2]);
SYSCALL_AS(access, "", CALL_PATH, sys_faccessat2, AT_FDCWD, arguments[0], arguments[1]);
SYSCALL_AS(readlink, "", CALL_PATH | CALL_QUIET, sys_readlinkat, AT_FDCWD, arguments[0],
           arguments[1], arguments[2]);
SYSCALL_AS(fchmodat, "", CALL_PATH, change_mode, arguments[0], arguments[1], arguments[2]);
SYSCALL_AS(chmod, "", CALL_PATH, change_mode, AT_FDCWD, arguments[0], arguments[1]);
SYSCALL_AS(fchmod, "", CALL_FILE, change_mode, arguments[0], 0, arguments[1], AT_EMPTY_PATH);
SYSCALL_AS(chown, "", CALL_PATH | CALL_QUIET, sys_fchownat, AT_FDCWD, arguments[0], arguments[1],
           arguments[2]);
SYSCALL_AS(lchown, "", CALL_PATH | CALL_QUIET, sys_fchownat, AT_FDCWD, arguments[0], arguments[1],
           arguments[2], AT_SYMLINK_NOFOLLOW);
SYSCALL_AS(fchown, "", CALL_FILE, sys_fchownat, arguments[0], 0, arguments[1], arguments[2],
           AT_EMPTY_PATH);
SYSCALL_AS(statfs, "", CALL_PRIVATE, describe_disk, AT_FDCWD, arguments[0], arguments[1]);
SYSCALL_AS(fstatfs, "", CALL_FILE, describe_disk, arguments[0], 0, arguments[1], AT_EMPTY_PATH);
SYSCALL_AS(chdir, "", CALL_PATH, change_directory, AT_FDCWD, arguments[0]);
SYSCALL_AS(fchdir, "", CALL_FILE, change_directory, arguments[0], 0, AT_EMPTY_PATH);
