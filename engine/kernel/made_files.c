/* The parts of /dev, /proc and /sys that ordinary programs read. */
#include "engine/base/array.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/kernel/descriptors.h"
#include "engine/kernel/devices.h"
#include "engine/kernel/disk_file.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/process.h"
#include "engine/memory/area.h"
#include "engine/memory/image.h"
#include "engine/memory/space.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/path.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/types.h>

enum {
    DIRECTORY = S_IFDIR | 0555,
    READABLE = S_IFREG | 0444,
    LINK = S_IFLNK | 0777,
    DEVICE = S_IFCHR | 0666
};

static void write_executable(const char *path, struct made_file *file)
{
    (void)path;
    text_append(&file->text, process_current()->executable);
}

static void write_descriptor(const char *path, struct made_file *file)
{
    struct open_file *open = descriptors_find(strtol(strrchr(path, '/') + 1, NULL, 10));
    if (open == NULL) {
        file->mode = 0;
    } else if (disk_file_of(open) != NULL && disk_file_of(open)->inode->links > 0) {
        path_of_inode(disk_file_of(open)->inode, &file->text);
    } else {
        text_append(&file->text, open_file_label(open));
        file->object = open;
    }
}

static void write_areas(const area_array *areas, struct text *out)
{
    ARRAY_EACH (area, areas) {
        const char *path =
            area->image != NULL && area->image->path != NULL ? area->image->path : "";
        text_format(out, "%08" PRIxPTR "-%08" PRIxPTR " %c%c%c%c %08" PRIx64 " 00:00 %d %s\n",
                    area->start, area->end, (area->protection & PROT_READ) != 0 ? 'r' : '-',
                    (area->protection & PROT_WRITE) != 0 ? 'w' : '-',
                    (area->protection & PROT_EXEC) != 0 ? 'x' : '-',
                    (area->flags & AREA_SHARED) != 0 ? 's' : 'p', area->offset, *path != '\0',
                    path);
    }
}

static void write_maps(const char *path, struct made_file *file)
{
    (void)path;
    area_array all = {0};
    ARRAY_EACH (area, &process_current()->space->common.areas) {
        areas_put(&all, *area);
    }
    ARRAY_EACH (area, &process_current()->space->own.areas) {
        areas_put(&all, *area);
    }
    write_areas(&all, &file->text);
}

static const struct {
    const char *pattern; /* fnmatch's, extended */
    mode_t mode;
    unsigned minor;
    const char *text;
    void (*write)(const char *path, struct made_file *file);
} files[] = {
    {"/@(dev|proc|sys|proc/self|proc/self/fd|sys/devices|sys/devices/system|sys/devices/system/"
     "cpu)",
     .mode = DIRECTORY},
    {"/dev/null", DEVICE, .minor = DEVICE_NULL},
    {"/dev/zero", DEVICE, .minor = DEVICE_ZERO},
    {"/dev/full", DEVICE, .minor = DEVICE_FULL},
    {"/dev/random", DEVICE, .minor = DEVICE_RANDOM},
    {"/dev/urandom", DEVICE, .minor = DEVICE_URANDOM},
    {"/dev/fd", LINK, .text = "/proc/self/fd"},
    {"/dev/stdin", LINK, .text = "/proc/self/fd/0"},
    {"/dev/stdout", LINK, .text = "/proc/self/fd/1"},
    {"/dev/stderr", LINK, .text = "/proc/self/fd/2"},
    {"/proc/self/exe", LINK, .write = write_executable},
    {"/proc/self/fd/+([0-9])", LINK, .write = write_descriptor},
    {"/proc/self/maps", READABLE, .write = write_maps},
    {"/sys/devices/system/cpu/@(online|possible|present)", READABLE, .text = "0-3\n"},
};

struct made_file made_file_at(const char *path)
{
    struct made_file file = {0};
    for (size_t at = 0; at < ARRAY_LENGTH(files); at++) {
        if (fnmatch(files[at].pattern, path, FNM_EXTMATCH | FNM_PATHNAME) == 0) {
            file.mode = files[at].mode;
            file.device = files[at].minor == 0 ? 0 : makedev(DEVICE_MAJOR, files[at].minor);
            text_append(&file.text, files[at].text == NULL ? "" : files[at].text);
            if (files[at].write != NULL) {
                files[at].write(path, &file);
            }
            break;
        }
    }
    return file;
}
