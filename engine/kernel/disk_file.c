#include "engine/kernel/disk_file.h"

#include "engine/base/list.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/kernel/call.h"
#include "engine/kernel/made_files.h"
#include "engine/kernel/open_file.h"
#include "engine/kernel/user.h"
#include "engine/memory/image.h"
#include "engine/models/disk/content.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/file.h"
#include "engine/models/disk/fixture.h"
#include "engine/models/disk/window.h"
#include "engine/platform/arena.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/stat.h>

struct disk_file {
    struct open_file open;
    struct file *file;
    struct text made; /* see made_files_read */
};

static bool is_made_up(const struct file *file)
{
    return file->inode->made_path != NULL && S_ISREG(file->inode->mode);
}

static long read_file(struct open_file *file, struct transfer *transfer)
{
    struct disk_file *own = CONTAINER_OF(file, struct disk_file, open);
    if (is_made_up(own->file)) {
        return made_files_read(own->file, &own->made, transfer);
    }
    return file_read(disk_file_of(file), transfer->pieces, transfer->size, transfer->offset);
}

static long write_file(struct open_file *file, struct transfer *transfer)
{
    if (is_made_up(disk_file_of(file))) {
        return made_files_write(disk_file_of(file), transfer);
    }
    disk_file_of(file)->flags = file->flags;
    return file_write(disk_file_of(file), transfer->pieces, transfer->size, transfer->offset);
}

static long control(struct open_file *open, unsigned request, long argument)
{
    const struct file *file = disk_file_of(open);
    if (request != FIONREAD || !S_ISREG(file->inode->mode)) {
        return -ENOTTY;
    }
    *USER_OUT(int, argument) = (int)(file->inode->content.size - file->position);
    return 0;
}

static void describe(struct open_file *file, struct stat *status)
{
    inode_describe(disk_file_of(file)->inode, status);
}

static void close_file(struct open_file *file)
{
    file_close(disk_file_of(file));
    text_free(&CONTAINER_OF(file, struct disk_file, open)->made);
    arena_release(file, sizeof(struct disk_file));
}

static const struct open_file_ops ops = {.points = POINTS_IN_THREADS,
                                         .is_hushed = true,
                                         .is_seekable = true,
                                         .read = read_file,
                                         .write = write_file,
                                         .control = control,
                                         .describe = describe,
                                         .close = close_file};

struct open_file *disk_file_new(struct inode *inode, int flags)
{
    struct disk_file *file = ARENA_NEW(struct disk_file);
    *file = (struct disk_file){{&ops, .flags = flags}, .file = file_new(inode, flags)};
    return &file->open;
}

struct file *disk_file_of(const struct open_file *file)
{
    return file->ops == &ops ? CONTAINER_OF(file, struct disk_file, open)->file : NULL;
}

long disk_file_image(struct inode *inode, uint64_t start, uint64_t end, struct image **image)
{
    const long result = inode_load(inode);
    window_collect(inode, start, end);
    if (result < 0 || (inode->fixture != NULL && !inode->is_written)) {
        *image = result < 0 ? NULL : inode->fixture->image;
        return result;
    }
    /* Such an image lasts only for a run. */
    call_end_boot();
    *image = image_new(inode->content.size);
    content_copy_to(&inode->content, MIN(start, inode->content.size), MIN(end, inode->content.size),
                    *image);
    image_seal(*image);
    return 0;
}
