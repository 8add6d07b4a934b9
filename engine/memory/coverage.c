#include "engine/memory/coverage.h"

#include "engine/base/array.h"
#include "engine/memory/snapshot.h"
#include "engine/platform/machine.h"
#include "engine/platform/region.h"
#include "engine/platform/symbols.h"

#include <stdlib.h>
#include <string.h>

/* Each compiler's runtime is sure to have one of these linked in. */
void clang_write(void) __asm__("__gcov_dump") __attribute__((weak));
void gcc_write(void) __asm__("__gcov_exit") __attribute__((weak));

struct counters {
    char *start;
    size_t size;
};

static PERSISTENT struct {
    ARRAY(struct counters) all; /* in order of address */
    char *kept;
    size_t size;
    bool has_news;
} coverage;

bool coverage_is_on(void)
{
    return __builtin_expect(gcc_write != NULL || clang_write != NULL, 0);
}

static void add_if_counters(const char *name, char *start, size_t size)
{
    if (strncmp(name, "__gcov0.", strlen("__gcov0.")) == 0 ||
        strncmp(name, "__llvm_gcov_ctr", strlen("__llvm_gcov_ctr")) == 0) {
        array_push(&coverage.all, (struct counters){start, size});
    }
}

/* Those that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct counters *one = left;
    const struct counters *other = right;
    return (one->start >= other->start + other->size) - (other->start >= one->start + one->size);
}

void coverage_start(void)
{
    if (!coverage_is_on()) {
        return;
    }
    symbols_visit_variables(add_if_counters);
    if (coverage.all.count == 0) {
        system_die("cannot find gcov's counters; build with --coverage, and do not strip");
    }
    qsort(coverage.all.items, coverage.all.count, sizeof *coverage.all.items, compare);
    ARRAY_EACH (counters, &coverage.all) {
        coverage.size += counters->size;
    }
    coverage.kept = memory_resize(NULL, 0, coverage.size);
}

bool coverage_is_counter(const void *address)
{
    const struct counters byte = {(char *)address, 1};
    return coverage.all.count > 0 &&
           bsearch(&byte, coverage.all.items, coverage.all.count, sizeof byte, compare) != NULL;
}

/* With ASan, a symbol's size takes in its red zone, so these copies must not be checked. */
static void put_back(void)
{
    const char *kept = coverage.kept;
    ARRAY_EACH (counters, &coverage.all) {
        snapshot_copy(counters->start, kept, counters->size);
        kept += counters->size;
    }
}

void coverage_keep_across(void (*restore)(void))
{
    char *kept = coverage.kept;
    ARRAY_EACH (counters, &coverage.all) {
        kept = snapshot_copy(kept, counters->start, counters->size);
    }
    restore();
    put_back();
    coverage.has_news = true;
}

/* gcc's runtime writes only once, but forgets that it has when memory is put back. */
void coverage_write(void)
{
    if (coverage.has_news) {
        coverage.has_news = false;
        (clang_write != NULL ? clang_write : gcc_write)();
        memset(coverage.kept, 0, coverage.size);
        put_back();
    }
}
