#include "tui/print.h"

#include "formats/escape.h"
#include "formats/trace/describe.h"

void print_line(FILE *stream, const char *format, ...)
{
    struct text raw = {0};
    struct text safe = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&raw, format, arguments);
    va_end(arguments);
    escape_for_terminal(&safe, text_string(&raw), raw.size);
    text_append(&safe, "\n");
    fputs(text_string(&safe), stream);
    text_free(&raw);
    text_free(&safe);
}

void print_verdict(FILE *stream, const struct trace_summary *summary)
{
    struct text line = {0};
    describe_verdict(summary, &line);
    if (summary->site.path != NULL) {
        text_append(&line, "  ");
        describe_site(summary->site, &line);
    }
    print_line(stream, "%s", text_string(&line));
    text_free(&line);
}
