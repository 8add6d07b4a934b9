/* The allocator under the containers in this folder. The supervisor links one built on realloc and
 * the engine one built on its own arenas, which keeps it off the heap of the program under test. */
#pragma once

#include <stddef.h>
#include <string.h>

/* Grows, shrinks, creates (block is NULL) or frees (new_size is 0) a block. New bytes are not
 * cleared. Never fails: running out of memory ends the process, or in the engine the run. */
void *memory_resize(void *block, size_t old_size, size_t new_size);
/* A new block that holds this value. */
#define MEMORY_NEW(type, ...)                                                                      \
    ((type *)memcpy(memory_resize(NULL, 0, sizeof(type)), &(type){__VA_ARGS__}, sizeof(type)))

/* As memory_resize, for the block of the container at `owner`. In the engine a new block lives as
 * long as its owner: across runs if that is persistent, and otherwise until the run ends. */
void *memory_resize_for(const void *owner, void *block, size_t old_size, size_t new_size);

/* Before the declaration of a local variable: calls `release` on its address when it goes out of
 * scope. */
#define SCOPED(release) __attribute__((cleanup(release)))
