#include "formats/support/file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/support/interrupt.h"

bool file_read(const char *path, size_t size_max, struct text *contents, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        return error_set(error, "%s: %s", path, strerror(errno));
    }
    char block[1 << 16];
    size_t total = 0;
    while (total <= size_max && !feof(file) && !ferror(file)) {
        const size_t size = fread(block, 1, sizeof block, file);
        text_append_bytes(contents, block, size);
        total += size;
    }
    const int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause != 0) {
        return error_set(error, "%s: %s", path, strerror(cause));
    }
    return total <= size_max ||
           error_set(error, "%s: larger than the limit of %zu bytes", path, size_max);
}

/* The name is opened exclusively and numbered, because processes in different containers can share
 * an id, and someone may have put a link there. */
FILE *file_create_beside(const char *path, struct text *scratch)
{
    for (unsigned number = 0;; number++) {
        text_truncate(scratch, 0);
        text_append_bytes(scratch, path, (size_t)(basename(path) - path));
        text_format(scratch, ".backtick-%ld-%u.part", (long)getpid(), number);
        FILE *file = fopen(text_string(scratch), "wbxe");
        if (file != NULL || errno != EEXIST) {
            return file;
        }
    }
}

void file_make_parents(char *path, mode_t mode)
{
    for (char *slash = strchr(path, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, mode);
        *slash = '/';
    }
}

static bool write_and_close(FILE *file, const void *bytes, size_t size)
{
    const bool written = fwrite(bytes, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

/* Returns false with errno set. The new file keeps the old one's permissions. */
static bool replace(const char *path, const void *bytes, size_t size)
{
    struct text scratch = {0};
    FILE *file = file_create_beside(path, &scratch);
    interrupt_push_partial(text_string(&scratch));
    struct stat old;
    if (file != NULL && lstat(path, &old) == 0 && S_ISREG(old.st_mode)) {
        fchmod(fileno(file), old.st_mode & ACCESSPERMS);
    }
    const bool replaced = file != NULL && write_and_close(file, bytes, size) &&
                          rename(text_string(&scratch), path) == 0;
    const int cause = errno;
    if (file != NULL && !replaced) {
        unlink(text_string(&scratch));
    }
    interrupt_pop_partial();
    text_free(&scratch);
    errno = cause;
    return replaced;
}

bool file_replace(const char *path, const void *bytes, size_t size, struct error *error)
{
    return replace(path, bytes, size) || error_set(error, "%s: %s", path, strerror(errno));
}

bool file_write(const char *path, const void *bytes, size_t size, struct error *error)
{
    struct stat status;
    bool written = false;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        FILE *file = fopen(path, "wbe");
        written = file != NULL && write_and_close(file, bytes, size);
    } else {
        /* Through a symbolic link, it is the target that is replaced. */
        char *target = realpath(path, NULL);
        written = replace(target == NULL ? path : target, bytes, size);
        free(target);
    }
    return written || error_set(error, "%s: %s", path, strerror(errno));
}

bool file_copy(const char *from, const char *to, struct error *error)
{
    SCOPED(text_free) struct text contents = {0};
    return file_read(from, SIZE_MAX - 1, &contents, error) &&
           file_write(to, text_string(&contents), contents.size, error);
}

bool file_is_same(const char *left, const char *right)
{
    struct stat first;
    struct stat second;
    return stat(left, &first) == 0 && stat(right, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

const char *file_path_from(const char *folder, const char *path)
{
    const size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && path[size] == '/' ? path + size + 1 : path;
}
