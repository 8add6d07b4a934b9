/* libc's functions on arrays of bytes. */
#include "engine/guest/shim/stand_in.h"

#include <wchar.h>

static void copies(struct caller *caller, void *target, const void *source, size_t size)
{
    reads(caller, source, size);
    writes(caller, target, size);
}

#define COPY(stand_in, name, unit)                                                                 \
    stand_in(void *, name, (void *target, const void *source, size_t count),                       \
             (target, source, count), copies(caller, target, source, count *(unit)), )

#define FILL(stand_in, name, unit)                                                                 \
    stand_in(void *, name, (void *target, int value, size_t count), (target, value, count),        \
             writes(caller, target, count *(unit)), )

#define CLEAR(stand_in, name)                                                                      \
    stand_in(unused_result, name, (void *target, size_t size), (target, size),                     \
             writes(caller, target, size), )

/* clang-format off */
COPY(STAND_IN_FORTIFIED, memcpy, 1)
COPY(STAND_IN_FORTIFIED, memmove, 1)
COPY(STAND_IN_FORTIFIED, mempcpy, 1)
COPY(STAND_IN, wmemcpy, sizeof(wchar_t))
COPY(STAND_IN, wmemmove, sizeof(wchar_t))
FILL(STAND_IN_FORTIFIED, memset, 1)
FILL(STAND_IN, wmemset, sizeof(wchar_t))
CLEAR(STAND_IN, bzero)
CLEAR(STAND_IN_FORTIFIED, explicit_bzero)

STAND_IN(unused_result, bcopy, (const void *source, void *target, size_t size),
         (source, target, size), copies(caller, target, source, size), )

/* Up to and including the byte that was found, or else all. */
static size_t size_through(const void *start, const void *found, size_t size)
{
    return found == NULL ? size : (size_t)((const char *)found - (const char *)start) + 1;
}

STAND_IN(void *, memccpy, (void *target, const void *source, int last, size_t size),
         (target, source, last, size),
         copies(caller, target, source, size_through(source, memchr(source, last, size), size)), )
STAND_IN(void *, memchr, (const void *start, int wanted, size_t size), (start, wanted, size),
         reads(caller, start, size_through(start, memchr(start, wanted, size), size)), )
STAND_IN(void *, rawmemchr, (const void *start, int wanted), (start, wanted),
         reads(caller, start, size_through(start, rawmemchr(start, wanted), 0)), )

static void searches_back(struct caller *caller, const char *start, int wanted, size_t size)
{
    const char *found = memrchr(start, wanted, size);
    const size_t spared = found == NULL ? 0 : (size_t)(found - start);
    reads(caller, start + spared, size - spared);
}

STAND_IN(void *, memrchr, (const void *start, int wanted, size_t size), (start, wanted, size),
         searches_back(caller, start, wanted, size), )

static void searches(struct caller *caller, const char *start, size_t size, const void *wanted,
                     size_t wanted_size)
{
    const char *found = memmem(start, size, wanted, wanted_size);
    reads(caller, wanted, wanted_size);
    reads(caller, start, found == NULL ? size : (size_t)(found - start) + wanted_size);
}

STAND_IN(void *, memmem, (const void *start, size_t size, const void *wanted, size_t wanted_size),
         (start, size, wanted, wanted_size), searches(caller, start, size, wanted, wanted_size), )

/* What follows the first difference cannot matter. */
static void compares(struct caller *caller, const char *left, const char *right, size_t size)
{
    size_t alike = 0;
    while (alike < size && left[alike] == right[alike]) {
        alike++;
    }
    reads(caller, left, alike + (alike < size));
    reads(caller, right, alike + (alike < size));
}

#define COMPARE(name)                                                                              \
    STAND_IN(int, name, (const void *left, const void *right, size_t size), (left, right, size),   \
             compares(caller, left, right, size), )

COMPARE(memcmp)
COMPARE(bcmp)

/* The comparison reports its own reads. */
STAND_IN(unused_result, qsort, (void *items, size_t count, size_t size, void *compare),
         (items, count, size, compare), writes(caller, items, count > 1 ? count * size : 0), )
STAND_IN(unused_result, qsort_r,
         (void *items, size_t count, size_t size, void *compare, void *context),
         (items, count, size, compare, context),
         writes(caller, items, count > 1 ? count * size : 0), )
/* clang-format on */
