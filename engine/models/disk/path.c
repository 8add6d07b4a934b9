#include "engine/models/disk/path.h"

#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/job.h"
#include "engine/core/node.h"
#include "engine/models/disk/content.h"
#include "engine/models/disk/fixture.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SYMBOLIC_LINKS_MAX = 40
};

static long walk(struct inode *start, const char *path, enum path_ending ending,
                 struct place *place, int *links_left);

static long follow(struct place *place, int *links_left)
{
    struct inode *link = place->inode;
    const long loaded = --*links_left < 0 ? -ELOOP : inode_load(link);
    if (loaded < 0) {
        return loaded;
    }
    if (link->target != NULL) {
        *place = (struct place){.inode = link->target};
        return 0;
    }
    const size_t size = link->content.size;
    char *target = memory_resize(NULL, 0, size + 1);
    content_read(&link->content, 0, target, size);
    target[size] = '\0';
    const long result = walk(place->entry->directory, target, PATH_FOLLOWS, place, links_left);
    memory_resize(target, size + 1, 0);
    return result;
}

static long step(struct place *place, const char *part, size_t size)
{
    struct inode *directory = place->inode;
    if (directory == NULL || !S_ISDIR(directory->mode)) {
        return directory == NULL ? -ENOENT : -ENOTDIR;
    }
    if (!inode_permits(directory, X_OK)) {
        return -EACCES;
    }
    if (size > NAME_MAX) {
        return -ENAMETOOLONG;
    }
    char name[NAME_MAX + 1];
    *(char *)mempcpy(name, part, size) = '\0';
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
        *place = (struct place){.inode = size == 1 ? directory : inode_parent(directory)};
        return 0;
    }
    struct dir_entry *entry = entry_get(directory, name);
    *place = (struct place){.entry = entry, .inode = entry->inode};
    return directory->links == 0 ? -ENOENT : 0;
}

static long walk(struct inode *start, const char *path, enum path_ending ending,
                 struct place *place, int *links_left)
{
    *place = (struct place){.inode = *path == '/' ? start->disk->root : start};
    for (path += strspn(path, "/"); *path != '\0';) {
        const size_t size = strcspn(path, "/");
        const bool has_slash = path[size] == '/';
        long result = step(place, path, size);
        path += size + strspn(path + size, "/");
        const bool follows =
            *path != '\0' || ending == PATH_FOLLOWS || (ending == PATH_STOPS && has_slash);
        if (result == 0 && follows && place->inode != NULL && S_ISLNK(place->inode->mode) &&
            place->inode->object == NULL) {
            result = follow(place, links_left);
        }
        if (result < 0) {
            return result;
        }
        place->has_slash |= has_slash;
    }
    const bool lacks_directory =
        place->has_slash && place->inode != NULL && !S_ISDIR(place->inode->mode);
    return lacks_directory && ending != PATH_NAMES ? -ENOTDIR : 0;
}

long path_resolve(struct inode *start, const char *path, enum path_ending ending,
                  struct place *place)
{
    int links_left = SYMBOLIC_LINKS_MAX;
    *place = (struct place){0};
    if (path == NULL || *path == '\0') {
        return path == NULL ? -EFAULT : -ENOENT;
    }
    return strlen(path) >= PATH_MAX ? -ENAMETOOLONG : walk(start, path, ending, place, &links_left);
}

void path_of_inode(struct inode *inode, struct text *out)
{
    const char *label = inode_label(inode);
    const char *home = channel->is_exec != 0 ? fixture_real_folder() : DISK_HOME;
    const bool is_home = inode == inode->disk->home;
    if (*label != '/') {
        text_format(out, "%s%s", home, is_home || strcmp(home, "/") == 0 ? "" : "/");
    }
    text_append(out, is_home ? "" : label);
}
