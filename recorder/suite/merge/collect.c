#include "recorder/suite/merge/collect.h"

#include "engine/base/hash.h"
#include "recorder/suite/merge/merge.h"
#include "recorder/suite/merge/shards.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

struct collector {
    struct results *results;
    struct error *error;
    struct text path;
    struct map seen; /* bundles, by device and inode */
    struct shards shards;
    size_t found; /* counting repeats */
};

static bool add_bundle(struct collector *collector, const struct stat *status, bool is_finished)
{
    const uint64_t key = hash_at(hash_mix(status->st_dev), status->st_ino);
    collector->found++;
    if (map_get(&collector->seen, key).number != 0) {
        return true;
    }
    map_put(&collector->seen, key, MAP_NUMBER(1));
    const char *folder = text_string(&collector->path);
    struct report report = {0};
    if (!is_finished) {
        report.program = pool_string(&report.pool, folder);
        report.doubt = "the bundle has no " RESULTS_FILE ", so its run did not finish";
    } else if (!results_read(folder, &report, collector->error)) {
        report_free(&report);
        return false;
    }
    collector->results->bundle_count++;
    if (report.shard.count > 0) {
        shards_add(&collector->shards, &report, folder);
    } else {
        merge_report(collector->results, &report);
    }
    return true;
}

static bool has_entry(struct dirent *const *entries, int count, const char *pattern)
{
    for (int at = 0; at < count; at++) {
        if (fnmatch(pattern, entries[at]->d_name, 0) == 0) {
            return true;
        }
    }
    return false;
}

static bool visit(struct collector *collector, const struct stat *status);

static bool visit_entry(struct collector *collector, const char *name)
{
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) {
        return true;
    }
    struct text *path = &collector->path;
    const size_t size = path->size;
    text_format(path, "%s%s", path->bytes[size - 1] == '/' ? "" : "/", name);
    struct stat status;
    const bool visited =
        lstat(text_string(path), &status) == 0
            ? !S_ISDIR(status.st_mode) || visit(collector, &status)
            : error_set(collector->error, "%s: %s", text_string(path), strerror(errno));
    text_truncate(path, size);
    return visited;
}

/* The limit on the length of a path bounds the depth. */
static bool visit(struct collector *collector, const struct stat *status)
{
    const char *folder = text_string(&collector->path);
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0) {
        return error_set(collector->error, "%s: %s", folder, strerror(errno));
    }
    const char *name = basename(folder);
    const bool is_numbered = name[0] != '\0' && name[strspn(name, "0123456789")] == '\0';
    const bool is_finished = has_entry(entries, count, RESULTS_FILE);
    const bool is_bundle = is_finished || has_entry(entries, count, "plan.json") ||
                           (is_numbered && has_entry(entries, count, "*.btrace"));
    bool visited = !is_bundle || add_bundle(collector, status, is_finished);
    for (int at = 0; at < count; at++) {
        visited = visited && visit_entry(collector, entries[at]->d_name);
        free(entries[at]);
    }
    free((void *)entries);
    return visited;
}

bool collect_bundles(const char *const *folders, size_t count, struct results *results,
                     struct error *error)
{
    struct collector collector = {results, .error = error};
    bool collected = true;
    for (size_t at = 0; at < count && collected; at++) {
        text_truncate(&collector.path, 0);
        text_append(&collector.path, folders[at]);
        while (collector.path.size > 1 && collector.path.bytes[collector.path.size - 1] == '/') {
            text_truncate(&collector.path, collector.path.size - 1);
        }
        collector.found = 0;
        struct stat status;
        collected = stat(folders[at], &status) == 0
                        ? visit(&collector, &status)
                        : error_set(error, "%s: %s", folders[at], strerror(errno));
        if (collected && collector.found == 0) {
            collected = error_set(error,
                                  "%s: holds no bundle (a folder with the " RESULTS_FILE
                                  " that 'backtick run' writes)",
                                  folders[at]);
        }
    }
    shards_finish(&collector.shards, results);
    text_free(&collector.path);
    map_free(&collector.seen);
    return collected;
}
