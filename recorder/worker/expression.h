/* Builds the C expression for some bytes of a variable, by its type: "pool->jobs[2].id". */
#pragma once

#include "engine/base/text.h"

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

/* What gcc calls a lambda's `this`. Each capture is a member, with "__" before its name. */
#define EXPRESSION_CLOSURE "__closure"

/* It names an object, of which the wanted bytes begin at `offset`. */
struct expression {
    struct text text;
    Dwarf_Die type;
    uint64_t offset;
    bool is_pointee; /* the object is what the text points at */
    /* It has gone into a library's private members, which the text leaves out. */
    bool is_hidden;
    uint64_t hidden_offset; /* of the wanted bytes, in what the text names */
};

/* The type of a variable or a member, without typedefs and qualifiers. */
bool expression_type_of(Dwarf_Die *die, Dwarf_Die *type);
/* 0 if unknown. */
uint64_t expression_size_of(Dwarf_Die *type);

/* Goes into members and elements until it names that many bytes, or can go no further. The size may
 * be one of protocol/place.h's. */
void expression_narrow(struct expression *expression, uint64_t size);
/* Narrows to a pointer and goes on `offset` bytes after where that points. Returns false if there
 * is no pointer, or its type does not reach that far. */
bool expression_follow(struct expression *expression, uint64_t offset, bool may_index);
void expression_append(const struct expression *expression, struct text *out);

/* Appends a value of that type. Returns false if the signed number says it as well. */
bool expression_append_value(Dwarf_Die *type, int64_t number, struct text *out);
