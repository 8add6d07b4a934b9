/* The real file system, which every disk starts as a copy of. It is only ever read. A worker reads
 * each thing once, so all of its runs see the same. */
#pragma once

#include "engine/base/map.h"
#include "engine/base/text.h"

#include <stdbool.h>
#include <sys/types.h>

struct fixture {
    struct text path;
    const char *name;
    mode_t mode; /* 0 if there is no such file. Only the type and the execute bit are real. */
    uint64_t size;
    const char *bytes;   /* once loaded: a file's contents or a link's target */
    struct map children; /* by the hash of their names */
    bool is_examined, is_listed, is_list_whole;
};

/* Before the snapshot: notes the folder that backtick was started in. */
void fixture_start(void);
/* Empty if it has been deleted. */
const char *fixture_real_folder(void);

struct fixture *fixture_root(void);
/* NULL if there is none. Refuses the call being served if it leads into /proc or /sys. */
struct fixture *fixture_child(struct fixture *directory, const char *name);
/* Fills `children`. */
void fixture_list(struct fixture *directory);
/* Fills `bytes`, or returns a negative errno. */
long fixture_load(struct fixture *fixture);
