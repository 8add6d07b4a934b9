#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/base/memory.h"
#include "engine/base/text.h"
#include "engine/core/job.h"
#include "engine/core/node.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/content.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/fixture.h"
#include "engine/models/disk/writes.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <time.h>

enum {
    OWNER_SHIFT = 6,
    STAT_BLOCK_BYTES = 512,
};

struct inode *inode_new(struct disk *disk, mode_t mode)
{
    struct inode *inode = ARENA_NEW(struct inode);
    inode->disk = disk;
    inode->mode = mode;
    inode->is_loaded = true;
    inode->accessed = inode->modified = inode->changed = disk_time(disk);
    return inode;
}

struct inode *inode_of_fixture(struct disk *disk, struct fixture *fixture)
{
    struct inode *inode = inode_new(disk, fixture->mode);
    inode->fixture = fixture;
    inode->is_loaded = S_ISDIR(fixture->mode);
    inode->content.size = fixture->size;
    /* Under exec, make and Python compare them with each other's and with stored ones. */
    inode->accessed = inode->modified = inode->changed =
        channel->is_exec != 0 && !S_ISDIR(fixture->mode)
            ? BT_SECONDS(fixture->modified.tv_sec) + fixture->modified.tv_nsec
            : BT_SECONDS(NODE_EPOCH_SECONDS);
    return inode;
}

static uint64_t number_by_path(const char *path)
{
    return hash_string(path, 0) >> 16 | UINT64_C(1) << 48;
}

static bool is_still(const struct inode *inode, const struct made_file *made)
{
    return inode != NULL && inode->mode == made->mode && inode->object == made->object &&
           inode->target == made->target && inode->content.base_size == made->text.size &&
           (made->text.size == 0 ||
            memcmp(inode->content.base, made->text.bytes, made->text.size) == 0);
}

/* `old` is kept if it can be, since it may be the working folder or hold ordinary files, and since
 * a program may look again and again. */
static struct inode *make_again(struct disk *disk, const char *path, struct inode *old)
{
    struct made_file made = made_file_at(path);
    if (made.mode == 0 || is_still(old, &made)) {
        text_free(&made.text);
        return made.mode == 0 ? NULL : old;
    }
    struct inode *inode = inode_new(disk, made.mode);
    inode->made_path = arena_string(path);
    inode->number = number_by_path(path);
    inode->device = made.device;
    inode->object = made.object;
    inode->target = made.target;
    inode->content =
        (struct content){made.text.size, .base = made.text.bytes, .base_size = made.text.size};
    return inode;
}

struct inode *inode_made_up(struct disk *disk, const char *path)
{
    return make_again(disk, path, NULL);
}

void inode_hold(struct inode *inode)
{
    if (inode != NULL) {
        inode->holds++;
    }
}

void inode_release(struct inode *inode)
{
    if (inode != NULL && --inode->holds == 0 && inode->links == 0) {
        writes_forget(inode);
        content_free(&inode->content);
    }
}

long inode_load(struct inode *inode)
{
    if (inode->is_loaded) {
        return 0;
    }
    if (!S_ISREG(inode->mode) && !S_ISLNK(inode->mode)) {
        call_refuse("that is a real device, pipe or socket");
    }
    const long result = fixture_load(inode->fixture);
    inode->is_loaded = result == 0;
    inode->content.base = inode->fixture->bytes;
    inode->content.size = inode->content.base_size = inode->fixture->size;
    return result;
}

void inode_touch(struct inode *inode)
{
    inode->modified = inode->changed = disk_time(inode->disk);
    inode->is_written = true;
}

/* Numbered when first seen, since how many lie above the home differs from machine to machine. */
uint64_t inode_number(struct inode *inode)
{
    /* Nor must it matter how many libraries the loader has looked at. */
    if (inode->number == 0 && inode->fixture != NULL && !call_hush()) {
        inode->number = number_by_path(inode->fixture->path.bytes);
    } else if (inode->number == 0) {
        inode->number = ++inode->disk->inodes_numbered;
    }
    return inode->number;
}

static struct timespec timespec_of(bt_time time)
{
    const bt_time second = BT_SECONDS(1);
    const bt_time rest = (time % second + second) % second;
    return (struct timespec){(time - rest) / second, rest};
}

