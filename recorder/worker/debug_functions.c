#include "recorder/worker/debug_functions.h"

#include "engine/base/array.h"

#include <dwarf.h>
#include <fcntl.h>
#include <unistd.h>

void debug_entries_walk(const Dwarf_Die *root, bool (*enters)(void *context, Dwarf_Die *entry),
                        void *context)
{
    SCOPED(array_release) ARRAY(Dwarf_Die) pending = {0};
    array_push(&pending, *root);
    while (pending.count > 0) {
        Dwarf_Die parent = pending.items[--pending.count];
        Dwarf_Die child;
        for (int status = dwarf_child(&parent, &child); status == 0;
             status = dwarf_siblingof(&child, &child)) {
            if (enters(context, &child)) {
                array_push(&pending, child);
            }
        }
    }
}

struct function_walk {
    debug_visitor *on_function;
    void *context;
};

static bool visit_if_function(void *context, Dwarf_Die *entry)
{
    const struct function_walk *walk = context;
    if (dwarf_tag(entry) == DW_TAG_subprogram || dwarf_tag(entry) == DW_TAG_inlined_subroutine) {
        walk->on_function(walk->context, entry);
    }
    return true;
}

void debug_functions_visit(const char *program, debug_visitor *on_unit, debug_visitor *on_function,
                           void *context)
{
    const int file = open(program, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return;
    }
    Dwarf *dwarf = dwarf_begin(file, DWARF_C_READ);
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         dwarf != NULL && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        if (on_unit != NULL) {
            on_unit(context, &unit);
        }
        debug_entries_walk(&unit, visit_if_function, &(struct function_walk){on_function, context});
    }
    dwarf_end(dwarf);
    close(file);
}
