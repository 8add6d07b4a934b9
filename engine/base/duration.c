#include "engine/base/duration.h"

#include "engine/base/array.h"
#include "engine/base/text.h"

#include <inttypes.h>
#include <string.h>

#define DIGITS "0123456789"

void duration_spell(int64_t duration_ns, struct text *out)
{
    if (duration_ns % 1000 == 0) {
        text_append_time(out, duration_ns);
    } else {
        text_format(out, "%" PRId64 ".%06" PRId64 " ms", duration_ns / 1000000,
                    duration_ns % 1000000);
    }
}

/* 0 if it is no unit. */
static int64_t nanoseconds_in(const char *unit)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    int64_t scale = 1;
    for (size_t at = 0; at < ARRAY_LENGTH(units); at++, scale *= 1000) {
        if (strcmp(unit, units[at]) == 0) {
            return scale;
        }
    }
    return 0;
}

bool duration_parse(const char *text, int64_t *duration_ns)
{
    const char *point = text + strspn(text, DIGITS);
    const char *end = *point == '.' ? point + 1 + strspn(point + 1, DIGITS) : point;
    int64_t scale = nanoseconds_in(end + (*end == ' '));
    bool fits = scale != 0 && point > text;
    int64_t total = 0;
    for (const char *at = text; fits && at < point; at++) {
        fits = !__builtin_mul_overflow(total, 10, &total) &&
               !__builtin_add_overflow(total, (*at - '0') * scale, &total);
    }
    for (const char *at = point + 1; fits && at < end; at++) {
        scale /= 10;
        fits = (scale > 0 || *at == '0') &&
               !__builtin_add_overflow(total, (*at - '0') * scale, &total);
    }
    *duration_ns = total;
    return fits;
}
