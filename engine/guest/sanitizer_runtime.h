/* What the sanitizers' runtimes offer. Each is NULL unless the program was linked with one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define OPTIONAL(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))

void asan_start(void) OPTIONAL("__asan_init");
void *asan_malloc(size_t size) OPTIONAL("__interceptor_malloc");
void *asan_calloc(size_t count, size_t size) OPTIONAL("__interceptor_calloc");
void *asan_realloc(void *block, size_t size) OPTIONAL("__interceptor_realloc");
void *asan_memalign(size_t alignment, size_t size) OPTIONAL("__interceptor_memalign");
void asan_free(void *block) OPTIONAL("__interceptor_free");
size_t asan_usable_size(void *block) OPTIONAL("__interceptor_malloc_usable_size");
void *asan_find_poison(const void *start, size_t size) OPTIONAL("__asan_region_is_poisoned");
void asan_report(const void *code, const void *frame, const void *stack, const void *address,
                 int is_write, size_t size, unsigned experiment) OPTIONAL("__asan_report_error");
const char *asan_report_kind(void) OPTIONAL("__asan_get_report_description");
int asan_report_is_write(void) OPTIONAL("__asan_get_report_access_type");
size_t asan_report_size(void) OPTIONAL("__asan_get_report_access_size");
void ubsan_get_report(const char **kind, const char **message, const char **file, unsigned *line,
                      unsigned *column, char **address) OPTIONAL("__ubsan_get_current_report_data");

static inline bool asan_is_present(void)
{
    return __builtin_expect(asan_start != NULL, 0);
}
