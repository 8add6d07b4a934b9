/* What the program declares at file scope, by file and then by line. */
#pragma once

#include "engine/include/backtick.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bt_declaration;

/* The constructors have all run, and those of later runs have nothing to add. If they declared no
 * test, a main of the program's own is one, named "main", whose body is NULL. */
void registry_close(bool has_main);

/* Answers JOB_LIST. The program's memory must be as its constructors left it. */
void registry_report(void);
/* NULL if there is no such test. */
const struct bt_declaration *registry_test(uint64_t index);
/* Steps through the declarations of one kind in a test's file, from `*position`, which starts at
 * 0. */
const struct bt_declaration *registry_next(const struct bt_declaration *test,
                                           enum bt_declares declares, size_t *position);

/* Whether a test has a `.boot`, which worker/prologue.h describes. */
bool registry_has_prologue(uint64_t index);
