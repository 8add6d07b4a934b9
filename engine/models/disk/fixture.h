/* The real file system, which every disk starts as a copy of. It is only ever read. A worker reads
 * each thing once, so all of its runs see the same. */
#pragma once

#include "engine/base/map.h"
#include "engine/base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

struct fixture {
    struct text path;
    const char *name;
    mode_t mode; /* 0 if there is no such file. Only the type and the execute bit are real. */
    uint64_t size;
    struct timespec modified;
    const char *bytes;   /* once loaded: a file's contents or a link's target */
    struct image *image; /* of a file, once loaded */
    unsigned misses;     /* names that were looked for in vain */
    struct map children; /* by the hash of their names */
    bool is_examined, is_listed, is_list_whole;
};

/* Before the snapshot: notes the folder that backtick was started in. */
void fixture_start(void);
/* Empty if it has been deleted. */
const char *fixture_real_folder(void);

struct fixture *fixture_root(void);
/* A file that is in no folder, such as the shim. Its path must be absolute. */
struct fixture *fixture_apart(const char *path);

/* One that holds this text, and is in no folder either. */
struct fixture *fixture_of_text(const char *text);

/* Visits the path of each file that has been loaded, except those that are apart. */
void fixture_visit_loaded(void (*visit)(const char *path));

/* NULL if there is none. */
struct fixture *fixture_child(struct fixture *directory, const char *name);
/* backtick's own output grows between a search and its replay, so no listing has it. Only the boot
 * can find it by name, since the program may lie there. */
bool fixture_is_hidden(const char *name);

/* Fills `children`. */
void fixture_list(struct fixture *directory);
/* Fills `bytes`, or returns a negative errno. */
long fixture_load(struct fixture *fixture);
