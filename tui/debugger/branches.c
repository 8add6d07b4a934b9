#include "tui/debugger/branches.h"

#include "engine/base/invariant.h"
#include "formats/support/file.h"
#include "recorder/program/store.h"
#include "recorder/replay/export.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static struct branch *insert(struct branches *branches, size_t place, struct trace *trace)
{
    struct branch *branch =
        MEMORY_NEW(struct branch, .number = branches->all.count + 1, .trace = trace);
    array_push(&branches->all, NULL);
    for (size_t at = branches->all.count - 1; at > place; at--) {
        branches->all.items[at] = branches->all.items[at - 1];
    }
    branches->all.items[place] = branch;
    return branch;
}

struct branch *branches_add_root(struct branches *branches, struct trace *trace)
{
    struct branch *branch = insert(branches, branches->all.count, trace);
    text_append(&branch->label, trace_path(trace));
    return branch;
}

bool branches_name_file(struct branches *branches, struct text *path, struct error *error)
{
    if (branches->folder.size == 0) {
        const char *temporary = getenv("TMPDIR");
        temporary = temporary == NULL || temporary[0] == '\0' ? P_tmpdir : temporary;
        text_format(&branches->folder, "%s/backtick-XXXXXX", temporary);
        if (mkdtemp(branches->folder.bytes) == NULL) {
            text_truncate(&branches->folder, 0);
            return error_set(error, "cannot make a folder in %s: %s", temporary, strerror(errno));
        }
    }
    text_truncate(path, 0);
    text_format(path, "%s/%" PRIu64 ".btrace", text_string(&branches->folder),
                ++branches->files_named);
    return true;
}

struct branch *branches_add_child(struct branches *branches, struct branch *parent,
                                  const char *path, uint64_t fork_tick, struct error *error)
{
    struct trace *trace = NULL;
    if (!trace_open(&trace, path, error)) {
        return NULL;
    }
    size_t place = 0;
    while (branches->all.items[place] != parent) {
        place++;
        INVARIANT(place < branches->all.count);
    }
    do {
        place++;
    } while (place < branches->all.count && branches->all.items[place]->depth > parent->depth);
    struct branch *branch = insert(branches, place, trace);
    branch->parent = parent;
    branch->depth = parent->depth + 1;
    ARRAY_EACH (bookmark, &parent->bookmarks) {
        if (*bookmark <= fork_tick && *bookmark < trace_summary(trace)->tick_count) {
            array_push(&branch->bookmarks, *bookmark);
        }
    }
    return branch;
}

struct branch *branches_find(const struct branches *branches, uint64_t number)
{
    ARRAY_EACH (branch, &branches->all) {
        if ((*branch)->number == number) {
            return *branch;
        }
    }
    return NULL;
}

struct branch *branches_counterpart(const struct branches *branches, const struct branch *branch)
{
    if (branch->parent != NULL) {
        return branch->parent;
    }
    ARRAY_EACH (other, &branches->all) {
        if ((*other)->parent == NULL && *other != branch) {
            return *other;
        }
    }
    return branch->redo;
}

size_t branches_count_unsaved(const struct branches *branches)
{
    size_t count = 0;
    ARRAY_EACH (branch, &branches->all) {
        count += branch_is_unsaved(*branch);
    }
    return count;
}

/* Removes every file, since a cancelled re-run may have left ones that no branch knows of. */
static void remove_folder(const char *path)
{
    DIR *folder = opendir(path);
    if (folder == NULL) {
        return;
    }
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
    rmdir(path);
}

void branches_free(struct branches *branches)
{
    ARRAY_EACH (each, &branches->all) {
        struct branch *branch = *each;
        trace_close(branch->trace);
        trace_close(branch->recorded);
        text_free(&branch->label);
        text_free(&branch->saved_as);
        explanation_free(&branch->explanation);
        sentences_free(&branch->sentences);
        survey_free(&branch->survey);
        array_free(&branch->bookmarks);
        memory_resize(branch, sizeof *branch, 0);
    }
    array_free(&branches->all);
    remove_folder(text_string(&branches->folder));
    text_free(&branches->folder);
}

struct trace *branch_recorded(const struct branch *branch)
{
    return branch->recorded != NULL ? branch->recorded : branch->trace;
}

bool branch_add_watch(struct branch *branch, struct added_watch watch, struct error *error)
{
    /* The first reader stays the plain one, since others may already hold it. */
    if (branch->recorded == NULL) {
        struct trace *shown = NULL;
        if (!trace_open_again(&shown, branch->trace, error)) {
            added_watch_free(&watch);
            return false;
        }
        branch->recorded = branch->trace;
        branch->trace = shown;
    }
    trace_add_watch(branch->trace, watch);
    return true;
}

bool branch_is_unsaved(const struct branch *branch)
{
    /* A twin is no loss: explaining made it, and would make the same one again. */
    return branch->parent != NULL && branch->parent->twin != branch && branch->saved_as.size == 0;
}

static void note_saved(struct branch *branch, const char *path)
{
    text_truncate(&branch->saved_as, 0);
    text_append(&branch->saved_as, path);
}

bool branch_save_trace(struct branch *branch, const char *path, struct error *error)
{
    if (!file_copy(trace_path(branch->trace), path, error)) {
        return false;
    }
    note_saved(branch, path);
    /* The trace is saved, so failing to record it as the last one is no error. */
    store_remember(path, &error_ignored);
    return true;
}

bool branch_save_script(struct branch *branch, const char *path, struct error *error)
{
    SCOPED(script_free) struct script script = {0};
    SCOPED(text_free) struct text text = {0};
    const bool saved = export_script(branch_recorded(branch), false, &script, error) &&
                       script_write(&script, &text, error) &&
                       file_write(path, text_string(&text), text.size, error);
    if (saved) {
        note_saved(branch, path);
    }
    return saved;
}

uint64_t *branch_find_bookmark(const struct branch *branch, uint64_t begin, uint64_t end)
{
    ARRAY_EACH (bookmark, &branch->bookmarks) {
        if (*bookmark >= begin && *bookmark < end) {
            return bookmark;
        }
    }
    return NULL;
}

void branch_toggle_bookmark(struct branch *branch, uint64_t tick)
{
    uint64_t *bookmark = branch_find_bookmark(branch, tick, tick + 1);
    if (bookmark == NULL) {
        array_push(&branch->bookmarks, tick);
    } else {
        *bookmark = branch->bookmarks.items[--branch->bookmarks.count];
    }
}
