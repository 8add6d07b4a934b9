#include "recorder/program/trust.h"

#include "engine/base/hash.h"
#include "formats/support/file.h"
#include "formats/support/pool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One line of a list. Each is a file of its own, so that invocations need no lock. Its name is a
 * hash that anyone could match, so only its contents count. */
struct entry {
    struct text path; /* empty if the user has no state folder */
    struct text contents;
};

static struct pool granted_pool;
static word_array granted;

static void entry_free(struct entry *entry)
{
    text_free(&entry->path);
    text_free(&entry->contents);
}

/* A relative folder would depend on where the command is run, and so counts as none. */
void trust_name_file(const char *list, const char *key, struct text *path)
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
    text_format(path, "/backtick/%s/%016" PRIx64, list, hash_string(key, 0));
}

static struct entry entry_of_file(const struct program *program)
{
    const struct stat *status = &program->status;
    struct entry entry = {0};
    text_format(&entry.contents, "%ju %jd %jd.%09ld %s\n", (uintmax_t)status->st_ino,
                (intmax_t)status->st_size, (intmax_t)status->st_ctim.tv_sec,
                status->st_ctim.tv_nsec, program->path);
    trust_name_file("programs", program->path, &entry.path);
    return entry;
}

static struct entry entry_of_invocation(const char *path, const struct invocation *invocation)
{
    struct entry entry = {0};
    invocation_describe_fully(invocation, path, &entry.contents);
    trust_name_file("commands", text_string(&entry.contents), &entry.path);
    return entry;
}

static bool is_stored(const struct entry *entry)
{
    SCOPED(text_free) struct text stored = {0};
    return file_read(text_string(&entry->path), entry->contents.size, &stored, &error_ignored) &&
           strcmp(text_string(&stored), text_string(&entry->contents)) == 0;
}

static bool was_granted_here(const struct entry *entry)
{
    ARRAY_EACH (contents, &granted) {
        if (strcmp(*contents, text_string(&entry->contents)) == 0) {
            return true;
        }
    }
    return false;
}

static void grant(struct entry *entry)
{
    if (!was_granted_here(entry)) {
        array_push(&granted, pool_string(&granted_pool, text_string(&entry->contents)));
    }
    if (entry->path.size > 0 && !is_stored(entry)) {
        file_make_parents(entry->path.bytes, 0700);
        file_replace(entry->path.bytes, entry->contents.bytes, entry->contents.size,
                     &error_ignored);
    }
}

void trust_grant_file(const struct program *program)
{
    SCOPED(entry_free) struct entry entry = entry_of_file(program);
    grant(&entry);
}

void trust_grant(const struct program *program)
{
    trust_grant_file(program);
    SCOPED(entry_free)
    struct entry entry = entry_of_invocation(program->path, &program->invocation);
    grant(&entry);
}

bool trust_check_file(const struct program *program, struct error *error)
{
    SCOPED(entry_free) struct entry entry = entry_of_file(program);
    return was_granted_here(&entry) || is_stored(&entry) ||
           error_set(error,
                     access(text_string(&entry.path), F_OK) == 0
                         ? "%s has changed since you last ran it"
                         : "%s is not a program that you have run here",
                     program->path);
}

bool trust_check_invocation(const char *path, const struct invocation *invocation,
                            struct error *error)
{
    SCOPED(entry_free) struct entry entry = entry_of_invocation(path, invocation);
    return was_granted_here(&entry) || is_stored(&entry) ||
           error_set(error,
                     "you have not run %s with the same arguments, environment, input and folder",
                     path);
}

bool trust_check(const struct program *program, struct error *error)
{
    return trust_check_file(program, error) &&
           trust_check_invocation(program->path, &program->invocation, error);
}
