#include "recorder/program/recipe.h"

#include "formats/support/file.h"
#include "recorder/program/program.h"
#include "recorder/program/trust.h"

#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A recipe is these words, then the sources and then the flags, each ended by a NUL. An empty word
 * stands for none. */
enum recipe_word {
    WORD_PROGRAM,
    WORD_WORKING_FOLDER,
    WORD_OUTPUT_FOLDER,
    WORD_CC,
    WORD_CXX,
    WORD_RACES,
    WORD_SOURCE_COUNT,
    WORD_SOURCES
};

enum {
    RECIPE_BYTES_MAX = 4 << 20,
    COMPLAINT_BYTES_READ = 64 << 10,
};

/* The lists that they are in. */
#define OF_RUN "recipes"
#define OF_BUILD "builds"

struct recipe {
    struct text contents;
    word_array words;
    size_t source_count;
    struct timespec time;
};

static void recipe_free(struct recipe *recipe)
{
    text_free(&recipe->contents);
    array_free(&recipe->words);
}

static void add_word(struct text *contents, const char *word)
{
    text_append(contents, word == NULL ? "" : word);
    text_append_bytes(contents, "", 1);
}

static void keep(const char *list, const char *program, const struct compilation *compilation,
                 const char *folder)
{
    SCOPED(text_free) struct text path = {0};
    SCOPED(text_free) struct text contents = {0};
    char working[PATH_MAX];
    trust_name_file(list, program, &path);
    if (path.size == 0 || getcwd(working, sizeof working) == NULL) {
        return;
    }
    const char *words[] = {program, working, folder, getenv("CC"), getenv("CXX")};
    for (size_t at = 0; at < ARRAY_LENGTH(words); at++) {
        add_word(&contents, words[at]);
    }
    text_format(&contents, "%d%c%zu%c", (int)compilation->races, 0, compilation->source_count, 0);
    for (size_t at = 0; at < compilation->source_count; at++) {
        add_word(&contents, compilation->sources[at]);
    }
    for (size_t at = 0; at < compilation->flag_count; at++) {
        add_word(&contents, compilation->flags[at]);
    }
    file_make_parents(path.bytes, 0700);
    file_replace(path.bytes, contents.bytes, contents.size, &error_ignored);
}

void recipe_keep(const char *program, const struct compilation *compilation, const char *folder)
{
    keep(OF_RUN, program, compilation, folder);
}

void recipe_keep_for_copies(const char *program, const struct compilation *compilation)
{
    keep(OF_BUILD, program, compilation, NULL);
}

static bool read_recipe(const char *list, const char *program, struct recipe *recipe)
{
    SCOPED(text_free) struct text path = {0};
    struct stat status;
    trust_name_file(list, program, &path);
    if (stat(text_string(&path), &status) != 0 ||
        !file_read(path.bytes, RECIPE_BYTES_MAX, &recipe->contents, &error_ignored)) {
        return false;
    }
    recipe->time = status.st_mtim;
    const char *start = text_string(&recipe->contents);
    for (const char *word = start; word < start + recipe->contents.size; word += strlen(word) + 1) {
        array_push(&recipe->words, word);
    }
    if (recipe->words.count <= WORD_SOURCES || strcmp(start, program) != 0) {
        return false;
    }
    recipe->source_count = strtoul(recipe->words.items[WORD_SOURCE_COUNT], NULL, 10);
    return recipe->source_count - 1 < recipe->words.count - WORD_SOURCES;
}

static bool is_newer(const struct recipe *recipe, const char *name)
{
    SCOPED(text_free) struct text path = {0};
    text_format(&path, "%s/%s", name[0] == '/' ? "" : recipe->words.items[WORD_WORKING_FOLDER],
                name);
    struct stat status;
    return stat(path.bytes, &status) == 0 && S_ISREG(status.st_mode) &&
           (status.st_ctim.tv_sec != recipe->time.tv_sec
                ? status.st_ctim.tv_sec > recipe->time.tv_sec
                : status.st_ctim.tv_nsec > recipe->time.tv_nsec);
}

/* The debug information lists each header that declares something. */
static bool has_newer_header(const struct recipe *recipe)
{
    const int file = open(recipe->words.items[WORD_PROGRAM], O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    Dwarf *dwarf = dwarf_begin(file, DWARF_C_READ);
    bool found = false;
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf != NULL && !found &&
                              dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Files *files = NULL;
        size_t count = 0;
        count = dwarf_getsrcfiles(&unit, &files, &count) == 0 ? count : 0;
        for (size_t index = 0; index < count && !found; index++) {
            const char *name = dwarf_filesrc(files, index, NULL, NULL);
            found = name != NULL && is_newer(recipe, name);
        }
    }
    dwarf_end(dwarf);
    close(file);
    return found;
}

