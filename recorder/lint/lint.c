#include "recorder/lint/lint.h"

#include "formats/support/file.h"

#include <errno.h>
#include <fts.h>
#include <string.h>

enum {
    SOURCE_BYTES_MAX = 256 << 20
};

static const char marker[] = "determinism-gate:";

/* The size of the dash at `at`, or 0. */
static size_t dash_size(const char *at)
{
    static const char *const dashes[] = {"-",      "\u2010", "\u2011", "\u2012", "\u2013",
                                         "\u2014", "\u2015", "\u2212", "\u2e3a", "\u2e3b",
                                         "\ufe58", "\ufe63", "\uff0d"};
    for (size_t each = 0; each < ARRAY_LENGTH(dashes); each++) {
        if (strncmp(at, dashes[each], strlen(dashes[each])) == 0) {
            return strlen(dashes[each]);
        }
    }
    return 0;
}

static const char *past_blanks(const char *at)
{
    at += strspn(at, " \t");
    while (strncmp(at, "\u00a0", 2) == 0) {
        at += 2 + strspn(at + 2, " \t");
    }
    return at;
}

/* `at` is just past the marker, and `end` is the end of its comment. */
static enum excuse read_excuse(const char *at, const char *end)
{
    at = past_blanks(at);
    if (strncmp(at, "allow", strlen("allow")) != 0) {
        return EXCUSE_NONE;
    }
    at = past_blanks(at + strlen("allow"));
    if (dash_size(at) == 0) {
        return EXCUSE_WITHOUT_REASON;
    }
    for (; at < end; at = past_blanks(at + (dash_size(at) > 0 ? dash_size(at) : 1))) {
        if (dash_size(at) == 0 && is_word_character(*at)) {
            return EXCUSE_GIVEN;
        }
    }
    return EXCUSE_WITHOUT_REASON;
}

/* A marker speaks for the uses on its own lines, or if there are none for those on the next. */
static void apply_excuses(const struct lexed_source *source, use_array *uses)
{
    size_t first = 0;
    ARRAY_EACH (comment, &source->comments) {
        const char *end = comment->text + comment->size;
        const char *found = memmem(comment->text, comment->size, marker, strlen(marker));
        if (found == NULL) {
            continue;
        }
        const enum excuse excuse = read_excuse(found + strlen(marker), end);
        const size_t top = source_position(source, comment->text).line;
        const size_t bottom = source_position(source, end - 1).line;
        while (first < uses->count && uses->items[first].position.line < top) {
            first++;
        }
        for (size_t at = first; at < uses->count; at++) {
            struct use *use = &uses->items[at];
            if (use->position.line > bottom + 1 ||
                use->position.line != uses->items[first].position.line) {
                break;
            }
            use->excuse = excuse > use->excuse ? excuse : use->excuse;
        }
    }
}

static void check_contents(struct lint *lint, const char *path, const struct text *contents)
{
    struct lexed_source source;
    SCOPED(array_release) use_array uses = {0};
    source_read(&source, contents);
    uses_find(&source, lint->rules, &uses);
    apply_excuses(&source, &uses);
    ARRAY_EACH (use, &uses) {
        if (use->rule->is_rerouted && !lint->is_strict) {
            continue;
        }
        if (use->excuse == EXCUSE_GIVEN) {
            lint->excused++;
        } else {
            lint->findings++;
            lint->report_use(path, use);
        }
    }
    lint->files++;
    source_free(&source);
}

static bool check_file(struct lint *lint, const char *path, struct error *error)
{
    SCOPED(text_free) struct text contents = {0};
    const bool is_text =
        file_read(path, SOURCE_BYTES_MAX, &contents, error) &&
        (strlen(text_string(&contents)) == contents.size ||
         error_set(error, "%s: it holds a NUL byte, so it is binary or UTF-16", path));
    if (is_text) {
        check_contents(lint, path, &contents);
    }
    return is_text;
}

static bool visit(struct lint *lint, FTS *walk, FTSENT *entry, struct error *error)
{
    const bool was_named = entry->fts_level == FTS_ROOTLEVEL;
    const char *extension = strchrnul(entry->fts_name, '\0') - (entry->fts_namelen > 2 ? 2 : 0);
    const bool is_source = strcmp(extension, ".c") == 0 || strcmp(extension, ".h") == 0;
    if (!was_named && entry->fts_name[0] == '.') {
        fts_set(walk, entry, FTS_SKIP);
        return true;
    }
    switch (entry->fts_info) {
    case FTS_D:
    case FTS_DC:
    case FTS_DP:
        return true;
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        return error_set(error, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
    case FTS_DEFAULT: /* a pipe is read only if it was asked for */
        return !was_named || check_file(lint, entry->fts_path, error);
    default:
        return !(was_named || is_source) || check_file(lint, entry->fts_path, error);
    }
}

static int compare_entries(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static void fail(struct lint *lint, const struct error *error)
{
    lint->errors++;
    lint->report_error(error);
}

void lint_path(struct lint *lint, const char *path)
{
    struct error error;
    const uint64_t visited = lint->files + lint->errors;
    char *paths[] = {(char *)path, NULL};
    FTS *walk = fts_open(paths, FTS_LOGICAL, compare_entries);
    if (walk == NULL) {
        error_set(&error, "%s: %s", path, strerror(errno));
        fail(lint, &error);
        return;
    }
    for (FTSENT *entry = fts_read(walk); entry != NULL; entry = fts_read(walk)) {
        if (!visit(lint, walk, entry, &error)) {
            fail(lint, &error);
        }
    }
    fts_close(walk);
    if (lint->files + lint->errors == visited) {
        error_set(&error, "%s: no .c or .h files found", path);
        fail(lint, &error);
    }
}
