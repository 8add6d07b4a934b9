#include "engine/models/disk/fixture.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "engine/core/run.h"
#include "engine/memory/image.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"
#include "engine/platform/system.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    PLAIN_MODE = 0644,
    EXECUTABLE_MODE = 0755,
    MISSES_BEFORE_LISTING = 64,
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
static PERSISTENT ARRAY(const struct fixture *) loaded;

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

bool fixture_is_hidden(const char *name)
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
            if (!fixture_is_hidden(entry->d_name) &&
                map_get(&directory->children, hash_string(entry->d_name, 0)).pointer == NULL) {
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
        fixture->modified = status->st_mtim;
    }
}

struct fixture *fixture_apart(const char *path)
{
    struct fixture *fixture = new_fixture("/", path + 1);
    examine(fixture);
    if (fixture->mode == 0 || fixture_load(fixture) < 0) {
        system_die("cannot read %s; install backtick again", path);
    }
    loaded.count--;
    return fixture;
}

struct fixture *fixture_of_text(const char *text)
{
    struct fixture *fixture = new_fixture("/", "");
    fixture->mode = S_IFREG | PLAIN_MODE;
    fixture->size = strlen(text);
    fixture->image = image_of_text(text);
    fixture->bytes = fixture->image->bytes;
    return fixture;
}

void fixture_visit_loaded(void (*visit)(const char *path))
{
    ARRAY_EACH (fixture, &loaded) {
        visit((*fixture)->path.bytes);
    }
}

struct fixture *fixture_child(struct fixture *directory, const char *name)
{
    /* A listing answers for every missing name at once, and a search may try millions of them. */
    if (directory->misses == MISSES_BEFORE_LISTING) {
        fixture_list(directory);
    }
    struct fixture *child = map_get(&directory->children, hash_string(name, 0)).pointer;
    if (child == NULL && (fixture_is_hidden(name) ? run.is_booting : !directory->is_list_whole)) {
        child = add_child(directory, name);
    }
    if (child != NULL && !child->is_examined) {
        examine(child);
        directory->misses += child->mode == 0;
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
    if (fixture->bytes != NULL) {
        return 0;
    }
    if (S_ISLNK(fixture->mode)) {
        return load_link(fixture);
    }
    const long result = image_open(fixture->path.bytes, fixture->size, &fixture->image);
    if (result == 0) {
        fixture->bytes = fixture->image->bytes;
        array_push(&loaded, fixture);
    }
    return result;
}
