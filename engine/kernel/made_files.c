#include "engine/kernel/made_files.h"

#include "engine/base/array.h"
#include "engine/base/text.h"
#include "engine/core/node.h"
#include "engine/kernel/devices.h"
#include "engine/kernel/process.h"
#include "engine/kernel/thread.h"
#include "engine/kernel/user.h"
#include "engine/models/disk/caller.h"
#include "engine/models/disk/disk.h"
#include "engine/models/disk/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#define DEVICE(name, number)                                                                       \
    {                                                                                              \
        name, MADE_DEVICE, .major = DEVICE_MAJOR, .minor = (number)                                \
    }

enum {
    TERMINAL_MAJOR = 5,
    NUMBER_DIGITS_MAX = 9,
    TAKEN_BYTES_MAX = 63,
};

static const struct made_entry dev_entries[] = {
    DEVICE("null", DEVICE_NULL),
    DEVICE("zero", DEVICE_ZERO),
    DEVICE("urandom", DEVICE_URANDOM),
    DEVICE("random", DEVICE_RANDOM),
    DEVICE("full", DEVICE_FULL),
    DEVICE("backtick", DEVICE_CONTROL),
    /* No process has a terminal, so opening it gives ENXIO. */
    {"tty", MADE_DEVICE, .major = TERMINAL_MAJOR},
    {"fd", MADE_LINK, .text = "/proc/self/fd"},
    {"stdin", MADE_LINK, .text = "/proc/self/fd/0"},
    {"stdout", MADE_LINK, .text = "/proc/self/fd/1"},
    {"stderr", MADE_LINK, .text = "/proc/self/fd/2"},
    {0},
};

static const struct made_entry root =
    MADE_FOLDER("", {"dev", MADE_DIRECTORY, .entries = dev_entries},
                {"proc", MADE_DIRECTORY, .entries = made_proc_entries},
                {"sys", MADE_DIRECTORY, .entries = made_sys_entries});

static bool has_name(const struct made_entry *entry, const char *name, size_t size,
                     struct made_subject *subject)
{
    const size_t stem = strlen(entry->name);
    if (stem > size || memcmp(entry->name, name, stem) != 0) {
        return false;
    }
    const size_t digits = size - stem;
    if (entry->series == NULL) {
        return digits == 0;
    }
    if (digits == 0 || digits > NUMBER_DIGITS_MAX || strspn(name + stem, "0123456789") != digits ||
        (digits > 1 && name[stem] == '0')) {
        return false;
    }
    subject->number = (unsigned)strtoul(name + stem, NULL, 10);
    return entry->series->find(subject);
}

/* The path is absolute, and passes through no link. NULL if there is no such file. */
static const struct made_entry *find(const char *path, struct made_subject *subject)
{
    const struct made_entry *entry = &root;
    *subject = (struct made_subject){process_current(), .thread = thread_current()};
    for (size_t size = 0; *path == '/'; path += size) {
        size = strcspn(++path, "/");
        entry = entry->entries;
        while (entry != NULL && entry->name != NULL && !has_name(entry, path, size, subject)) {
            entry++;
        }
        if (entry == NULL || entry->name == NULL) {
            return NULL;
        }
    }
    return entry;
}

static void tell(const struct made_entry *entry, const struct made_subject *subject,
                 struct text *out)
{
    if (entry->text != NULL) {
        text_append(out, entry->text);
    }
    if (entry->tell != NULL) {
        entry->tell(subject, out);
    }
}

struct made_file made_file_at(const char *path)
{
    struct made_subject subject;
    const struct made_entry *entry = find(path, &subject);
    if (entry == NULL) {
        return (struct made_file){0};
    }
    struct made_file file = {entry->mode, .device = makedev(entry->major, entry->minor)};
    if (entry->lead != NULL) {
        entry->lead(&subject, &file);
    } else if (S_ISLNK(entry->mode)) {
        tell(entry, &subject, &file.text);
    }
    /* Such as the links of a process that has ended. */
    file.mode = S_ISLNK(file.mode) && file.text.size == 0 ? 0 : file.mode;
    return file;
}

struct text made_file_names(const char *path)
{
    struct made_subject subject;
    const struct made_entry *directory = find(path, &subject);
    struct text names = {0};
    for (const struct made_entry *entry = directory == NULL ? NULL : directory->entries;
         entry != NULL && entry->name != NULL; entry++) {
        if (entry->series == NULL) {
            text_append_bytes(&names, entry->name, strlen(entry->name) + 1);
            continue;
        }
        number_array numbers = entry->series->list(&subject);
        ARRAY_EACH (number, &numbers) {
            text_format(&names, "%s%u%c", entry->name, *number, '\0');
        }
        array_free(&numbers);
    }
    return names;
}

static long read_text(struct file *file, struct text *text, struct transfer *transfer)
{
    const bool is_here = transfer->offset == FILE_HERE;
    const uint64_t start = is_here ? file->position : (uint64_t)transfer->offset;
    if (start == 0 || text->size == 0) {
        struct made_subject subject;
        const struct made_entry *entry = find(file->inode->made_path, &subject);
        if (entry == NULL) {
            return -ESRCH;
        }
        struct text fresh = {0};
        tell(entry, &subject, &fresh);
        text_free(text);
        *text = fresh;
    }
    const size_t size = start < text->size ? MIN(transfer->size, text->size - start) : 0;
    if (size > 0) {
        transfer_put(transfer, text->bytes + start, size);
        file->position += is_here ? size : 0;
    }
    return (long)size;
}

long made_files_read(struct file *file, struct text *text, struct transfer *transfer)
{
    const long result = file_is_readable(file) ? read_text(file, text, transfer) : -EBADF;
    return disk_finish(result, "read %s", file->inode->made_path);
}

long made_files_write(struct file *file, struct transfer *transfer)
{
    char text[TAKEN_BYTES_MAX + 1] = "";
    transfer_get(transfer, text, MIN(transfer->size, TAKEN_BYTES_MAX));
    struct made_subject subject;
    const struct made_entry *entry = find(file->inode->made_path, &subject);
    const long result = !file_is_writable(file) ? -EBADF
                        : entry == NULL         ? -ESRCH
                        : entry->take == NULL   ? -EIO
                                                : entry->take(&subject, text);
    return disk_finish(result < 0 ? result : (long)transfer->size, "write %s",
                       file->inode->made_path);
}
