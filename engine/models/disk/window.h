/* A file's *window*: real shared memory that its shared mappings map. A write to the file is copied
 * there at once. What is stored through a mapping is found by comparison whenever it could matter,
 * and then counts as a write, which a power loss may take like any other. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct disk;
struct inode;

/* The content must be loaded. */
struct image *window_open(struct inode *inode, bool is_writable);

/* Takes in what mappings have stored in a range. These three accept an inode that has no window. */
void window_collect(struct inode *inode, uint64_t start, uint64_t end);
void window_collect_for_sync(struct inode *inode);

/* After a change to that range or to the size. */
void window_refresh(struct inode *inode, uint64_t start, uint64_t end);

/* As the power fails. The mappings that a node leaves in the memory that nodes share then lead to
 * no file. */
void window_close_all(struct disk *disk);