static bool has_newer_source(const struct recipe *recipe)
{
    for (size_t at = 0; at < recipe->source_count; at++) {
        if (is_newer(recipe, recipe->words.items[WORD_SOURCES + at])) {
            return true;
        }
    }
    return has_newer_header(recipe);
}

bool recipe_is_due(const char *program)
{
    SCOPED(recipe_free) struct recipe recipe = {0};
    return read_recipe(OF_RUN, program, &recipe) && has_newer_source(&recipe);
}

static enum races races_of(const struct recipe *recipe)
{
    return (enum races)strtol(recipe->words.items[WORD_RACES], NULL, 10);
}

static bool restore_variable(const char *name, const char *value)
{
    return (value[0] == '\0' ? unsetenv(name) : setenv(name, value, 1)) == 0;
}

/* In a process of its own, since it changes the folder and the environment. `copy` may be NULL. */
static _Noreturn void build_in_child(const struct recipe *recipe, const char *copy, int complaints)
{
    const char *const *words = recipe->words.items;
    const struct compilation compilation = {words + WORD_SOURCES,
                                            recipe->source_count,
                                            words + WORD_SOURCES + recipe->source_count,
                                            recipe->words.count - WORD_SOURCES -
                                                recipe->source_count,
                                            copy,
                                            copy != NULL ? RACES_REPORTED : races_of(recipe)};
    const char *folder = words[WORD_OUTPUT_FOLDER][0] == '\0' ? NULL : words[WORD_OUTPUT_FOLDER];
    dup2(complaints, STDERR_FILENO);
    struct program program;
    struct error error;
    const bool is_built =
        ((chdir(words[WORD_WORKING_FOLDER]) == 0 && restore_variable("CC", words[WORD_CC]) &&
          restore_variable("CXX", words[WORD_CXX])) ||
         error_set(&error, "%s: %s", words[WORD_WORKING_FOLDER], strerror(errno))) &&
        (copy != NULL
             ? compile_program(&compilation, &error)
             : program_build(&program, compilation, folder, (struct invocation){0}, &error));
    if (!is_built) {
        dprintf(complaints, "error: %s\n", error.message);
    } else if (copy == NULL) {
        trust_grant_file(&program);
    }
    _exit(!is_built);
}

static bool complain(int complaints, struct error *error)
{
    char text[COMPLAINT_BYTES_READ];
    const ssize_t size = pread(complaints, text, sizeof text - 1, 0);
    text[size < 0 ? 0 : size] = '\0';
    const char *line = strstr(text, "undefined reference");
    line = line != NULL ? line : strstr(text, "error: ");
    line = line != NULL ? line : text;
    while (line > text && line[-1] != '\n' && line[-1] != '/') {
        line--;
    }
    return error_set(error, "Not built: %.*s", (int)strcspn(line, "\n"), line);
}

static bool build(const struct recipe *recipe, const char *copy, struct error *error)
{
    const int complaints = memfd_create("backtick-complaints", MFD_CLOEXEC);
    const pid_t child = complaints < 0 ? -1 : fork();
    if (child == 0) {
        build_in_child(recipe, copy, complaints);
    }
    int status = 0;
    const bool is_built = child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0
                              ? error_set(error, "cannot start a process: %s", strerror(errno))
                              : status == 0 || complain(complaints, error);
    if (complaints >= 0) {
        close(complaints);
    }
    return is_built;
}

bool recipe_follow(const char *program, struct error *error)
{
    SCOPED(recipe_free) struct recipe recipe = {0};
    return read_recipe(OF_RUN, program, &recipe)
               ? build(&recipe, NULL, error)
               : error_set(error, "it is not known how %s was built", program);
}

static bool copy_from(const char *list, const char *program, const char *output)
{
    SCOPED(recipe_free) struct recipe recipe = {0};
    /* Another tool may write over the user's own program. A build of `run` has a path to itself. */
    const bool may_be_replaced = strcmp(list, OF_BUILD) == 0;
    return read_recipe(list, program, &recipe) && races_of(&recipe) == RACES_IN_THREADS &&
           !(may_be_replaced && is_newer(&recipe, program)) && !has_newer_source(&recipe) &&
           build(&recipe, output, &error_ignored);
}

bool recipe_copy_with_accesses(const char *program, const char *output)
{
    return copy_from(OF_RUN, program, output) || copy_from(OF_BUILD, program, output);
}
