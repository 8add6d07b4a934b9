/* A gdb of our own, connected to a stub and driven through its machine interface. It reads no init
 * file, loads no script but the system's, asks no server for symbols, calls no function and writes
 * nothing. */
#pragma once

#include "recorder/inspect/stub.h"
#include "recorder/worker/worker.h"

#include <jansson.h>

struct mi;

/* Starts gdb on the executable at `path`. The stub and the cancel must outlast it. NULL on
 * failure. */
struct mi *mi_open(struct stub *stub, const char *path, const struct cancel *cancel,
                   struct error *error);
/* Accepts NULL. */
void mi_close(struct mi *mi);
/* Whether gdb has ended, or a command was cancelled. Every command then fails. */
bool mi_is_lost(const struct mi *mi);

/* Gives a command, followed by `operand` as one quoted word unless that is NULL. Text that is not
 * ours belongs in the operand. Returns the results, or for a command that moves, those of its stop.
 * Tuples are objects, lists are arrays of their values, and all else is a string. NULL on failure.
 */
json_t *mi_ask(struct mi *mi, const char *command, const char *operand, struct error *error);
/* The same, without the results. */
bool mi_tell(struct mi *mi, const char *command, const char *operand, struct error *error);

/* A member of a tuple: "" or 0 if there is none. */
const char *mi_string(const json_t *tuple, const char *name);
uint64_t mi_number(const json_t *tuple, const char *name);
