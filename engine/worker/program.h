/* A program with a main() of its own and no BT_TEST is one test, named "main". */
#pragma once

#include <stdbool.h>

typedef int program_main(int count, char **words, char **environment);

void program_declare(program_main *main);
bool program_is_the_test(void);

/* Ends the run as the body's return does. */
_Noreturn void program_finish(void);
/* The process has asked the kernel to end it. */
_Noreturn void program_exit(int status);
