/* From a worker's code addresses to source lines and function names. */
#pragma once

#include "formats/trace/trace.h"

#include <sys/types.h>

struct symbols;

enum code_owner {
    CODE_UNKNOWN, /* the address is in no loaded file */
    CODE_HEADER,  /* a function from our header or a system's */
    CODE_LIBRARY, /* no source line of the user's is known */
    CODE_USER,
};

/* Its strings last until the symbols are closed. */
struct code_place {
    enum code_owner owner;
    struct site site;     /* without a source line, the loaded file's name and line 0 */
    const char *function; /* or NULL */
};

/* Notes what the process has loaded, and needs it no longer. NULL, which the other functions
 * accept, if that cannot be learned. */
struct symbols *symbols_open(pid_t process, const char *program);
void symbols_close(struct symbols *symbols);

struct code_place symbols_locate(struct symbols *symbols, uint64_t address);
/* Appends a path by which to open a source file that the compiler knew as `name`. */
void symbols_find_source(struct symbols *symbols, const char *name, struct text *path);

/* False for our own header and a system's, whose code counts as the line that called it. */
bool symbols_is_user_source(const char *path);
