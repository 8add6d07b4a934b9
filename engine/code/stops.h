/* The *stops* of a function: the instructions at which a breakpoint can matter. They are its
 * accesses to memory that another thread could share, and its calls out of
 * the module, which stand for all that libc does inside. */
#pragma once

#include "engine/code/functions.h"

#include <stdbool.h>
#include <stdint.h>

struct function;

struct elf_file;
struct text;

/* False for libc, the loader, the shim and the sanitizers' runtimes. */
bool stops_may_be_in(const struct elf_file *elf);

/* Whether it is a library that any C++ program loads, and so no sign of code that is under test. */
bool stops_are_incidental(const struct elf_file *elf);

/* In order, and lasting as the function does. One `is_hooked` if a hook comes just before it. That
 * is a point only if another hook conflicts with it, so it may still need a breakpoint. */
const stop_array *stops_of(struct elf_file *elf, struct function *function);

/* The name of what the stop at this address calls. */
const char *stops_callee(struct elf_file *elf, uint64_t address);

/* Appends its symbol, as "add", or "add~2" for the second of that name, or failing that
 * "libz.so+0x3a40". */
void stops_name_function(const struct elf_file *elf, const struct function *function,
                         struct text *out);

/* A hash of that name, which is never 0. */
uint32_t stops_key_of_name(const char *name);
uint32_t stops_key_of(const struct elf_file *elf, struct function *function);
