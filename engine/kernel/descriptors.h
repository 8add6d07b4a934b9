/* A process's descriptors.
 *
 * The nodes of a test share their memory, where a number or a FILE may outlive a crash or reach
 * another node. So their processes draw on one set of numbers, a crash frees none, and a stale one
 * never reaches a file that was opened later. The devices that they open belong to them all. */
#pragma once

#include "engine/base/array.h"
#include "engine/base/map.h"

#include <stdbool.h>
#include <stddef.h>

struct open_file;

struct descriptor {
    struct open_file *file;
    bool closes_on_exec;
};

/* What nodes share. */
struct descriptor_pool {
    struct map devices; /* descriptors, by number */
    struct map counts;  /* how many nodes have or had each number */
};

struct descriptor_table {
    struct map own;               /* descriptors, by number */
    struct descriptor_pool *pool; /* NULL unless the process is a node of a test */
};

/* These act on the calling process. The first gives NULL for a number that is not open. */
struct open_file *descriptors_find(long number);
struct descriptor *descriptors_entry(long number);

/* Fails the call being served with EBADF instead. The call holds the file until it ends, so use it
 * for the one file that a call may block on. */
struct open_file *descriptors_need(long number);

/* Fails the call being served with EMFILE unless this many more can be added. */
void descriptors_need_room(size_t count);
bool descriptors_have_room(size_t count);

/* Gives the file the lowest free number from `least` on, and a hold. There must be room. */
long descriptors_add(struct open_file *file, unsigned least, bool closes_on_exec);
/* The same for this number, which is closed first if it is open. */
void descriptors_put(struct open_file *file, unsigned number, bool closes_on_exec);

/* It must be open. */
void descriptors_close(unsigned number);

/* Whether it is a file that only another node, or an earlier boot, may use. */
bool descriptors_is_foreign(int number);

/* A process's open numbers in order. Free the list. */
struct process;
typedef ARRAY(unsigned) number_array;
number_array descriptors_list(const struct process *process);
struct descriptor *descriptors_entry_of(const struct process *process, unsigned number);

void descriptors_copy(const struct process *parent, struct process *child);
void descriptors_close_all(struct process *process);
