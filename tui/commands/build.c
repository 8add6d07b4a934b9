#include "recorder/program/recipe.h"
#include "recorder/program/trust.h"
#include "tui/compiling.h"

static enum exit_code build(const struct arguments *arguments, struct error *error)
{
    struct compilation compilation;
    if (!compiling_read(arguments, &compilation, error)) {
        return EXIT_ERROR;
    }
    compilation.output = flag_text(arguments, "output");
    if (compilation.output == NULL || compilation.output[0] == '\0') {
        error_set(error, "build needs -o PROGRAM, the file to write");
        return EXIT_ERROR;
    }
    /* The user's own rebuild of a program that they have run is still that program. */
    struct program program;
    const bool was_trusted =
        program_open(&program, compilation.output, (struct invocation){0}, &error_ignored) &&
        trust_check_file(&program, &error_ignored);
    if (!compile_program(&compilation, error)) {
        return EXIT_ERROR;
    }
    if (program_open(&program, compilation.output, (struct invocation){0}, &error_ignored)) {
        recipe_keep_for_copies(program.path, &compilation);
        if (was_trusted) {
            trust_grant_file(&program);
        }
    }
    return EXIT_FINE;
}

const struct command build_command = {
    .name = "build",
    .usage = "FILE.c... -o PROGRAM [--races | --no-races] [-- COMPILER FLAGS]",
    .summary = "Compile C files into a test program.\n"
               "The compiler is $CC, or cc. Flags after -- come last, and so win.",
    .example = "backtick build store_test.c store.c -o store_test -- -Iinclude -lsqlite3",
    .flags = {{"output", 'o', "PROGRAM", "the test program to write"}, COMPILING_FLAGS},
    COMPILING_OPERANDS,
    .run = build,
};
