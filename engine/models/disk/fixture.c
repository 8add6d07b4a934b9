#include "engine/models/disk/fixture.h"

#include "engine/base/hash.h"
#include "engine/models/disk/caller.h"
#include "engine/platform/arena.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    PLAIN_MODE = 0644,
    EXECUTABLE_MODE = 0755,
};

/* The kernel cannot write to a task's stack or to a global that the run has not yet touched. */
static PERSISTENT union {
    struct stat status;
    char entries[1 << 15];
} reply;

static struct fixture *new_fixture(const char *folder, const char *name)
{
    struct fixture *fixture = arena_allocate_persistent(sizeof *fixture);
    text_append(&fixture->path, folder);
    text_append(&fixture->path, strcmp(folder, "/") == 0 ? "" : "/");
    text_append(&fixture->path, name);
    fixture->name = fixture->path.bytes + fixture->path.size - strlen(name);
    return fixture;
}

static PERSISTENT char real_folder[PATH_MAX];

void fixture_start(void)
{
    SYSTEM_CALL(SYS_getcwd, (long)real_folder, sizeof real_folder);
}

const char *fixture_real_folder(void)
{
    return real_folder;
}

struct fixture *fixture_root(void)
{
    static PERSISTENT struct fixture *root;
    if (root == NULL) {
        root = new_fixture("", "");
        root->mode = S_IFDIR | EXECUTABLE_MODE;
    }
    return root;
}

static struct fixture *add_child(struct fixture *directory, const char *name)
{
    struct fixture *child = new_fixture(directory->path.bytes, name);
    map_put(&directory->children, hash_string(name, 0), MAP_POINTER(child));
    return child;
}

static long open_real(const struct fixture *fixture)
{
    return SYSTEM_CALL(SYS_openat, AT_FDCWD, (long)fixture->path.bytes, O_RDONLY | O_NONBLOCK);
}

/* backtick's own output grows between a search and its replay. */
static bool is_hidden(const char *name)
{
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(name, ".backtick") == 0;
}

void fixture_list(struct fixture *directory)
{
    if (directory->is_listed) {
        return;
    }
    directory->is_listed = true;
    const long descriptor = open_real(directory);
    if (descriptor < 0) {
        return;
    }
    long size = 0;
    while ((size = SYSTEM_CALL(SYS_getdents64, descriptor, (long)reply.entries,
                               sizeof reply.entries)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(reply.entries + at);
            at += entry->d_reclen;
            if (!is_hidden(entry->d_name)) {
                add_child(directory, entry->d_name);
            }
        }
    }
    directory->is_list_whole = size == 0;
    SYSTEM_CALL(SYS_close, descriptor);
}

static void examine(struct fixture *fixture)
{
    const struct stat *status = &reply.status;
    fixture->is_examined = true;
    if (SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, (long)fixture->path.bytes, (long)status,
                    AT_SYMLINK_NOFOLLOW) == 0) {
        fixture->mode = (status->st_mode & S_IFMT) |
                        ((status->st_mode & S_IXUSR) != 0 ? EXECUTABLE_MODE : PLAIN_MODE);
        fixture->size = S_ISDIR(status->st_mode) ? 0 : (uint64_t)status->st_size;
    }
}

struct fixture *fixture_child(struct fixture *directory, const char *name)
{
    if (strcmp(directory->path.bytes, "/proc") == 0 || strcmp(directory->path.bytes, "/sys") == 0) {
        syscall_refuse_with("/proc and /sys describe the real machine, so wrap the statement in "
                            "bt_allow");
    }
    /* A listing answers for every missing name at once, and a search may try millions of them. */
    fixture_list(directory);
    struct fixture *child = map_get(&directory->children, hash_string(name, 0)).pointer;
    if (child == NULL && !directory->is_list_whole) {
        child = add_child(directory, name);
    }
    if (child != NULL && !child->is_examined) {
        examine(child);
    }
    return child == NULL || child->mode == 0 ? NULL : child;
}

static long load_link(struct fixture *link)
{
    const long size = SYSTEM_CALL(SYS_readlinkat, AT_FDCWD, (long)link->path.bytes,
                                  (long)reply.entries, PATH_MAX);
    if (size < 0) {
        return size;
    }
    link->bytes = memcpy(arena_allocate_persistent((size_t)size + 1), reply.entries, (size_t)size);
    link->size = (uint64_t)size;
    return 0;
}

long fixture_load(struct fixture *fixture)
{
    if (fixture->bytes != NULL || fixture->size == 0) {
        return 0;
    }
    if (S_ISLNK(fixture->mode)) {
        return load_link(fixture);
    }
    const long descriptor = open_real(fixture);
    if (descriptor < 0) {
        return descriptor;
    }
    const long start =
        SYSTEM_CALL(SYS_mmap, 0, (long)fixture->size, PROT_READ, MAP_PRIVATE, descriptor);
    SYSTEM_CALL(SYS_close, descriptor);
    if (start < 0) {
        return start;
    }
    fixture->bytes = (const char *)start;
    return 0;
}
