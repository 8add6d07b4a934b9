#include "recorder/program/builds.h"

#include "engine/base/array.h"
#include "engine/base/hash.h"
#include "formats/support/file.h"
#include "formats/support/pool.h"
#include "formats/trace/trace.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUILDS "programs"
/* In a build's folder, a link to a trace that needs it, which spares the next search for one. */
#define NEEDED_BY ".needed-by"

enum {
    HASH_DIGITS = 16
};

struct build {
    const char *path;
    int64_t time_ns; /* when it was last asked for */
    bool stays;
};
typedef ARRAY(struct build) build_array;

/* "HASH/NAME", or NULL if the path is not that of a build. */
static const char *identity_of(const char *path)
{
    const size_t tail = strlen(BUILDS "/") + HASH_DIGITS + 1;
    const char *name = basename(path);
    if ((size_t)(name - path) < tail || strncmp(name - tail, BUILDS "/", strlen(BUILDS "/")) != 0) {
        return NULL;
    }
    const char *hash = name - HASH_DIGITS - 1;
    return strspn(hash, "0123456789abcdef") == HASH_DIGITS ? hash : NULL;
}

/* The path of another file in the folder of `path`. */
static const char *beside(const char *path, const char *name, struct pool *pool)
{
    return pool_format(pool, "%.*s%s", (int)(basename(path) - path), path, name);
}

/* Those in the same output folder as this one. No link is followed. */
static void list_builds(const char *path, build_array *builds, struct pool *pool)
{
    char *roots[] = {pool_copy(pool, path, (size_t)(identity_of(path) - 1 - path)), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    for (FTSENT *found; walk != NULL && (found = fts_read(walk)) != NULL;) {
        if (found->fts_info == FTS_F && found->fts_level == 2 &&
            identity_of(found->fts_path) != NULL && (found->fts_statp->st_mode & S_IXUSR) != 0) {
            /* The file's own times are part of how a trusted program is known. */
            struct stat folder;
            const bool has_time = stat(beside(found->fts_path, ".", pool), &folder) == 0;
            array_push(builds,
                       (struct build){pool_string(pool, found->fts_path),
                                      .time_ns = has_time ? folder.st_mtim.tv_sec * 1000000000 +
                                                                folder.st_mtim.tv_nsec
                                                          : 0});
        }
    }
    if (walk != NULL) {
        fts_close(walk);
    }
}

static const struct build *find_latest(const build_array *builds, const char *name)
{
    const struct build *latest = NULL;
    ARRAY_EACH (build, builds) {
        if (strcmp(basename(build->path), name) == 0 &&
            (latest == NULL || build->time_ns > latest->time_ns)) {
            latest = build;
        }
    }
    return latest;
}

void builds_find_latest(const char *path, struct text *latest)
{
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) build_array builds = {0};
    if (identity_of(path) != NULL) {
        list_builds(path, &builds, &pool);
    }
    const struct build *found = find_latest(&builds, basename(path));
    text_append(latest, found == NULL ? path : found->path);
}

static void link_to_trace(const struct build *build, const char *trace_path, struct pool *pool)
{
    char absolute[PATH_MAX];
    const char *link = beside(build->path, NEEDED_BY, pool);
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                                     {build->time_ns / 1000000000, build->time_ns % 1000000000}};
    if (!file_is_same(link, trace_path) && realpath(trace_path, absolute) != NULL) {
        unlink(link);
        /* Without the link, the next search only takes longer. */
        (void)!symlink(absolute, link);
        utimensat(AT_FDCWD, beside(build->path, ".", pool), times, 0);
    }
}

/* Marks the build that a trace needs. Returns false if the file cannot be read as a trace, but may
 * be one. */
static bool keep_for_trace(build_array *builds, const char *path, struct pool *pool)
{
    SCOPED(trace_release) struct trace *trace = NULL;
    struct stat status;
    if (!trace_open(&trace, path, &error_ignored)) {
        return stat(path, &status) != 0 || status.st_size == 0;
    }
    const char *identity = identity_of(trace_header(trace)->program);
    ARRAY_EACH (build, builds) {
        if (!build->stays && identity != NULL && strcmp(identity, identity_of(build->path)) == 0) {
            build->stays = true;
            link_to_trace(build, path, pool);
        }
    }
    return true;
}

