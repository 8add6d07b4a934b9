/* The system calls that make, move and remove names. Errors are tested in Linux's order. */
#include "engine/base/map.h"
#include "engine/core/node.h"
#include "engine/kernel/call.h"
#include "engine/kernel/calls/paths.h"
#include "engine/kernel/process.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/content.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/links.h"
#include "engine/models/disk/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>

static long find_free_name(long directory, long path, bool is_for_directory,
                           struct dir_entry **entry)
{
    struct place place;
    const long result = paths_resolve(directory, path, PATH_NAMES, &place);
    *entry = place.entry;
    return result < 0                             ? result
           : place.inode != NULL                  ? -EEXIST
           : place.has_slash && !is_for_directory ? -ENOENT
                                                  : 0;
}

SYSCALL(mkdirat, "", CALL_PATH)
{
    struct disk *disk = disk_current();
    struct dir_entry *entry = NULL;
    long result = find_free_name(arguments[0], arguments[1], true, &entry);
    if (result == 0) {
        const mode_t mode =
            (mode_t)arguments[2] & (ACCESSPERMS | S_ISVTX) & ~process_current()->creation_mask;
        result = paths_create("mkdir", entry, inode_new(disk, S_IFDIR | mode));
    }
    return disk_finish(result, "mkdir %s", paths_label(arguments[1]));
}

long paths_make_node(long directory, long path, mode_t mode, void *object)
{
    struct dir_entry *entry = NULL;
    const long result = find_free_name(directory, path, false, &entry);
    if (result < 0) {
        return result;
    }
    struct inode *inode = inode_new(disk_current(), mode & ~process_current()->creation_mask);
    inode->object = object;
    return paths_create("create", entry, inode);
}

SYSCALL(mknodat, "", CALL_PATH)
{
    const mode_t mode = (mode_t)arguments[2] | ((arguments[2] & S_IFMT) == 0 ? S_IFREG : 0);
    const long result = S_ISREG(mode) || S_ISFIFO(mode) || S_ISSOCK(mode)
                            ? paths_make_node(arguments[0], arguments[1], mode, NULL)
                        : S_ISCHR(mode) || S_ISBLK(mode) || S_ISDIR(mode) ? -EPERM
                                                                          : -EINVAL;
    return disk_finish(result, "create %s", paths_label(arguments[1]));
}

SYSCALL(symlinkat, "", CALL_PATH)
{
    const char *target = user_string(arguments[0], PATH_MAX, -ENAMETOOLONG);
    struct disk *disk = disk_current();
    struct dir_entry *entry = NULL;
    long result =
        *target == '\0' ? -ENOENT : find_free_name(arguments[1], arguments[2], false, &entry);
    if (result == 0) {
        struct inode *link = inode_new(disk, S_IFLNK | ACCESSPERMS);
        content_write(&link->content, 0, target, strlen(target));
        result = paths_create("symlink", entry, link);
    }
    return disk_finish(result, "symlink %s to %s", paths_label(arguments[2]),
                       paths_label(arguments[0]));
}

