/* From a worker's code addresses to source lines and function names. */
#pragma once

#include "formats/support/pool.h"

#include <elfutils/libdwfl.h>

#include "formats/trace/trace.h"

/* The modules of one job. A zeroed one has none. Each file is read when it is first needed. */
struct symbols {
    ARRAY(struct module *) modules;
    struct pool pool;
};

enum code_owner {
    CODE_UNKNOWN, /* the address is in no loaded file */
    CODE_HEADER,  /* a function from our header or a system's */
    CODE_LIBRARY, /* no source line of the user's is known */
    CODE_USER,
};

/* Its strings last until the symbols are freed. */
struct code_place {
    enum code_owner owner;
    struct site site;     /* without a source line, the loaded file's name and line 0 */
    const char *function; /* or NULL */
    const char *callee;   /* the library's function that this line of the user's is in, or NULL */
    bool is_call;         /* the function is a library's, and was picked from several frames */
};

/* Takes the text of the next RECORD_MODULE. */
void symbols_add_module(struct symbols *symbols, const char *path);
void symbols_free(struct symbols *symbols);

/* Finds the one place that stands for a site of frames, as protocol/record.h spells them. Returns
 * false for other text. */
bool symbols_locate(struct symbols *symbols, const char *site, struct code_place *place);
/* Appends a path by which to open a source file that the compiler knew as `name`. */
void symbols_find_source(struct symbols *symbols, const char *program, const char *name,
                         struct text *path);

/* False for our own header and a system's, whose code counts as the line that called it. */
bool symbols_is_user_source(const char *path);

/* The module of that number, or NULL if it cannot be read. */
Dwfl_Module *symbols_open(struct symbols *symbols, uint64_t number);
/* The unit that has that code, or NULL. Its addresses are less by `bias`. */
Dwarf_Die *symbols_find_unit(Dwfl_Module *module, uint64_t address, Dwarf_Addr *bias);
/* The scopes around that code, innermost first, through inlined calls. Returns their count. Call
 * free on the list. */
int symbols_find_scopes(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die **scopes);
