/* What the libFuzzer targets share. Each other .c file here is one target of `./dev fuzz`. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* NOLINTBEGIN(readability-identifier-naming): libFuzzer names these. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t size_max, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t size_max);
/* NOLINTEND(readability-identifier-naming) */

/* Writes a file in the current folder, and returns `name`. */
const char *fuzz_file(const char *name, const void *bytes, size_t size);
/* A stream that aborts if it is given a control character, other than a newline. */
FILE *fuzz_terminal(void);
