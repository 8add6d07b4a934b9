/* The debugger on traces of programs that know nothing of backtick. */
#include "tests/support/screen.h"

/* One function starts every thread, as in a library with a trampoline: two from main, and one from
 * the first of those. */
static void record_trampolines(void)
{
    shell_write("pool.c",
                "#include <pthread.h>\n"
                "static void *library_thread_main_routine(void *nests) {\n"
                "    pthread_t child;\n"
                "    if (nests) pthread_create(&child, 0, library_thread_main_routine, 0);\n"
                "    if (nests) pthread_join(child, 0);\n"
                "    return 0;\n"
                "}\n"
                "int main(void) {\n"
                "    pthread_t a, b;\n"
                "    pthread_create(&a, 0, library_thread_main_routine, &a);\n"
                "    pthread_create(&b, 0, library_thread_main_routine, 0);\n"
                "    pthread_join(a, 0);\n"
                "    pthread_join(b, 0);\n"
                "}\n");
    shell_expect(0, "cc -g pool.c -o pool -pthread && backtick exec --mode plain --record ./pool");
}

Test(exec_screen, long_names_keep_what_tells_them_apart)
{
    record_trampolines();
    screen_start(80, 40, "backtick debug");
    screen_expect("ms main:library…routine ");
    screen_expect("ms main:library…utine.2 ");
    screen_expect("ms main:lib…ine:lib…ine ");
    screen_enter_for("/task:main:library_thread_main_routine.2",
                     "─ tick ...: main:library...…...routine.2#1 ");
    screen_expect("> run main:library...…...routine.2#1\n");
    screen_expect("task main:libr...…...routine waits");
    screen_press_for("e", "> main:library_thread_main_routine.2 starts recorded");
    screen_expect("main:libr...…...routine:libr...…...ine starts PASS");
    screen_press("Escape");
    screen_expect_no("recorded");
    screen_press_for("v", "main main li...…...ne\n main li...…...ne li...…....2 li...…...ne\n");
    screen_mouse(0, 7, 4);
    screen_expect("tick 1 of");
    screen_resize(40, 12);
    screen_expect("> 1 0.000 ms o");
}

Test(exec_screen, output_keeps_its_lines_and_tabs)
{
    shell_expect(1, "backtick exec sh -c 'printf \"one\\n\\ttwo\\n\"; exit 1'");
    screen_start(80, 40, "backtick debug");
    screen_expect("stdout ...\n │ one ...\n │ two ");
    expect_contains(screen_expect("two"), "│     two");
}

Test(exec_screen, the_list_of_output_leaves_out_the_calls_around_it)
{
    shell_expect(1, "backtick exec sh -c 'test -e absent; echo late; exit 1'");
    screen_start(100, 24, "backtick debug");
    screen_expect("ms main ...absent: ENOENT, stdout \"late\"");
    screen_press_for("o", "ms main stdout \"late\"\n");
}

Test(exec_screen, empty_panes_give_no_advice_that_does_not_apply)
{
    shell_expect(1, "backtick exec false");
    screen_start(80, 24, "backtick debug");
    screen_expect("No line is known in false.");
    expect_lacks(screen_expect("nothing waits"), "bt_watch");
}

Test(exec_screen, a_long_first_run_is_called_that)
{
    shell_write("count.c", "int main(void) { for (volatile long n = 0;; n++) {} }\n");
    shell_expect(0, "cc count.c -o count");
    screen_start(80, 24, "backtick exec --mode plain --limit tick_ms=1000 ./count");
    screen_expect("main: the plain run is under way");
    screen_expect("INCONCLUSIVE");
}
