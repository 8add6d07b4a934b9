#include "recorder/program/program.h"

#include "engine/base/hash.h"
#include "engine/protocol/channel.h"
#include "formats/file.h"
#include "recorder/program/store.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static bool read_version(Elf *elf, uint32_t *version)
{
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0) {
        return false;
    }
    for (Elf_Scn *at = elf_nextscn(elf, NULL); at != NULL; at = elf_nextscn(elf, at)) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(at, &header) ? elf_strptr(elf, names, header.sh_name) : "";
        if (name == NULL || strcmp(name, CHANNEL_SECTION) != 0) {
            continue;
        }
        const Elf_Data *data = elf_getdata(at, NULL);
        if (data != NULL && data->d_buf != NULL && data->d_size >= sizeof *version) {
            memcpy(version, data->d_buf, sizeof *version);
            return true;
        }
    }
    return false;
}

static bool inspect(struct program *program, Elf *elf, struct error *error)
{
    uint32_t version = 0;
    if (elf == NULL || !read_version(elf, &version)) {
        return error_set(error, "not a backtick test program; make one with "
                                "'backtick build FILE.c -o PROGRAM'");
    }
    if (version != CHANNEL_VERSION) {
        return error_set(error,
                         "built with another version of backtick (protocol %" PRIu32
                         ", not %d); build it again",
                         version, CHANNEL_VERSION);
    }
    const void *id = NULL;
    const ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
    for (ssize_t at = 0; at < size && at < (ssize_t)sizeof program->build_id / 2; at++) {
        snprintf(program->build_id + 2 * at, 3, "%02x", ((const uint8_t *)id)[at]);
    }
    return access(program->path, X_OK) == 0 || error_set(error, "not executable");
}

bool program_open(struct program *program, const char *path, struct error *error)
{
    *program = (struct program){0};
    /* Without O_NONBLOCK, a named pipe would be waited on for ever. */
    const int file = realpath(path, program->path) == NULL
                         ? -1
                         : open(program->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        return error_set(error, "%s: %s", path, strerror(errno));
    }
    elf_version(EV_CURRENT);
    const bool is_file = fstat(file, &program->status) == 0 && S_ISREG(program->status.st_mode);
    Elf *elf = is_file ? elf_begin(file, ELF_C_READ, NULL) : NULL;
    const bool opened = inspect(program, elf, error) || error_prefix(error, "%s", path);
    elf_end(elf);
    close(file);
    return opened;
}

/* An equal build that is already there may be in use, so it stays. Anything else under that name
 * came from elsewhere, with a checkout perhaps, and must not be run in place of the sources. */
static bool put_in_place(const char *scratch, const struct text *contents, const char *path)
{
    if (renameat2(AT_FDCWD, scratch, AT_FDCWD, path, RENAME_NOREPLACE) == 0) {
        return true;
    }
    struct text there = {0};
    struct error ignored;
    const bool is_equal = access(path, X_OK) == 0 &&
                          file_read(path, contents->size, &there, &ignored) &&
                          there.size == contents->size &&
                          memcmp(text_string(&there), text_string(contents), there.size) == 0;
    text_free(&there);
    return (is_equal ? unlink(scratch) : rename(scratch, path)) == 0;
}

/* Moves FOLDER/scratch to FOLDER/programs/HASH/NAME. Scripts know a program by its base name, so
 * it is the folder that tells builds apart. */
static bool shelve(const char *scratch, const char *source, struct text *path, struct error *error)
{
    struct text contents = {0};
    if (!file_read(scratch, SIZE_MAX - 1, &contents, error)) {
        text_free(&contents);
        return false;
    }
    const uint64_t hash = hash_bytes(text_string(&contents), contents.size, 0);
    text_format(path, "%.*sprograms", (int)(basename(scratch) - scratch), scratch);
    mkdir(text_string(path), 0777);
    text_format(path, "/%016" PRIx64, hash);
    mkdir(text_string(path), 0777);
    /* The folder's time says which build was asked for last. */
    utimensat(AT_FDCWD, text_string(path), NULL, 0);
    const char *name = basename(source);
    const char *dot = strrchr(name, '.');
    text_append(path, "/");
    text_append_bytes(path, name, dot == NULL || dot == name ? strlen(name) : (size_t)(dot - name));
    const bool is_shelved = put_in_place(scratch, &contents, text_string(path)) ||
                            error_set(error, "%s: %s", text_string(path), strerror(errno));
    text_free(&contents);
    return is_shelved;
}

bool program_build(struct program *program, struct compilation compilation, const char *folder,
                   struct error *error)
{
    struct text scratch = {0};
    struct text path = {0};
    bool built = store_reserve(folder, "build", ".part", &scratch, error);
    if (built) {
        compilation.output = text_string(&scratch);
        built = compile_program(&compilation, error) &&
                shelve(compilation.output, compilation.sources[0], &path, error);
        if (!built) {
            unlink(compilation.output);
        }
    }
    built = built && program_open(program, text_string(&path), error);
    text_free(&scratch);
    text_free(&path);
    return built;
}

/* The length of FOLDER/programs if `path` is on a shelf, or else 0. */
static size_t measure_shelf(const char *path)
{
    static const char shelf[] = "/programs/";
    const size_t hash_digits = 16;
    const size_t tail = strlen(shelf) + hash_digits + 1;
    const size_t before_name = (size_t)(basename(path) - path);
    if (before_name < tail || strncmp(path + before_name - tail, shelf, strlen(shelf)) != 0) {
        return 0;
    }
    return before_name - hash_digits - 2;
}

void program_find_latest(const char *path, struct text *latest)
{
    text_append(latest, path);
    struct text candidate = {0};
    const size_t shelf_size = measure_shelf(path);
    text_append_bytes(&candidate, path, shelf_size);
    DIR *shelf = opendir(text_string(&candidate));
    int64_t latest_ns = 0;
    for (const struct dirent *entry; shelf != NULL && (entry = readdir(shelf)) != NULL;) {
        text_truncate(&candidate, shelf_size);
        text_format(&candidate, "/%s/%s", entry->d_name, basename(path));
        struct stat status;
        if (measure_shelf(text_string(&candidate)) == 0 ||
            access(text_string(&candidate), X_OK) != 0 ||
            fstatat(dirfd(shelf), entry->d_name, &status, 0) != 0) {
            continue;
        }
        const int64_t time_ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
        if (time_ns > latest_ns) {
            latest_ns = time_ns;
            text_truncate(latest, 0);
            text_append(latest, text_string(&candidate));
        }
    }
    if (shelf != NULL) {
        closedir(shelf);
    }
    text_free(&candidate);
}

bool program_check_unchanged(const struct program *program, struct error *error)
{
    struct stat now;
    const struct stat *then = &program->status;
    return (stat(program->path, &now) == 0 && now.st_ino == then->st_ino &&
            now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == then->st_mtim.tv_nsec) ||
           error_set(error, "%s changed while it was being tested", program->path);
}

const char *program_name(const struct program *program)
{
    return basename(program->path);
}
