/* The parts of /dev, /proc and /sys that ordinary programs read: a tree of constant tables.
 *
 * Looking a file up only walks the tables. Its text is made when it is read from its start, as on
 * Linux, so its size is 0 and a program that rewinds it sees news. */
#pragma once

#include "engine/kernel/descriptors.h"

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

struct file;
struct made_file;
struct process;
struct text;
struct thread;
struct transfer;

enum {
    MADE_DIRECTORY = S_IFDIR | 0555,
    MADE_READABLE = S_IFREG | 0444,
    MADE_WRITABLE = S_IFREG | 0644,
    MADE_LINK = S_IFLNK | 0777,
    MADE_DEVICE = S_IFCHR | 0666,
    /* The unit of the times in them, which is AT_CLKTCK. */
    MADE_TICKS_PER_SECOND = 100,
};

/* What the numbers in a path have named so far. */
struct made_subject {
    struct process *process; /* the caller, unless the path names another */
    struct thread *thread;   /* NULL if the process has ended */
    unsigned number;         /* the last of them */
};

/* Entries that differ only in a number, which follows their name. */
struct made_series {
    /* Whether there is one of the subject's number. It may narrow the subject. */
    bool (*find)(struct made_subject *subject);
    number_array (*list)(const struct made_subject *subject);
};

struct made_entry {
    const char *name; /* NULL ends a table */
    mode_t mode;
    /* A file's bytes or a link's target: the text, and then what `tell` appends. */
    const char *text;
    void (*tell)(const struct made_subject *subject, struct text *out);
    /* In their place, for a link to something that may have no path. */
    void (*lead)(const struct made_subject *subject, struct made_file *link);
    /* Takes the start of what is written to the file. Returns 0 or a negative errno. */
    long (*take)(const struct made_subject *subject, const char *text);
    const struct made_entry *entries;
    const struct made_series *series;
    unsigned major, minor;
};

#define MADE_FOLDER(name, ...)                                                                     \
    {                                                                                              \
        name, MADE_DIRECTORY, .entries = (const struct made_entry[])                               \
        {                                                                                          \
            __VA_ARGS__,                                                                           \
            {                                                                                      \
                0                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }
#define MADE_TEXT(name, bytes)                                                                     \
    {                                                                                              \
        name, MADE_READABLE, .text = (bytes)                                                       \
    }
#define MADE_BY(name, function)                                                                    \
    {                                                                                              \
        name, MADE_READABLE, .tell = (function)                                                    \
    }

/* /proc and /sys, from made_machine.c; and /proc/PID, from made_process.c. */
extern const struct made_entry made_proc_entries[], made_sys_entries[], made_process_entries[];
extern const struct made_series made_processes;

/* The time since the boot, in that unit. */
long made_files_ticks(void);

/* As the operations of an open file. `text` is where that file keeps what it is reading. */
long made_files_read(struct file *file, struct text *text, struct transfer *transfer);
long made_files_write(struct file *file, struct transfer *transfer);
