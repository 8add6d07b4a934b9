#include "recorder/program/program.h"

#include "engine/protocol/channel.h"
#include "formats/support/interrupt.h"
#include "recorder/program/builds.h"
#include "recorder/program/store.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <inttypes.h>
#include <stdio.h>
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

bool program_build(struct program *program, struct compilation compilation, const char *folder,
                   struct error *error)
{
    SCOPED(text_free) struct text scratch = {0};
    SCOPED(text_free) struct text path = {0};
    bool built = store_reserve(folder, "build", ".part", &scratch, error);
    if (built) {
        compilation.output = text_string(&scratch);
        interrupt_push_partial(compilation.output);
        built = compile_program(&compilation, error) &&
                builds_add(compilation.output, compilation.sources[0], &path, error);
        if (!built) {
            unlink(compilation.output);
        }
        interrupt_pop_partial();
    }
    built = built && program_open(program, text_string(&path), error);
    return built;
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
