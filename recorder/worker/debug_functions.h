/* Walks a program's debug information. */
#pragma once

#include <elfutils/libdw.h>

typedef void debug_visitor(void *context, Dwarf_Die *entry);

/* Visits each unit, unless `on_unit` is NULL, and then its functions. One that was inlined comes
 * after the one that holds it. A file that cannot be read has none. */
void debug_functions_visit(const char *program, debug_visitor *on_unit, debug_visitor *on_function,
                           void *context);
