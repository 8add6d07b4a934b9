#include "tui/print.h"

#include "formats/escape.h"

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
