#include "engine/models/streams/operand.h"

#include "engine/base/text.h"
#include "engine/core/name.h"
#include "engine/core/scratch.h"
#include "engine/models/streams/slice.h"
#include "engine/platform/arena.h"
#include "engine/platform/run_abort.h"
#include "engine/protocol/script_step.h"
#include "engine/protocol/words.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct operand_reader {
    const char *rest;
    const struct slice_input *input;
    const char *field; /* being read, or NULL */
};

static void print_as_written(char *text, size_t size, const void *value)
{
    snprintf(text, size, "%s", *(const char *const *)value);
}

/* No value of a BT_TYPE can be made from text, so the text stands in for it. */
BT_TYPE(written, const char *, print_as_written);

static void spell_bare(struct piece piece, struct text *out)
{
    text_append_bytes(out, piece.bytes, piece.size);
}

/* The next value as text, which lasts until the next call. */
static const char *take_text(struct operand_reader *reader)
{
    static struct text text;
    text_truncate(&text, 0);
    operand_print(&reader->rest, spell_bare, &text);
    return text_string(&text);
}

static enum piece_kind peek(const struct operand_reader *reader)
{
    const char *rest = reader->rest;
    return piece_take(&rest).kind;
}

static bool is_at_end(const struct operand_reader *reader)
{
    const enum piece_kind kind = peek(reader);
    return kind == PIECE_LIST_END || kind == PIECE_MAPPING_END || kind == PIECE_END;
}

static _Noreturn void refuse(struct operand_reader *reader, const char *wanted)
{
    run_error("%s: %s%s must be %s, not '%.200s'", reader->input->name->text,
              reader->field == NULL ? "a value" : "the field ",
              reader->field == NULL ? "" : reader->field, wanted, take_text(reader));
}

/* Decimal, perhaps with a fraction of zeroes, or hex after 0x. */
static bool parse_integer(const char *text, const struct bt_field *field, char *place)
{
    const bool is_negative = *text == '-';
    text += *text == '-' || *text == '+';
    const bool is_hex = strncasecmp(text, "0x", 2) == 0;
    text += is_hex ? 2 : 0;
    const char *end = text + strspn(text, is_hex ? "0123456789abcdefABCDEF" : "0123456789");
    const char *rest = *end == '.' ? end + 1 + strspn(end + 1, "0") : end;
    errno = 0;
    const uint64_t magnitude = strtoull(text, NULL, is_hex ? 16 : 10);
    const uint64_t most = UINT64_MAX >> (64 - 8 * field->element_size);
    const uint64_t limit = field->kind != BT_KIND_UNSIGNED ? most / 2 + is_negative
                           : is_negative                   ? 0
                                                           : most;
    const uint64_t bits = is_negative ? -magnitude : magnitude;
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes come first");
    memcpy(place, &bits, field->element_size);
    return end > text && *rest == '\0' && errno == 0 && magnitude <= limit;
}

static bool parse_float(const char *text, size_t size, char *place)
{
    /* YAML puts a dot before the two words. */
    const bool is_negative = *text == '-';
    const char *body = text + (*text == '-' || *text == '+');
    text = strcasecmp(body, ".nan") == 0   ? "nan"
           : strcasecmp(body, ".inf") != 0 ? text
           : is_negative                   ? "-inf"
                                           : "inf";
    char *end = NULL;
    errno = 0;
    const long double number = size == sizeof(float)    ? strtof(text, &end)
                               : size == sizeof(double) ? strtod(text, &end)
                                                        : strtold(text, &end);
    const bool is_lost = errno == ERANGE && (isinf(number) || number == 0);
    memcpy(place,
           size == sizeof(float)    ? (const void *)&(float){(float)number}
           : size == sizeof(double) ? (const void *)&(double){(double)number}
                                    : (const void *)&number,
           size);
    return end > text && *end == '\0' && !is_lost;
}

static bool parse_bool(const char *text, char *place)
{
    const int word = truth_of(text);
    *place = (char)(word == 1);
    return word >= 0;
}

static const char *describe_element(const struct bt_field *field)
{
    struct text *text = scratch_text();
    if (field->kind == BT_KIND_BOOL || field->kind == BT_KIND_STRING) {
        return field->kind == BT_KIND_BOOL ? "true or false" : "a string";
    }
    text_format(text, "%s of %zu bits",
                field->kind == BT_KIND_FLOAT      ? "a floating-point number"
                : field->kind == BT_KIND_UNSIGNED ? "an unsigned integer"
                                                  : "an integer",
                8 * field->element_size);
    return text->bytes;
}

