/* What the glob of `--ignore KIND:GLOB` matches. */
#pragma once

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

/* The whole of a name or a path, or what follows any of its slashes: "queue.c" and "lib/queue.c"
 * both match "/src/lib/queue.c". */
static inline bool glob_matches_path(const char *glob, const char *path)
{
    while (fnmatch(glob, path, 0) != 0) {
        path = strchr(path, '/');
        if (path == NULL) {
            return false;
        }
        path++;
    }
    return true;
}
