#include "tests/support/shell.h"

#include "formats/support/file.h"
#include "formats/support/pool.h"

#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char root[] = "/tmp/backtick-test-XXXXXX";
static struct pool pool;
static ARRAY(json_t *) documents;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static void leave(void)
{
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    ARRAY_EACH (document, &documents) {
        json_decref(*document);
    }
    array_free(&documents);
    pool_free(&pool);
}

/* Through a link, so that commands need no quotes even if the checkout's path has a space. */
static void export_folder(const char *variable, const char *folder)
{
    struct text link = {0};
    text_format(&link, "%s/%s", root, variable);
    cr_assert(symlink(folder, text_string(&link)) == 0);
    setenv(variable, text_string(&link), 1);
    text_free(&link);
}

void shell_enter(void)
{
    static bool entered;
    if (entered) {
        return;
    }
    entered = true;
    cr_assert(mkdtemp(root) != NULL && chdir(root) == 0 && mkdir("work", 0777) == 0 &&
              chdir("work") == 0);
    atexit(leave);
    struct text path = {0};
    text_format(&path, "%s:%s:%s", BUILD_FOLDER, SOURCE_FOLDER "/build/servers/bin",
                getenv("PATH"));
    setenv("PATH", text_string(&path), 1);
    text_free(&path);
    setenv("HOME", root, 1);
    unsetenv("XDG_STATE_HOME");
    setenv("LC_ALL", "C.UTF-8", 1);
    export_folder("SOURCE", SOURCE_FOLDER);
    export_folder("PROGRAMS", BUILD_FOLDER "/tests/programs");
}

static PRINTF_LIKE(1, 0) struct result run(const char *format, va_list arguments)
{
    shell_enter();
    struct text command = {0};
    text_format_list(&command, format, arguments);
    struct result result = {.command = pool_string(&pool, text_string(&command))};
    text_truncate(&command, 0);
    text_format(&command, "{ %s\n} </dev/null >%s/out 2>%s/err", result.command, root, root);
    const int status = system(text_string(&command));
    text_free(&command);
    result.code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    result.out = shell_read("../out");
    result.err = shell_read("../err");
    return result;
}

struct result shell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const struct result result = run(format, arguments);
    va_end(arguments);
    return result;
}

struct result shell_expect(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const struct result result = run(format, arguments);
    va_end(arguments);
    cr_assert(result.code == code, "`%s` exited %d, not %d:\n%.4000s%.4000s", result.command,
              result.code, code, result.out, result.err);
    return result;
}

void shell_write(const char *path, const char *contents)
{
    shell_enter();
    struct error error;
    cr_assert(file_write(path, contents, strlen(contents), &error), "%s", error.message);
}

const char *shell_read(const char *path)
{
    struct text contents = {0};
    struct error error;
    cr_assert(file_read(path, (size_t)1 << 30, &contents, &error), "%s", error.message);
    const char *copy = pool_copy(&pool, text_string(&contents), contents.size);
    text_free(&contents);
    return copy;
}

json_t *shell_json(const char *text)
{
    json_error_t error;
    json_t *document = json_loads(text, JSON_ALLOW_NUL, &error);
    cr_assert(document != NULL, "%s in:\n%.4000s", error.text, text);
    array_push(&documents, document);
    return document;
}

const char *formatted(const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    const char *copy = pool_string(&pool, text_string(&text));
    text_free(&text);
    return copy;
}

const char *source_place(const char *path, const char *marker)
{
    const char *source = shell_read(path);
    const char *found = strstr(source, marker);
    cr_assert(found != NULL && strstr(found + 1, marker) == NULL, "%s must hold \"%s\" once", path,
              marker);
    size_t line = 1;
    for (const char *at = source; at < found; at++) {
        line += *at == '\n';
    }
    const char *slash = strrchr(path, '/');
    return formatted("%s:%zu", slash == NULL ? path : slash + 1, line);
}
