/* Runs leave out work of libc's that a program could not notice. These programs could. */
#include "tests/support/cases.h"

Test(shortcuts, spare_threads_behave_as_new_ones)
{
    shell_expect(0, "backtick run \"$PROGRAMS/spares\" --mode fuzz --runs 200");
    shell_expect(0, "cc -D_GNU_SOURCE \"$SOURCE/tests/programs/spares.c\" -o plain && ./plain && "
                    "backtick exec --runs 50 -- ./plain");
}

/* The program must fail where it says `reached`. */
static void expect_reached(const char *source, const char *flags)
{
    shell_write("body.h", source);
    shell_write("case.c", "#define _GNU_SOURCE\n#include <assert.h>\n#include <errno.h>\n"
                          "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n"
                          "#include <unistd.h>\n"
                          "#define reached assert(!\"reached\")\n"
                          "pthread_t thread;\n"
                          "void *idle(void *unused) { return unused; }\n"
                          "#define START(function) pthread_create(&thread, 0, function, 0)\n"
                          "#define JOIN pthread_join(thread, 0)\n"
                          "#include \"body.h\"\n");
    expect_contains(shell_expect(1, "backtick run case.c --mode plain -- %s", flags).out,
                    "reached");
}

Test(shortcuts, exit_still_runs_all_that_a_program_has_for_it)
{
    expect_reached("void last(void) { reached; }\nint main(void) { atexit(last); }", "");
    expect_reached("__attribute__((destructor)) void last(void) { reached; }\nint main(void) {}",
                   "");
    expect_reached("void last(void) { reached; }\nint main(void) {}", "-Wl,-fini,last");
    expect_reached(
        "ssize_t put(void *c, const char *b, size_t n) { reached; }\n"
        "int main(void) { fputs(\"x\", fopencookie(0, \"w\", (cookie_io_functions_t){0, put})); }",
        "");
    shell_write("library.c",
                "#include <assert.h>\nint used;\n"
                "__attribute__((destructor)) static void last(void) { assert(!\"reached\"); }\n");
    shell_expect(0, "cc -shared -fPIC -s library.c -o library.so");
    expect_reached("extern int used;\nint main(void) { return used; }", "\"$PWD/library.so\"");
}

Test(shortcuts, a_program_that_could_tell_gets_libcs_whole_work)
{
    expect_reached("void last(void *value) { reached; }\npthread_key_t key;\n"
                   "void *set(void *unused) { pthread_setspecific(key, &key); return 0; }\n"
                   "int main(void) { pthread_key_create(&key, last); START(set); JOIN; }",
                   "");
    expect_reached("void last(void) { reached; }\n"
                   "int main(void) { atexit(last); START(idle); pthread_exit(0); }",
                   "");
    expect_reached("void *give(void *unused) { return &thread; }\n"
                   "int main(void) { void *result = 0; START(give); sleep(1);\n"
                   "if (pthread_tryjoin_np(thread, &result) == 0 && result == &thread) reached; }",
                   "");
    expect_reached("int main(void) { START(idle); JOIN; if (setuid(getuid()) == 0) reached; }", "");
    expect_reached("int main(void) { pthread_attr_t a; size_t guard; START(idle);\n"
                   "pthread_getattr_np(thread, &a); pthread_attr_getguardsize(&a, &guard);\n"
                   "if (guard > 0) reached; }",
                   "");
    expect_reached(
        "void *call(void *unused) { char ret[] = \"\\xc3\"; ((void (*)(void))ret)(); return 0; }\n"
        "int main(void) { START(call); JOIN; reached; }",
        "-Wl,-z,execstack");
}

Test(shortcuts, joining_ones_own_joiner_is_refused)
{
    expect_reached("pthread_t first;\n"
                   "void *back(void *unused) { sleep(1); if (pthread_join(first, 0) == EDEADLK) "
                   "reached; return 0; }\n"
                   "int main(void) { first = pthread_self(); START(back); JOIN; }",
                   "");
}