void inode_describe(struct inode *inode, struct stat *status)
{
    const uint64_t size = S_ISDIR(inode->mode) ? PAGE_BYTES : inode->content.size;
    *status = (struct stat){.st_dev = inode->disk->device,
                            .st_ino = inode_number(inode),
                            .st_mode = inode->mode,
                            .st_rdev = inode->device,
                            .st_nlink = inode->links,
                            .st_uid = NODE_USER_ID,
                            .st_gid = NODE_USER_ID,
                            .st_size = (off_t)size,
                            .st_blksize = PAGE_BYTES,
                            .st_blocks = (blkcnt_t)(round_up(size, PAGE_BYTES) / STAT_BLOCK_BYTES),
                            .st_atim = timespec_of(inode->accessed),
                            .st_mtim = timespec_of(inode->modified),
                            .st_ctim = timespec_of(inode->changed)};
}

bool inode_permits(const struct inode *inode, int access)
{
    return ((int)(inode->mode >> OWNER_SHIFT) & access) == access;
}

struct inode *inode_parent(struct inode *directory)
{
    return directory->known_as == NULL ? directory : directory->known_as->directory;
}

static struct dir_entry *make_up(struct dir_entry *entry)
{
    const struct inode *directory = entry->directory;
    struct inode *old = entry->inode;
    if (old == NULL || old->made_path != NULL) {
        SCOPED(text_free) struct text path = {0};
        text_append(&path, directory->made_path);
        text_append(&path, "/");
        text_append(&path, entry->name);
        struct inode *inode = make_again(directory->disk, path.bytes, old);
        if (inode != old) {
            entry_set(entry, inode);
        }
    }
    return entry;
}

struct dir_entry *entry_get(struct inode *directory, const char *name)
{
    const size_t size = strlen(name);
    const uint64_t key = hash_bytes(name, size, 0);
    struct dir_entry *entry = map_get(&directory->entries, key).pointer;
    if (entry != NULL) {
        return directory->made_path != NULL ? make_up(entry) : entry;
    }
    entry = arena_allocate(sizeof *entry + size + 1);
    entry->directory = directory;
    entry->key = key;
    memcpy(entry->name, name, size);
    map_put(&directory->entries, key, MAP_POINTER(entry));
    struct fixture *fixture =
        directory->fixture == NULL ? NULL : fixture_child(directory->fixture, name);
    if (fixture != NULL) {
        entry_set(entry, inode_of_fixture(directory->disk, fixture));
    }
    return directory->made_path != NULL ? make_up(entry) : entry;
}

void entry_set(struct dir_entry *entry, struct inode *inode)
{
    if (entry->inode != NULL) {
        entry->inode->links--;
    }
    entry->inode = inode;
    if (inode != NULL) {
        inode->disk->directory_moves += S_ISDIR(inode->mode) && inode->known_as != NULL;
        inode->links++;
        inode->known_as = entry;
    }
}

void entry_get_all(struct inode *directory)
{
    if (directory->made_path != NULL) {
        MAP_EACH (entry, &directory->entries) {
            make_up(entry->value.pointer);
        }
        struct text names = made_file_names(directory->made_path);
        for (size_t at = 0; at < names.size; at += strlen(names.bytes + at) + 1) {
            entry_get(directory, names.bytes + at);
        }
        text_free(&names);
    }
    struct fixture *fixture = directory->fixture;
    if (fixture == NULL) {
        return;
    }
    fixture_list(fixture);
    MAP_EACH (child, &fixture->children) {
        entry_get(directory, ((const struct fixture *)child->value.pointer)->name);
    }
}

const char *entry_label(struct dir_entry *entry)
{
    const struct disk *disk = entry->directory->disk;
    if (entry->directory == disk->home) {
        return entry->name;
    }
    if (entry->label == NULL || entry->label_age != disk->directory_moves) {
        struct text label = {0};
        text_append(&label, entry->directory == disk->root ? "" : inode_label(entry->directory));
        text_append(&label, "/");
        text_append(&label, entry->name);
        entry->label = label.bytes;
        entry->label_age = disk->directory_moves;
    }
    return entry->label;
}

const char *inode_label(struct inode *inode)
{
    if (inode == inode->disk->home || inode == inode->disk->root) {
        return inode == inode->disk->home ? "." : "/";
    }
    return inode->known_as == NULL ? "(unnamed)" : entry_label(inode->known_as);
}
