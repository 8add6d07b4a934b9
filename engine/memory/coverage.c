#include "engine/memory/coverage.h"

#include "engine/base/array.h"
#include "engine/memory/elf_file.h"
#include "engine/memory/space.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct counters {
    char *start;
    size_t size;
};

static PERSISTENT struct {
    ARRAY(struct counters) all; /* in order of address */
    void (*write)(void);
    char *kept;
    size_t size;
    bool has_news;
} coverage;

bool coverage_is_on(void)
{
    return __builtin_expect(coverage.size > 0, 0);
}

static bool begins_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* Those that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct counters *one = left;
    const struct counters *other = right;
    return (one->start >= other->start + other->size) - (other->start >= one->start + one->size);
}

void coverage_start(const struct space *space)
{
    const struct module *executable = &space->modules.items[0];
    const struct elf_symbols *symbols = &executable->elf->symbols;
    for (const Elf64_Sym *symbol = symbols->first; symbol < symbols->end; symbol++) {
        const char *name = elf_symbol_name(symbols, symbol);
        char *start = (char *)(executable->bias + symbol->st_value);
        if (!begins_with(name, "__") || symbol->st_shndx == SHN_UNDEF) {
            continue;
        }
        if (begins_with(name, "__gcov0.") || begins_with(name, "__llvm_gcov_ctr")) {
            array_push(&coverage.all, (struct counters){start, symbol->st_size});
            coverage.size += symbol->st_size;
        } else if (strcmp(name, "__gcov_dump") == 0 ||
                   (strcmp(name, "__gcov_exit") == 0 && coverage.write == NULL)) {
            /* Each compiler's runtime is sure to have one of these linked in. */
            coverage.write = (void (*)(void))start;
        }
    }
    if (coverage_is_on()) {
        qsort(coverage.all.items, coverage.all.count, sizeof *coverage.all.items, compare);
        coverage.kept = arena_allocate_persistent(coverage.size);
        coverage_keep();
    }
}

bool coverage_is_counter(const void *address)
{
    const struct counters byte = {(char *)address, 1};
    return coverage_is_on() &&
           bsearch(&byte, coverage.all.items, coverage.all.count, sizeof byte, compare) != NULL;
}

void coverage_mask(uintptr_t start, char *bytes)
{
    ARRAY_EACH (counters, &coverage.all) {
        const uintptr_t from = MAX(start, (uintptr_t)counters->start);
        const uintptr_t to = MIN(start + PAGE_BYTES, (uintptr_t)counters->start + counters->size);
        if (from < to) {
            memset(bytes + (from - start), 0, to - from);
        }
    }
}

void coverage_keep(void)
{
    char *kept = coverage.kept;
    ARRAY_EACH (counters, &coverage.all) {
        kept = mempcpy(kept, counters->start, counters->size);
    }
    coverage.has_news = true;
}

void coverage_put_back(void)
{
    const char *kept = coverage.kept;
    ARRAY_EACH (counters, &coverage.all) {
        memcpy(counters->start, kept, counters->size);
        kept += counters->size;
    }
}

void (*coverage_take(void))(void)
{
    if (!coverage.has_news) {
        return NULL;
    }
    coverage.has_news = false;
    memset(coverage.kept, 0, coverage.size);
    return coverage.write;
}
