/* The program under test as a process: its test's body, or its own main(), and the ways to end. */
#pragma once

#include "engine/include/backtick.h"

#include <stdbool.h>

typedef int program_main(int count, char **words, char **environment);

/* A program with a main() of its own and no BT_TEST is one test, named "main". Returns that
 * test. */
const struct bt_declaration *program_adopt_main(program_main *main);
bool program_is_the_test(void);

/* Runs the test's body, waits for what it still owes, and ends the run. */
_Noreturn void program_run_body(const struct bt_declaration *test);
/* Ends the run as the body's return does. */
_Noreturn void program_finish(void);
/* The process has asked the kernel to end it. */
_Noreturn void program_exit(int status);
