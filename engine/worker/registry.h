/* What the program declares at file scope, by file and then by line. */
#pragma once

#include "engine/include/backtick.h"

/* Answers JOB_LIST. */
void registry_report(void);
/* NULL if there is no such test. */
const struct bt_declaration *registry_test(uint64_t index);
/* Steps through the declarations of one kind in a test's file, from `*position`, which starts at
 * 0. */
const struct bt_declaration *registry_next(const struct bt_declaration *test,
                                           enum bt_declares declares, size_t *position);
