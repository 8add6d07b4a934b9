#include "recorder/worker/symbols.h"
#include "tests/support/shell.h"

#include <stdlib.h>

/* Module 1 is a stripped library, 2 a stripped program, and 3 that program with its source. */
static struct symbols build(const char *program_flags)
{
    shell_write("library.c", "void inner(void) {}\nvoid __own_outer(void) { inner(); }\n"
                             "void outer(void) __attribute__((weak, alias(\"__own_outer\")));\n");
    shell_write("program.c", "void outer(void);\nint main(void) { outer(); }\n");
    shell_expect(0,
                 "cc -shared -fPIC -s library.c -o library.so && "
                 "cc -g %s program.c ./library.so -o program && strip program -o stripped",
                 program_flags);
    struct symbols symbols = {0};
    symbols_add_module(&symbols, "library.so");
    symbols_add_module(&symbols, "stripped");
    symbols_add_module(&symbols, "program");
    return symbols;
}

static const char *frame(int module, const char *function)
{
    const char *address = shell_expect(0, "nm %s | grep ' [TW] %s$'",
                                       module == 1 ? "-D library.so" : "program", function)
                              .out;
    return formatted("%x:%llx", module, strtoull(address, NULL, 16));
}

static struct code_place locate(struct symbols *symbols, const char *site)
{
    struct code_place place;
    cr_assert(symbols_locate(symbols, site, &place), "%s", site);
    return place;
}

static void expect_frames_resolved(const char *program_flags)
{
    SCOPED(symbols_free) struct symbols symbols = build(program_flags);
    const char *in_library = formatted("@%s %s", frame(1, "inner"), frame(1, "outer"));
    struct code_place place = locate(&symbols, formatted("%s %s", in_library, frame(3, "main")));
    cr_assert(place.owner == CODE_USER && place.site.line == 2 && !place.is_call);
    cr_assert_str_eq(basename(place.site.path), "program.c");
    cr_assert_str_eq(place.function, "main");

    place =
        locate(&symbols, formatted("%s %s %s", in_library, frame(2, "main"), frame(1, "inner")));
    cr_assert(place.owner == CODE_LIBRARY && place.is_call);
    cr_assert_str_eq(place.site.path, "library.so");
    cr_assert_str_eq(place.function, "outer");
}

Test(symbols, the_users_line_wins_and_then_the_function_that_the_program_called)
{
    expect_frames_resolved("-fPIE -pie");
}

Test(symbols, the_same_holds_for_a_program_at_fixed_addresses)
{
    expect_frames_resolved("-no-pie");
}

Test(symbols, a_module_that_cannot_be_read_still_has_a_name)
{
    SCOPED(symbols_free) struct symbols symbols = {0};
    symbols_add_module(&symbols, "/no/such/libgone.so");
    cr_assert_str_eq(locate(&symbols, "@1:40").site.path, "libgone.so");
    cr_assert_eq(locate(&symbols, "@2:40 0:40").owner, CODE_UNKNOWN);
    struct code_place place;
    cr_assert_not(symbols_locate(&symbols, "@home", &place));
    cr_assert_not(symbols_locate(&symbols, "@face", &place));
    cr_assert_not(symbols_locate(&symbols, "a.c:1", &place));
}
