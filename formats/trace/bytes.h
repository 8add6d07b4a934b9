/* The numbers and strings that every part of a trace is made of (docs/trace-format.md). */
#pragma once

#include "engine/base/array.h"
#include "engine/base/invariant.h"

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    BYTES_NUMBER_MAX = 10
};

typedef ARRAY(uint8_t) byte_array;

/* A place in untrusted bytes. A read that cannot be done gives 0 or "" and sets `failed`, which
 * stays set, so one check serves a series of reads. */
struct input {
    const uint8_t *at, *end;
    bool failed;
};

static inline void bytes_put(byte_array *out, const void *bytes, size_t size)
{
    if (size > 0) {
        array_reserve(out, out->count + size);
        memcpy(out->items + out->count, bytes, size);
        out->count += size;
    }
}

/* Unsigned LEB128. */
static inline void bytes_put_number(byte_array *out, uint64_t number)
{
    array_reserve(out, out->count + BYTES_NUMBER_MAX);
    uint8_t *at = out->items + out->count;
    for (; number > 0x7f; number >>= 7) {
        *at++ = (uint8_t)(number | 0x80);
    }
    *at++ = (uint8_t)number;
    out->count = (size_t)(at - out->items);
}

/* The low `size` bytes, little-endian. */
static inline void bytes_put_fixed(byte_array *out, uint64_t number, size_t size)
{
    INVARIANT(size <= sizeof number);
    const uint64_t little = htole64(number);
    bytes_put(out, &little, size);
}

/* The size, the bytes, and a NUL that lets a reader use the string where it lies. */
static inline void bytes_put_text(byte_array *out, const char *text, size_t size)
{
    bytes_put_number(out, size);
    bytes_put(out, text, size);
    array_push(out, 0);
}

static inline void bytes_put_string(byte_array *out, const char *string)
{
    bytes_put_text(out, string, string == NULL ? 0 : strlen(string));
}

static inline size_t input_left(const struct input *in)
{
    return (size_t)(in->end - in->at);
}

static inline uint64_t input_fail(struct input *in)
{
    in->at = in->end;
    in->failed = true;
    return 0;
}

static inline uint64_t input_number(struct input *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        const uint8_t byte = *in->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return number;
        }
    }
    return input_fail(in);
}

static inline uint64_t input_below(struct input *in, uint64_t bound)
{
    const uint64_t number = input_number(in);
    return number < bound ? number : input_fail(in);
}

/* Splits off the next `size` bytes. */
static inline struct input input_take(struct input *in, uint64_t size)
{
    const uint8_t *start = in->at;
    if (size > input_left(in)) {
        input_fail(in);
        return *in;
    }
    in->at += size;
    return (struct input){start, in->at, false};
}

static inline uint64_t input_fixed(struct input *in, size_t size)
{
    INVARIANT(size <= sizeof(uint64_t));
    const struct input part = input_take(in, size);
    uint64_t little = 0;
    memcpy(&little, part.at, input_left(&part));
    return le64toh(little);
}

static inline const char *input_text(struct input *in, size_t *size)
{
    *size = input_number(in);
    if (in->failed || *size >= input_left(in) || in->at[*size] != 0) {
        *size = input_fail(in);
        return "";
    }
    return (const char *)input_take(in, *size + 1).at;
}

static inline const char *input_string(struct input *in)
{
    size_t size = 0;
    return input_text(in, &size);
}
