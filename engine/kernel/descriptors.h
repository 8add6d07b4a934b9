/* The descriptors that a run can use. Those of devices, the standard three among them, are shared
 * by all nodes. That of a file belongs to the node which opened it, and dies with it. */
#pragma once

#include "engine/models/disk/file.h"

/* Before the snapshot: notes the real descriptors that are to last. */
void descriptors_start(void);
/* Closes every other real one and goes back to the first working folder and umask, so that each
 * run's bt_allow meets the same process. */
void descriptors_reset_real(void);

/* The running node's open file of that number, or NULL. */
struct file *descriptors_file(long number);
/* Whether it is a file that only another node, or an earlier boot, may use. */
bool descriptors_is_foreign(int number);
/* For a number that is no file: `result` if it is a device, and otherwise -EBADF. */
long descriptors_if_device(long number, long result);
/* -EMFILE if the node has no room for another. */
long descriptors_check_room(const struct disk *disk);
/* Returns its number. */
long descriptors_add_file(struct file *file, bool closes_on_exec);

/* Reads or writes a file or a device. `offset` may be FILE_HERE. */
long descriptors_transfer(long number, bool writes, const struct iovec *pieces, int count,
                          int64_t offset);

/* NULL if the path is not that of a simulated device. */
const struct device *descriptors_device_at(long path);
long descriptors_add_device(const struct device *device);
long descriptors_describe_device(const struct device *device, struct stat *status);
