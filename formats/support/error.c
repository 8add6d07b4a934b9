#include "formats/support/error.h"

#include <stdio.h>

struct error error_ignored;

bool error_set(struct error *error, const char *format, ...)
{
    WITH_ARGUMENTS(format, vsnprintf(error->message, sizeof error->message, format, arguments));
    return false;
}

bool error_prefix(struct error *error, const char *format, ...)
{
    SCOPED(text_free) struct text whole = {0};
    APPEND_ARGUMENTS(&whole, format);
    text_format(&whole, ": %s", error->message);
    return error_set(error, "%s", text_string(&whole));
}
