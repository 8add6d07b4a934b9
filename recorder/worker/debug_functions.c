#include "recorder/worker/debug_functions.h"

#include "engine/base/array.h"

#include <dwarf.h>
#include <fcntl.h>
#include <unistd.h>

static void visit_functions(const Dwarf_Die *unit, debug_visitor *on_function, void *context)
{
    SCOPED(array_release) ARRAY(Dwarf_Die) pending = {0};
    array_push(&pending, *unit);
    while (pending.count > 0) {
        Dwarf_Die parent = pending.items[--pending.count];
        Dwarf_Die child;
        for (int status = dwarf_child(&parent, &child); status == 0;
             status = dwarf_siblingof(&child, &child)) {
            if (dwarf_tag(&child) == DW_TAG_subprogram ||
                dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
                on_function(context, &child);
            }
            array_push(&pending, child);
        }
    }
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
        visit_functions(&unit, on_function, context);
    }
    dwarf_end(dwarf);
    close(file);
}