SYSCALL(linkat, "", CALL_PATH)
{
    const long flags = (arguments[4] & AT_EMPTY_PATH) |
                       ((arguments[4] & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW);
    struct inode *inode = NULL;
    struct dir_entry *entry = NULL;
    long result = paths_find(arguments[0], arguments[1], flags, &inode);
    if (result == 0) {
        result = find_free_name(arguments[2], arguments[3], false, &entry);
    }
    if (result == 0) {
        result = S_ISDIR(inode->mode) ? -EPERM : paths_create("link", entry, inode);
    }
    return disk_finish(result, "link %s as %s", paths_label(arguments[1]),
                       paths_label(arguments[3]));
}

static bool is_empty_directory(struct inode *directory)
{
    entry_get_all(directory);
    MAP_EACH (entry, &directory->entries) {
        if (((const struct dir_entry *)entry->value.pointer)->inode != NULL) {
            return false;
        }
    }
    return true;
}

/* Whether `inode` is that directory or lies somewhere in it. */
static bool is_within(struct inode *inode, const struct inode *directory)
{
    while (inode != directory && inode != inode_parent(inode)) {
        inode = inode_parent(inode);
    }
    return inode == directory;
}

/* Whether the name may be taken from its file, by something that is or is not a directory. */
static long check_removal(const struct dir_entry *entry, bool is_by_directory)
{
    struct inode *inode = entry->inode;
    if (paths_check_change(entry) < 0) {
        return paths_check_change(entry);
    }
    if (S_ISDIR(inode->mode) != is_by_directory) {
        return is_by_directory ? -ENOTDIR : -EISDIR;
    }
    return inode == inode->disk->home                      ? -EBUSY
           : is_by_directory && !is_empty_directory(inode) ? -ENOTEMPTY
                                                           : 0;
}

static long remove_name(const char *call, const struct place *place, bool is_directory)
{
    if (place->entry == NULL) {
        return is_directory ? -EINVAL : -EISDIR;
    }
    if (place->inode == NULL || (place->has_slash && !S_ISDIR(place->inode->mode))) {
        return place->inode == NULL ? -ENOENT : -ENOTDIR;
    }
    const long result = check_removal(place->entry, is_directory);
    return result < 0 ? result
                      : links_change((struct link_change){
                            .call = call, .from = place->entry, .subject = place->inode});
}

SYSCALL(unlinkat, "", CALL_PATH)
{
    const bool is_directory = (arguments[2] & AT_REMOVEDIR) != 0;
    const char *call = is_directory ? "rmdir" : "unlink";
    struct place place;
    long result = paths_resolve(arguments[0], arguments[1], PATH_NAMES, &place);
    result = result < 0 ? result : remove_name(call, &place, is_directory);
    return disk_finish(result, "%s %s", call, paths_label(arguments[1]));
}

static long move_name(const struct place *from, const struct place *to, bool may_replace)
{
    struct inode *inode = from->inode;
    if (from->entry == NULL || to->entry == NULL) {
        return -EBUSY;
    }
    if (inode == NULL || (to->inode != NULL && !may_replace)) {
        return inode == NULL ? -ENOENT : -EEXIST;
    }
    if (!S_ISDIR(inode->mode) && (from->has_slash || to->has_slash)) {
        return -ENOTDIR;
    }
    if (is_within(to->entry->directory, inode)) {
        return -EINVAL;
    }
    if (is_within(from->entry->directory, to->inode)) {
        return -ENOTEMPTY;
    }
    if (inode == to->inode) {
        return 0;
    }
    long result = is_within(inode->disk->home, inode) ? -EBUSY : paths_check_change(from->entry);
    if (result == 0) {
        result = to->inode == NULL ? paths_check_change(to->entry)
                                   : check_removal(to->entry, S_ISDIR(inode->mode));
    }
    return result < 0
               ? result
               : links_change((struct link_change){
                     .call = "rename", .from = from->entry, .to = to->entry, .subject = inode});
}

SYSCALL(renameat2, "", CALL_PATH)
{
    const unsigned flags = (unsigned)arguments[4];
    struct place from;
    struct place to;
    long result = (flags & ~(unsigned)RENAME_NOREPLACE) != 0
                      ? -EINVAL
                      : paths_resolve(arguments[0], arguments[1], PATH_NAMES, &from);
    result = result < 0 ? result : paths_resolve(arguments[2], arguments[3], PATH_NAMES, &to);
    result = result < 0 ? result : move_name(&from, &to, flags == 0);
    return disk_finish(result, "rename %s to %s", paths_label(arguments[1]),
                       paths_label(arguments[3]));
}

SYSCALL_AS(mkdir, "", CALL_PATH, sys_mkdirat, AT_FDCWD, arguments[0], arguments[1]);
SYSCALL_AS(symlink, "", CALL_PATH, sys_symlinkat, arguments[0], AT_FDCWD, arguments[1]);
SYSCALL_AS(link, "", CALL_PATH, sys_linkat, AT_FDCWD, arguments[0], AT_FDCWD, arguments[1]);
SYSCALL_AS(unlink, "", CALL_PATH, sys_unlinkat, AT_FDCWD, arguments[0]);
SYSCALL_AS(rmdir, "", CALL_PATH, sys_unlinkat, AT_FDCWD, arguments[0], AT_REMOVEDIR);
SYSCALL_AS(rename, "", CALL_PATH, sys_renameat2, AT_FDCWD, arguments[0], AT_FDCWD, arguments[1]);
SYSCALL_AS(renameat, "", CALL_PATH, sys_renameat2, arguments[0], arguments[1], arguments[2],
           arguments[3]);
SYSCALL_AS(mknod, "", CALL_PATH, sys_mknodat, AT_FDCWD, arguments[0], arguments[1]);
