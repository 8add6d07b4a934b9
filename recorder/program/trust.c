#include "recorder/program/trust.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "formats/support/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* From the hash of a path to that of its identity. */
static struct map granted;

static void describe_identity(const struct program *program, struct text *out)
{
    const struct stat *status = &program->status;
    text_format(out, "%ju %jd %jd.%09ld %s\n", (uintmax_t)status->st_ino, (intmax_t)status->st_size,
                (intmax_t)status->st_ctim.tv_sec, status->st_ctim.tv_nsec, program->path);
}

/* Each program has a file of its own, so that invocations need no lock. A relative folder would
 * depend on where the command is run, and so counts as none: `path` then stays empty. */
static void read_entry(const struct program *program, struct text *path, struct text *entry)
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (state != NULL && state[0] == '/') {
        text_append(path, state);
    } else if (home != NULL && home[0] == '/') {
        text_format(path, "%s/.local/state", home);
    } else {
        return;
    }
    text_format(path, "/backtick/programs/%016" PRIx64, hash_string(program->path, 0));
    file_read(text_string(path), 2 * PATH_MAX, entry, &error_ignored);
}

void trust_grant(const struct program *program)
{
    SCOPED(text_free) struct text identity = {0};
    SCOPED(text_free) struct text entry = {0};
    SCOPED(text_free) struct text path = {0};
    describe_identity(program, &identity);
    map_put(&granted, hash_string(program->path, 0), MAP_NUMBER(hash_string(identity.bytes, 0)));
    read_entry(program, &path, &entry);
    if (strcmp(text_string(&entry), identity.bytes) != 0 && path.size > 0) {
        file_make_parents(path.bytes, 0700);
        file_replace(path.bytes, identity.bytes, identity.size, &error_ignored);
    }
}

bool trust_check(const struct program *program, struct error *error)
{
    SCOPED(text_free) struct text identity = {0};
    SCOPED(text_free) struct text entry = {0};
    SCOPED(text_free) struct text path = {0};
    describe_identity(program, &identity);
    read_entry(program, &path, &entry);
    return strcmp(text_string(&entry), identity.bytes) == 0 ||
           map_get(&granted, hash_string(program->path, 0)).number ==
               hash_string(identity.bytes, 0) ||
           error_set(error,
                     entry.size > 0 ? "%s has changed since you last ran it"
                                    : "%s is not a program that you have run here",
                     program->path);
}
