/* The families of printf and scanf, and strftime. */
#include "engine/guest/shim/format_arguments.h"

#include <stdio.h>
#include <time.h>

/* C cannot pass on a call with any number of arguments, so it becomes one with a va_list. */
#define VARIADIC(name, of_list, parameters, arguments)                                             \
    FRONT(int, name, (WITHOUT_BRACKETS parameters, ...))                                           \
    {                                                                                              \
        va_list list;                                                                              \
        va_start(list, format);                                                                    \
        const int result = CALLER_IS_INSTRUMENTED                                                  \
                               ? watch_##of_list(CALLER, WITHOUT_BRACKETS arguments, list)         \
                               : NEXT(of_list)(WITHOUT_BRACKETS arguments, list);                  \
        va_end(list);                                                                              \
        return result;                                                                             \
    }

/* The last of the parameters is `format`. */
#define PRINTERS(name, of_list, parameters, arguments, before, after)                              \
    STAND_IN(int, of_list, (WITHOUT_BRACKETS parameters, va_list list),                            \
             (WITHOUT_BRACKETS arguments, list), before;                                           \
             format_arguments_print(caller, format, list), after)                                  \
    VARIADIC(name, of_list, parameters, arguments)

static void prints_into(struct caller *caller, char *target, size_t size, int length)
{
    writes(caller, target, length < 0 ? 0 : MIN((size_t)length + 1, size));
}

/* clang-format off */
PRINTERS(printf, vprintf, (const char *format), (format), , )
PRINTERS(__printf_chk, __vprintf_chk, (int level, const char *format), (level, format), , )
PRINTERS(fprintf, vfprintf, (FILE *stream, const char *format), (stream, format),
         uses_stream(caller, stream), )
PRINTERS(__fprintf_chk, __vfprintf_chk, (FILE *stream, int level, const char *format),
         (stream, level, format), uses_stream(caller, stream), )
PRINTERS(dprintf, vdprintf, (int file, const char *format), (file, format), , )
PRINTERS(asprintf, vasprintf, (char **target, const char *format), (target, format), ,
         writes(caller, (void *)target, sizeof *target))
PRINTERS(sprintf, vsprintf, (char *target, const char *format), (target, format), ,
         prints_into(caller, target, SIZE_MAX, result))
PRINTERS(__sprintf_chk, __vsprintf_chk, (char *target, int level, size_t room, const char *format),
         (target, level, room, format), , prints_into(caller, target, SIZE_MAX, result))
PRINTERS(snprintf, vsnprintf, (char *target, size_t size, const char *format),
         (target, size, format), , prints_into(caller, target, size, result))
PRINTERS(__snprintf_chk, __vsnprintf_chk,
         (char *target, size_t size, int level, size_t room, const char *format),
         (target, size, level, room, format), , prints_into(caller, target, size, result))

#define SCANNERS(name, of_list, parameters, arguments, before)                                     \
    STAND_IN_KEEPING(va_list targets; va_copy(targets, list), int, of_list,                        \
             (WITHOUT_BRACKETS parameters, va_list list), (WITHOUT_BRACKETS arguments, list),      \
             before,                                                                               \
             format_arguments_scan(caller, format, targets, result); va_end(targets))              \
    VARIADIC(name, of_list, parameters, arguments)

#define SCANNERS_OF(standard)                                                                      \
    SCANNERS(standard##scanf, standard##vscanf, (const char *format), (format), )                  \
    SCANNERS(standard##fscanf, standard##vfscanf, (FILE *stream, const char *format),              \
             (stream, format), uses_stream(caller, stream))                                        \
    SCANNERS(standard##sscanf, standard##vsscanf, (const char *text, const char *format),          \
             (text, format), reads_string(caller, text))

SCANNERS_OF(__isoc99_)
#if __GLIBC_PREREQ(2, 38)
SCANNERS_OF(__isoc23_)
#endif

STAND_IN(size_t, strftime, (char *target, size_t size, const char *format, const struct tm *time),
         (target, size, format, time), reads(caller, time, offsetof(struct tm, tm_isdst)),
         writes(caller, target, result + (result > 0)))
/* clang-format on */
