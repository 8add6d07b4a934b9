/* libc's functions on strings. */
#include "engine/guest/shim/stand_in.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <wchar.h>

/* clang-format off */
STAND_IN(size_t, strlen, (const char *string), (string), reads_string(caller, string), )
STAND_IN(size_t, strnlen, (const char *string, size_t most), (string, most),
         reads(caller, string, size_within(string, most)), )
STAND_IN(size_t, wcslen, (const wchar_t *string), (string),
         reads(caller, string, (wcslen(string) + 1) * sizeof *string), )

/* Writes an end after at most `most` bytes. */
static void copies(struct caller *caller, char *target, const char *source, size_t most)
{
    reads(caller, source, size_within(source, most));
    writes(caller, target, strnlen(source, most) + 1);
}

static void appends(struct caller *caller, char *target, const char *source, size_t most)
{
    reads(caller, target, strlen(target));
    copies(caller, target + strlen(target), source, most);
}

static void copies_and_pads(struct caller *caller, char *target, const char *source, size_t size)
{
    reads(caller, source, size_within(source, size));
    writes(caller, target, size);
}

#define WHOLE(name, does)                                                                          \
    STAND_IN_FORTIFIED(char *, name, (char *target, const char *source), (target, source),         \
                       does(caller, target, source, PTRDIFF_MAX), )
#define BOUNDED(name, does)                                                                        \
    STAND_IN_FORTIFIED(char *, name, (char *target, const char *source, size_t size),              \
                       (target, source, size), does(caller, target, source, size), )

WHOLE(strcpy, copies)
WHOLE(stpcpy, copies)
WHOLE(strcat, appends)
BOUNDED(strncpy, copies_and_pads)
BOUNDED(stpncpy, copies_and_pads)
BOUNDED(strncat, appends)

#if __GLIBC_PREREQ(2, 38)
/* These two measure the whole of the source, however little of it fits. */
static void fits_after(struct caller *caller, char *target, size_t kept, const char *source,
                       size_t size)
{
    reads(caller, target, kept);
    reads_string(caller, source);
    writes(caller, target + kept, MIN(strlen(source) + 1, size - kept));
}

STAND_IN_FORTIFIED(size_t, strlcpy, (char *target, const char *source, size_t size),
                   (target, source, size), fits_after(caller, target, 0, source, size), )
STAND_IN_FORTIFIED(size_t, strlcat, (char *target, const char *source, size_t size),
                   (target, source, size),
                   fits_after(caller, target, strnlen(target, size), source, size), )
#endif

STAND_IN(char *, strdup, (const char *source), (source), reads_string(caller, source),
         writes_string(caller, result))
STAND_IN(char *, strndup, (const char *source, size_t most), (source, most),
         reads(caller, source, size_within(source, most)),
         writes_string(caller, result))

static void compares(struct caller *caller, const char *left, const char *right, size_t most,
                     bool ignores_case)
{
    size_t alike = 0;
    while (alike < most && left[alike] != '\0' &&
           (left[alike] == right[alike] ||
            (ignores_case &&
             tolower((unsigned char)left[alike]) == tolower((unsigned char)right[alike])))) {
        alike++;
    }
    reads(caller, left, alike + (alike < most));
    reads(caller, right, alike + (alike < most));
}

#define COMPARE(stem, ignores_case)                                                                \
    STAND_IN(int, str##stem, (const char *left, const char *right), (left, right),                 \
             compares(caller, left, right, SIZE_MAX, ignores_case), )                              \
    STAND_IN(int, strn##stem, (const char *left, const char *right, size_t most),                  \
             (left, right, most), compares(caller, left, right, most, ignores_case), )

COMPARE(cmp, false)
COMPARE(casecmp, true)
STAND_IN(int, strcoll, (const char *left, const char *right), (left, right),
         compares(caller, left, right, SIZE_MAX, false), )

#define FIND_BYTE(name, last)                                                                      \
    STAND_IN(char *, name, (const char *string, int wanted), (string, wanted),                     \
             reads(caller, string, (size_t)(strchrnul(string, last) - string) + 1), )

FIND_BYTE(strchr, wanted)
FIND_BYTE(strchrnul, wanted)
FIND_BYTE(strrchr, '\0')