static void read_element(struct operand_reader *reader, const struct bt_field *field, char *place)
{
    struct operand_reader start = *reader;
    const enum piece_kind kind = peek(reader);
    const char *text = take_text(reader);
    bool is_read = kind == PIECE_SCALAR;
    if (field->kind == BT_KIND_STRING) {
        const char *string = is_read ? arena_string(text) : NULL;
        memcpy(place, &string, sizeof string);
        is_read |= kind == PIECE_NULL;
    } else if (is_read) {
        is_read = field->kind == BT_KIND_BOOL    ? parse_bool(text, place)
                  : field->kind == BT_KIND_FLOAT ? parse_float(text, field->element_size, place)
                                                 : parse_integer(text, field, place);
    }
    if (!is_read) {
        refuse(&start, describe_element(field));
    }
}

static void read_array(struct operand_reader *reader, const struct bt_field *field, char *place)
{
    struct operand_reader start = *reader;
    const struct piece piece = piece_take(&reader->rest);
    const bool is_string = field->kind == BT_KIND_CHAR;
    if (is_string && piece.kind == PIECE_SCALAR && piece.size <= field->size) {
        memcpy(place, piece.bytes, piece.size);
        return;
    }
    size_t done = 0;
    for (; !is_string && piece.kind == PIECE_LIST && done < field->size && !is_at_end(reader);
         done += field->element_size) {
        read_element(reader, field, place + done);
    }
    if (done < field->size || piece_take(&reader->rest).kind != PIECE_LIST_END) {
        struct text *wanted = scratch_text();
        text_format(wanted, is_string ? "a string of at most %zu bytes" : "a list of %zu",
                    field->size / field->element_size);
        refuse(&start, wanted->bytes);
    }
}

static void read_field(struct operand_reader *reader, const struct bt_field *field, char *value)
{
    reader->field = field->name;
    (field->is_array ? read_array : read_element)(reader, field, value + field->offset);
    reader->field = NULL;
}

static const struct bt_field *take_field(struct operand_reader *reader, const bt_type *type)
{
    const char *name = take_text(reader);
    for (size_t at = 0; at < type->field_count; at++) {
        if (strcmp(type->fields[at].name, name) == 0) {
            return &type->fields[at];
        }
    }
    return NULL;
}

/* The script's reader has refused repeated keys, so a full count means every field. */
static void read_struct(struct operand_reader *reader, const bt_type *type, char *value)
{
    struct operand_reader start = *reader;
    bool fits = piece_take(&reader->rest).kind == PIECE_MAPPING;
    size_t count = 0;
    for (; fits && !is_at_end(reader); count++) {
        const struct bt_field *field = take_field(reader, type);
        fits = field != NULL;
        if (fits) {
            read_field(reader, field, value);
        }
    }
    if (!fits || count != type->field_count) {
        struct text *wanted = scratch_text();
        for (size_t at = 0; at < type->field_count; at++) {
            text_format(wanted, "%s%s", at == 0 ? "a mapping with just the fields " : ", ",
                        type->fields[at].name);
        }
        refuse(&start, text_string(wanted));
    }
    piece_take(&reader->rest);
}

static void read_value(struct operand_reader *reader, const bt_type *type, char *value)
{
    if (type == &written_type) {
        const char *text = arena_string(take_text(reader));
        memcpy(value, &text, sizeof text);
    } else if (type->fields[0].name == NULL) {
        read_field(reader, type->fields, value);
    } else {
        read_struct(reader, type, value);
    }
}

void operand_read(const char *operand, const struct slice_input *input, struct hook_step *step)
{
    const bt_type *type = input->lanes.type->print != NULL ? &written_type : input->lanes.type;
    struct operand_reader reader = {operand, input, NULL};
    size_t count = verb_operands[step->verb] == OPERAND_ONE;
    if (verb_operands[step->verb] == OPERAND_LIST) {
        piece_take(&reader.rest);
        for (struct operand_reader counter = reader; !is_at_end(&counter); count++) {
            take_text(&counter);
        }
    }

    char *data = count == 0 ? NULL : arena_allocate(count * type->size);
    for (size_t at = 0; at < count; at++) {
        read_value(&reader, type, data + at * type->size);
    }

    step->type = type;
    step->values = (bt_items){data, count, type->size, BT_KIND_UNKNOWN};
}