/* Returns false if it is not known what all of them need. */
static bool keep_for_traces(build_array *builds, const char *folder, struct pool *pool)
{
    char *roots[] = {pool_string(pool, folder), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (walk == NULL) {
        return false;
    }
    bool is_known = true;
    for (FTSENT *found; is_known && (found = fts_read(walk)) != NULL;) {
        if (fnmatch("*.btrace", found->fts_name, 0) == 0) {
            is_known = keep_for_trace(builds, found->fts_path, pool);
        }
    }
    fts_close(walk);
    return is_known;
}

/* Returns a descriptor that holds the lock, or -1. */
static int lock_folder(const char *folder, int operation)
{
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0 && flock(descriptor, operation) != 0) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

/* A command that used a build has written its traces before it lets go, so the locks come first. */
static bool is_in_use(const struct build *build, struct pool *pool)
{
    const int lock = lock_folder(beside(build->path, ".", pool), LOCK_EX | LOCK_NB);
    return lock < 0 || close(lock) != 0;
}

static void prune(const char *path, const char *folder)
{
    SCOPED(pool_free) struct pool pool = {0};
    SCOPED(array_release) build_array builds = {0};
    list_builds(path, &builds, &pool);
    bool has_candidate = false;
    ARRAY_EACH (build, &builds) {
        keep_for_trace(&builds, beside(build->path, NEEDED_BY, &pool), &pool);
        build->stays = build->stays || build == find_latest(&builds, basename(build->path)) ||
                       is_in_use(build, &pool);
        has_candidate = has_candidate || !build->stays;
    }
    if (has_candidate && keep_for_traces(&builds, folder, &pool)) {
        ARRAY_EACH (build, &builds) {
            if (!build->stays) {
                unlink(build->path);
                unlink(beside(build->path, NEEDED_BY, &pool));
                rmdir(beside(build->path, "", &pool));
            }
        }
    }
}

/* An equal build that is already there may be in use, so it stays. Anything else under that name
 * came from elsewhere, with a checkout perhaps, and must not be run in place of the sources. */
static bool put_in_place(const char *scratch, const struct text *contents, const char *path)
{
    if (renameat2(AT_FDCWD, scratch, AT_FDCWD, path, RENAME_NOREPLACE) == 0) {
        return true;
    }
    SCOPED(text_free) struct text there = {0};
    const bool is_equal = access(path, X_OK) == 0 &&
                          file_read(path, contents->size, &there, &error_ignored) &&
                          there.size == contents->size &&
                          memcmp(text_string(&there), text_string(contents), there.size) == 0;
    return (is_equal ? unlink(scratch) : rename(scratch, path)) == 0;
}

bool builds_add(const char *scratch, const char *source, struct text *path, struct error *error)
{
    SCOPED(text_free) struct text contents = {0};
    if (!file_read(scratch, SIZE_MAX - 1, &contents, error)) {
        return false;
    }
    SCOPED(pool_free) struct pool pool = {0};
    text_append(path, beside(scratch, BUILDS, &pool));
    mkdir(text_string(path), 0777);
    /* No other command prunes between the making of a build's folder and the locking of it. */
    const int lock = lock_folder(text_string(path), LOCK_EX);
    text_format(path, "/%0*" PRIx64, HASH_DIGITS,
                hash_bytes(text_string(&contents), contents.size, 0));
    mkdir(text_string(path), 0777);
    utimensat(AT_FDCWD, text_string(path), NULL, 0);
    lock_folder(text_string(path), LOCK_SH);

    const char *name = basename(source);
    const char *dot = strrchr(name, '.');
    text_append(path, "/");
    text_append_bytes(path, name, dot == NULL || dot == name ? strlen(name) : (size_t)(dot - name));
    const bool is_added = put_in_place(scratch, &contents, text_string(path)) ||
                          error_set(error, "%s: %s", text_string(path), strerror(errno));
    if (lock >= 0) {
        prune(text_string(path), beside(scratch, ".", &pool));
        close(lock);
    }
    return is_added;
}