static void searches(struct caller *caller, const char *string, const char *wanted,
                     const char *found)
{
    const size_t size =
        found == NULL ? strlen(string) + 1 : (size_t)(found - string) + strlen(wanted);
    reads_string(caller, wanted);
    reads(caller, string, size);
}

#define FIND_STRING(name)                                                                          \
    STAND_IN(char *, name, (const char *string, const char *wanted), (string, wanted),             \
             searches(caller, string, wanted, name(string, wanted)), )

FIND_STRING(strstr)
FIND_STRING(strcasestr)

#define SPAN(type, name, measure)                                                                  \
    STAND_IN(type, name, (const char *string, const char *set), (string, set),                     \
             reads_string(caller, set); reads(caller, string, measure(string, set) + 1), )

SPAN(size_t, strspn, strspn)
SPAN(size_t, strcspn, strcspn)
SPAN(char *, strpbrk, strcspn)

/* The delimiter that ends the token becomes its end. */
static void splits(struct caller *caller, char *string, const char *delimiters, bool skips)
{
    if (string != NULL) {
        size_t end = skips ? strspn(string, delimiters) : 0;
        end += strcspn(string + end, delimiters);
        reads_string(caller, delimiters);
        reads(caller, string, end + 1);
        writes(caller, string + end, string[end] != '\0');
    }
}

STAND_IN(char *, strsep, (char **rest, const char *delimiters), (rest, delimiters),
         writes(caller, (void *)rest, sizeof *rest); splits(caller, *rest, delimiters, false), )
STAND_IN(char *, strtok_r, (char *string, const char *delimiters, char **rest),
         (string, delimiters, rest), writes(caller, (void *)rest, sizeof *rest);
         splits(caller, string != NULL ? string : *rest, delimiters, true), )

/* Reports call it by this name. It takes the place of libc's own for every caller, so that they
 * can still go on with one another's strings. */
static char *hidden_state_of_strtok;

FRONT(char *, strtok, (char *string, const char *delimiters))
{
    return CALLER_IS_INSTRUMENTED
               ? watch_strtok_r(CALLER, string, delimiters, &hidden_state_of_strtok)
           : memory_watch.range_count > 0 ? strtok_r(string, delimiters, &hidden_state_of_strtok)
                                          : NEXT(strtok)(string, delimiters);
}

/* The digits, and the byte that showed that there were no more. */
#define READS_NUMBER(string, parse, ...)                                                           \
    char *stop = NULL;                                                                             \
    const int error = errno;                                                                       \
    (void)parse(string, &stop __VA_ARGS__);                                                        \
    errno = error;                                                                                 \
    reads(caller, string, stop == NULL ? 0 : (size_t)(stop - (string)) + 1)
#define AND(argument) , argument

#define INTEGER(name)                                                                              \
    STAND_IN(long, name, (const char *string, char **end, int base), (string, end, base),          \
             READS_NUMBER(string, NEXT(name), AND(base));                                          \
             writes(caller, (void *)end, end == NULL ? 0 : sizeof *end), )
#define INTEGERS(prefix)                                                                           \
    INTEGER(prefix##strtol) INTEGER(prefix##strtoul)                                               \
    INTEGER(prefix##strtoll) INTEGER(prefix##strtoull)
#define FRACTION(type, name)                                                                       \
    STAND_IN(type, name, (const char *string, char **end), (string, end),                          \
             READS_NUMBER(string, NEXT(name), );                                                   \
             writes(caller, (void *)end, end == NULL ? 0 : sizeof *end), )

INTEGERS()
#if __GLIBC_PREREQ(2, 38)
INTEGERS(__isoc23_)
#endif
FRACTION(double, strtod)
FRACTION(float, strtof)
STAND_IN(int, atoi, (const char *string), (string), READS_NUMBER(string, strtol, AND(10)), )
STAND_IN(long, atol, (const char *string), (string), READS_NUMBER(string, strtol, AND(10)), )
STAND_IN(long, atoll, (const char *string), (string), READS_NUMBER(string, strtol, AND(10)), )
STAND_IN(double, atof, (const char *string), (string), READS_NUMBER(string, strtod, ), )
/* clang-format on */
