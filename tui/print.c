#include "tui/print.h"

#include "formats/support/escape.h"
#include "formats/trace/describe.h"

#include <stdlib.h>
#include <unistd.h>

void print_line(FILE *stream, const char *format, ...)
{
    SCOPED(text_free) struct text raw = {0};
    SCOPED(text_free) struct text safe = {0};
    APPEND_ARGUMENTS(&raw, format);
    escape_for_terminal(&safe, text_string(&raw), raw.size);
    text_append(&safe, "\n");
    fputs(text_string(&safe), stream);
}

const char *verdict_colour(enum verdict verdict)
{
    static const char *const colours[VERDICT_COUNT] = {[VERDICT_PASS] = "32",
                                                       [VERDICT_FAIL] = "1;31",
                                                       [VERDICT_ERROR] = "1;35",
                                                       [VERDICT_INCONCLUSIVE] = "33",
                                                       [VERDICT_HALTED] = "2"};
    return verdict < VERDICT_COUNT ? colours[verdict] : NULL;
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return (refusal == NULL || refusal[0] == '\0') && terminal != NULL &&
           strcmp(terminal, "dumb") != 0 && isatty(STDOUT_FILENO);
}

void print_in_colour(const char *colour, const char *start, const char *rest)
{
    if (colour == NULL || !wants_colour()) {
        print_line(stdout, "%s%s", start, rest);
        return;
    }
    SCOPED(text_free) struct text safe = {0};
    escape_for_terminal(&safe, start, strlen(start));
    printf("\033[%sm%s\033[m", colour, text_string(&safe));
    print_line(stdout, "%s", rest);
}

void print_verdict(const struct trace_summary *summary)
{
    SCOPED(text_free) struct text line = {0};
    describe_verdict(summary, &line);
    describe_site_after("  ", summary->site, &line);
    print_line(stdout, "%s", text_string(&line));
}
