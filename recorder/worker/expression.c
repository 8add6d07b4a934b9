#include "recorder/worker/expression.h"

#include "engine/protocol/place.h"

#include <ctype.h>
#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

enum {
    /* Damaged debug information may have a type that holds itself. */
    NESTING_MAX = 64,
    DIMENSIONS_MAX = 8,
};

bool expression_type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) != NULL &&
           dwarf_peel_type(type, type) == 0;
}

uint64_t expression_size_of(Dwarf_Die *type)
{
    Dwarf_Word size = 0;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

static uint64_t number_of(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) == 0 ? number : otherwise;
}

static bool is_record(Dwarf_Die *type)
{
    const int tag = dwarf_tag(type);
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_private(const char *name)
{
    return name[0] == '_' &&
           (name[1] == '_' || isupper((unsigned char)name[1]) || strncmp(name, "_vptr", 5) == 0);
}

static void add_member(struct expression *expression, const char *name)
{
    if (expression->is_pointee && strcmp(text_string(&expression->text), "this") == 0) {
        text_truncate(&expression->text, 0);
    } else {
        text_append(&expression->text, expression->is_pointee ? "->" : ".");
    }
    text_append(&expression->text, name);
    expression->is_pointee = expression->is_hidden = false;
}

static void dereference(struct expression *expression)
{
    if (expression->is_pointee) {
        struct text text = {0};
        text_format(&text, "(*%s)", text_string(&expression->text));
        text_free(&expression->text);
        expression->text = text;
        expression->is_pointee = false;
    }
}

/* Of a union's members it takes the first of the right size, or else the first. Bit-fields share
 * their bytes, so none of them is the one. */
static bool enter_member(struct expression *expression, uint64_t size)
{
    Dwarf_Die child;
    Dwarf_Die best_type;
    const char *best_name = NULL;
    uint64_t best_start = 0;
    int best_rank = 0;
    for (int status = dwarf_child(&expression->type, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        const bool is_base = dwarf_tag(&child) == DW_TAG_inheritance;
        const uint64_t start =
            number_of(&child, DW_AT_data_member_location,
                      dwarf_tag(&expression->type) == DW_TAG_union_type ? 0 : UINT64_MAX);
        Dwarf_Die type;
        if ((!is_base && dwarf_tag(&child) != DW_TAG_member) || start > expression->offset ||
            dwarf_hasattr(&child, DW_AT_bit_size) || !expression_type_of(&child, &type)) {
            continue;
        }
        const uint64_t own_size = expression_size_of(&type);
        const bool is_flexible = own_size == 0 && dwarf_tag(&type) == DW_TAG_array_type;
        /* An empty base has a size of 1, and lies over the first member. */
        const int rank = is_base && own_size == 1 ? 1 : own_size == size ? 3 : 2;
        if ((expression->offset - start < own_size || is_flexible) && rank > best_rank) {
            best_rank = rank;
            best_type = type;
            best_name = is_base ? NULL : dwarf_diename(&child);
            best_start = start;
        }
    }
    if (best_rank == 0) {
        return false;
    }

    if (best_name != NULL && strcmp(text_string(&expression->text), EXPRESSION_CLOSURE) == 0) {
        text_truncate(&expression->text, 0);
        text_append(&expression->text, best_name + (strncmp(best_name, "__", 2) == 0 ? 2 : 0));
        expression->is_pointee = false;
    } else if (best_name != NULL && !is_private(best_name)) {
        add_member(expression, best_name);
    } else if (best_name != NULL && !expression->is_hidden && strcmp(best_name, "_M_elems") != 0) {
        expression->is_hidden = true;
        expression->hidden_offset = expression->offset;
    }
    expression->type = best_type;
    expression->offset -= best_start;
    return true;
}

static bool enter_element(struct expression *expression)
{
    Dwarf_Die element;
    if (!expression_type_of(&expression->type, &element) || expression_size_of(&element) == 0) {
        return false;
    }
    uint64_t lengths[DIMENSIONS_MAX];
    size_t count = 0;
    Dwarf_Die child;
    for (int status = dwarf_child(&expression->type, &child); status == 0 && count < DIMENSIONS_MAX;
         status = dwarf_siblingof(&child, &child)) {
        lengths[count++] =
            number_of(&child, DW_AT_count, number_of(&child, DW_AT_upper_bound, UINT64_MAX) + 1);
    }
    uint64_t strides[DIMENSIONS_MAX];
    uint64_t stride = expression_size_of(&element);
    for (size_t at = count; at-- > 0;) {
        if (stride == 0) {
            return false;
        }
        strides[at] = stride;
        stride *= lengths[at];
    }
    for (size_t at = 0; at < count; at++) {
        if (!expression->is_hidden) {
            dereference(expression);
            text_format(&expression->text, "[%" PRIu64 "]", expression->offset / strides[at]);
        }
        expression->offset %= strides[at];
    }
    expression->type = element;
    return true;
}

void expression_narrow(struct expression *expression, uint64_t size)
{
    for (int depth = 0; depth < NESTING_MAX; depth++) {
        const uint64_t own_size = expression_size_of(&expression->type);
        if (expression->offset == 0 && size > sizeof(uint64_t) && own_size <= size) {
            return;
        }
        if (dwarf_tag(&expression->type) == DW_TAG_array_type
                ? !enter_element(expression)
                : !is_record(&expression->type) || !enter_member(expression, size)) {
            return;
        }
    }
}

bool expression_follow(struct expression *expression, uint64_t offset, bool may_index)
{
    expression_narrow(expression, sizeof(void *));
    const int tag = dwarf_tag(&expression->type);
    const bool is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
    Dwarf_Die target;
    if (expression->offset != 0 || (tag != DW_TAG_pointer_type && !is_reference) ||
        (expression->is_hidden && expression->hidden_offset != 0) ||
        !expression_type_of(&expression->type, &target)) {
        return false;
    }
    const uint64_t size = expression_size_of(&target);
    if (size == 0 || (offset >= size && (!may_index || is_reference))) {
        return false;
    }
    /* The first private member of a vector, a string or a smart pointer points at its contents. */
    const bool is_element = offset >= size || (expression->is_hidden && !is_record(&target));
    dereference(expression);
    if (is_element) {
        text_format(&expression->text, "[%" PRIu64 "]", offset / size);
    }
    expression->is_pointee = !is_element && !is_reference;
    expression->is_hidden = false;
    expression->type = target;
    expression->offset = offset % size;
    return true;
}

void expression_append(const struct expression *expression, struct text *out)
{
    text_format(out, "%s%s", expression->is_pointee ? "*" : "", text_string(&expression->text));
}

static bool append_enumerator(Dwarf_Die *type, uint64_t bits, uint64_t mask, struct text *out)
{
    Dwarf_Die child;
    for (int status = dwarf_child(type, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        if ((number_of(&child, DW_AT_const_value, ~bits) & mask) == bits &&
            dwarf_diename(&child) != NULL) {
            text_append(out, dwarf_diename(&child));
            return true;
        }
    }
    return false;
}

bool expression_append_value(Dwarf_Die *type, int64_t number, struct text *out)
{
    const uint64_t size = expression_size_of(type);
    const uint64_t mask = size < sizeof mask ? (UINT64_C(1) << 8 * size) - 1 : UINT64_MAX;
    const union {
        uint64_t bits;
        double as_double;
        float as_float;
    } value = {(uint64_t)number & mask};
    if (dwarf_tag(type) == DW_TAG_enumeration_type) {
        return append_enumerator(type, value.bits, mask, out);
    }
    switch (number_of(type, DW_AT_encoding, 0)) {
    case DW_ATE_float:
        text_format(out, "%.*g", size == sizeof(float) ? 7 : 15,
                    size == sizeof(float) ? (double)value.as_float : value.as_double);
        return true;
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
        text_append_number(out, value.bits);
        return true;
    default:
        return false;
    }
}
