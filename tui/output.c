#include "tui/output.h"

#include "formats/script/script.h"
#include "formats/support/file.h"

#include <stdio.h>
#include <sys/stat.h>

static bool is_trace(const char *path)
{
    SCOPED(trace_release) struct trace *trace = NULL;
    return trace_open(&trace, path, &error_ignored);
}

static bool is_script(const char *path)
{
    struct script script;
    const bool was_read = script_read(&script, path, &error_ignored);
    script_free(&script);
    return was_read;
}

static bool is_markup(const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        return false;
    }
    const int first = fgetc(file);
    fclose(file);
    return first == '<';
}

bool output_check(const char *path, enum output_kind kind, struct error *error)
{
    static const struct {
        const char *noun;
        bool (*matches)(const char *path);
    } kinds[] = {
        [OUTPUT_TRACE] = {"trace", is_trace},
        [OUTPUT_SCRIPT] = {"script", is_script},
        [OUTPUT_REPORT] = {"report", is_markup},
    };
    struct stat status;
    return path == NULL || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
           status.st_size == 0 || kinds[kind].matches(path) ||
           error_set(error, "%s is not a %s, so it will not be replaced by one", path,
                     kinds[kind].noun);
}

bool output_check_beside(const char *path, enum output_kind kind, const struct trace *trace,
                         const char *program, struct error *error)
{
    if (path != NULL && (file_is_same(path, trace_path(trace)) || file_is_same(path, program))) {
        return error_set(error, "%s is the trace or its program; give -o another file", path);
    }
    return output_check(path, kind, error);
}
