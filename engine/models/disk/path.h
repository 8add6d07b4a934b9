/* Finds what a path names. */
#pragma once

#include "engine/models/disk/disk.h"

#include <stdbool.h>

/* What to do if the last part of a path is a symbolic link. */
enum path_ending {
    PATH_FOLLOWS,
    PATH_STOPS, /* unless a slash comes after it */
    PATH_NAMES, /* never follows, and leaves a final slash for the caller to judge */
};

struct place {
    struct dir_entry *entry; /* NULL if the path ends in ".", ".." or the root */
    struct inode *inode;     /* NULL if the last part is missing */
    bool has_slash;
};

/* Returns 0 or a negative errno. A missing last part is no error. */
long path_resolve(struct inode *start, const char *path, enum path_ending ending,
                  struct place *place);
/* Appends the absolute path of a directory, or the latest of a file. */
void path_of_inode(struct inode *inode, struct text *out);
