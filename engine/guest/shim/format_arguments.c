#include "engine/guest/shim/format_arguments.h"

#include <wchar.h>

/* A number's size by the letters before its conversion, which this steps over. */
static size_t read_integer_size(const char **at)
{
    const char *letters = *at;
    *at += strspn(letters, "hlqLjzZt");
    return *at == letters      ? sizeof(int)
           : letters[0] != 'h' ? sizeof(long)
           : letters[1] == 'h' ? sizeof(char)
                               : sizeof(short);
}

/* -1 if there are no digits. */
static long read_digits(const char **at)
{
    long number = -1;
    for (; **at >= '0' && **at <= '9'; ++*at) {
        number = MIN(MAX(number, 0) * 10 + (**at - '0'), INT32_MAX);
    }
    return number;
}

static bool is_one_of(char conversion, const char *set)
{
    return conversion != '\0' && strchr(set, conversion) != NULL;
}

/* Of one conversion, from just after its %. Returns what follows it, or NULL to stop. */
static const char *print_one(struct caller *caller, const char *at, va_list arguments)
{
    at += strspn(at, "-+ #0'I");
    long precision = -1;
    for (bool is_precision = false;; is_precision = true, at++) {
        const bool is_given = *at == '*';
        at += is_given;
        const long digits = read_digits(&at);
        if (*at == '$') {
            return NULL;
        }
        const long number = is_given ? va_arg(arguments, int) : MAX(digits, 0);
        precision = is_precision ? number : -1;
        if (is_precision || *at != '.') {
            break;
        }
    }
    const bool is_long_double = at[0] == 'L' || at[0] == 'q' || strncmp(at, "ll", 2) == 0;
    const size_t size = read_integer_size(&at);
    if (*at == 's' && size == sizeof(int)) {
        const char *string = va_arg(arguments, const char *);
        const size_t most = precision < 0 ? PTRDIFF_MAX : (size_t)precision;
        reads(caller, string, string == NULL ? 0 : size_within(string, most));
    } else if (*at == 'n') {
        writes(caller, va_arg(arguments, void *), size);
    } else if (is_one_of(*at, "diouxXbBcCsSp")) {
        (void)va_arg(arguments, long);
    } else if (is_one_of(*at, "eEfFgGaA")) {
        (void)(is_long_double ? va_arg(arguments, long double) : va_arg(arguments, double));
    } else if (!is_one_of(*at, "%m")) {
        return NULL;
    }
    return at + 1;
}

void format_arguments_print(struct caller *caller, const char *format, va_list arguments)
{
    va_list rest;
    va_copy(rest, arguments);
    for (const char *at = format; at != NULL && (at = strchr(at, '%')) != NULL;) {
        at = print_one(caller, at + 1, rest);
    }
    va_end(rest);
}

struct scan {
    size_t size; /* of what it assigns, or of each character of a string */
    bool is_string;
};

/* `at` is just after the width, and is left at the conversion's last byte. The size is 0 for one
 * that is not known. */
static struct scan read_scan(const char **at, long width)
{
    const bool allocates = **at == 'm';
    *at += allocates;
    const char *letters = *at;
    const size_t size = read_integer_size(at);
    const size_t character = size == sizeof(long) ? sizeof(wchar_t) : sizeof(char);
    const char conversion = **at;
    if (conversion == '[') {
        const char *set = *at + 1 + ((*at)[1] == '^');
        *at = *set == '\0' ? set : strchrnul(set + 1, ']');
    }
    if (allocates || conversion == 'p') {
        return (struct scan){sizeof(void *), false};
    }
    if (is_one_of(conversion, "eEfFgGaA")) {
        return (struct scan){*at == letters                          ? sizeof(float)
                             : *at == letters + 1 && *letters == 'l' ? sizeof(double)
                                                                     : sizeof(long double),
                             false};
    }
    return conversion == 'c'             ? (struct scan){character * (size_t)MAX(width, 1), false}
           : is_one_of(conversion, "s[") ? (struct scan){character, true}
           : is_one_of(conversion, "diouxXbn") ? (struct scan){size, false}
                                               : (struct scan){0, false};
}

void format_arguments_scan(struct caller *caller, const char *format, va_list arguments,
                           int assigned)
{
    va_list rest;
    va_copy(rest, arguments);
    /* Whether a %n after the last assignment was reached is not told. */
    for (const char *at = format; assigned > 0 && (at = strchr(at, '%')) != NULL; at++) {
        if (*++at == '%') {
            continue;
        }
        const size_t flag_count = strspn(at, "*'I");
        const bool is_dropped = memchr(at, '*', flag_count) != NULL;
        at += flag_count;
        const long width = read_digits(&at);
        const struct scan scan = read_scan(&at, width);
        if (scan.size == 0 || *at == '\0') {
            break;
        }
        if (!is_dropped) {
            const void *target = va_arg(rest, void *);
            const size_t count = !scan.is_string  ? 1
                                 : scan.size == 1 ? strlen(target) + 1
                                                  : wcslen(target) + 1;
            writes(caller, target, count * scan.size);
            assigned -= *at != 'n';
        }
    }
    va_end(rest);
}
