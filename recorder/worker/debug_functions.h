/* Walks a program's debug information. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

typedef void debug_visitor(void *context, Dwarf_Die *entry);

/* Offers each child of `root` to `enters`, and later the children of those that it accepts. */
void debug_entries_walk(const Dwarf_Die *root, bool (*enters)(void *context, Dwarf_Die *entry),
                        void *context);

/* Visits each unit, unless `on_unit` is NULL, and then its functions. One that was inlined comes
 * after the one that holds it. A file that cannot be read has none. */
void debug_functions_visit(const char *program, debug_visitor *on_unit, debug_visitor *on_function,
                           void *context);
