/* Builds a test program from C and C++ files. */
#pragma once

#include "formats/support/error.h"

/* Whether memory accesses are scheduling points. */
enum races {
    RACES_IN_THREADS, /* for pthreads, if the sources create any */
    RACES_EVERYWHERE,
    RACES_NOWHERE,
    RACES_REPORTED /* as in threads, but the calls are compiled in even if there are none */
};

struct compilation {
    const char *const *sources;
    size_t source_count;
    const char *const *flags; /* the user's own, which come after ours and so win */
    size_t flag_count;
    const char *output;
    enum races races;
};

/* By its name. */
bool compile_is_source(const char *path);

/* Runs $CC or cc, or if any source is C++ $CXX or c++, with the header and library that belong to
 * this program. The compiler's messages go to stderr. The output is replaced atomically, so a
 * program that is running is not harmed. */
bool compile_program(const struct compilation *compilation, struct error *error);
