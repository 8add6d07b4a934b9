/* A file of the disk, as an open file of the kernel's. */
#pragma once

#include <stdint.h>

struct image;
struct inode;
struct open_file;

/* It has no hold yet. */
struct open_file *disk_file_new(struct inode *inode, int flags);

/* NULL if it is of another kind. */
struct file *disk_file_of(const struct open_file *file);

/* An image to map privately, which holds at least this range of the file as it is now. Returns 0 or
 * a negative errno. */
long disk_file_image(struct inode *inode, uint64_t start, uint64_t end, struct image **image);
