/* What the system calls that take a path share. */
#pragma once

#include "engine/models/disk/path.h"

#include <sys/types.h>

struct dir_entry;
struct inode;
struct place;

/* Comes before the boot. The function sees each path first, and may make the file that it names. */
void paths_prepare_with(void (*function)(const char *path));

/* Resolves a call's pair of a directory's descriptor and a path. */
long paths_resolve(long directory, long path, enum path_ending ending, struct place *place);
/* The same for a file that must exist, with AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
long paths_find(long directory, long path, long flags, struct inode **inode);
/* Gives a new file its name, which is free. */
long paths_create(const char *call, struct dir_entry *entry, struct inode *inode);
/* -EACCES if the entry's directory may not be changed. */
long paths_check_change(const struct dir_entry *entry);
/* For the trace: a path as the program gave it, without the home. */
const char *paths_label(long path);

/* Makes a file of this mode under a name that must be free. It then leads to `object`. */
long paths_make_node(long directory, long path, mode_t mode, void *object);
