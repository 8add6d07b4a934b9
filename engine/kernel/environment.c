#include "engine/kernel/environment.h"

#include "engine/base/memory.h"
#include "engine/core/run.h"
#include "engine/kernel/syscall.h"
#include "engine/memory/heap.h"
#include "engine/platform/region.h"

#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>
#include <unistd.h>

enum {
    KERNEL_RANDOM_BYTES = 16
};

static size_t count_variables(void)
{
    size_t count = 0;
    while (environ != NULL && environ[count] != NULL) {
        count++;
    }
    return count;
}

void environment_settle(void)
{
    static char zone[] = "TZ=UTC0";
    static char locale[] = "LC_ALL=C";
    putenv(locale);
    putenv(zone);
    tzset();
    void *frame = NULL;
    backtrace(&frame, 1);
    /* Some libraries salt their hash tables with these. libc has already taken what it needs. */
    memset((void *)getauxval(AT_RANDOM), 0x5a, KERNEL_RANDOM_BYTES);
}

void environment_move_to_heap(void)
{
    const size_t count = count_variables();
    char **copy = heap_allocate_unchecked((count + 1) * sizeof *copy);
    for (size_t at = 0; at < count; at++) {
        const size_t size = strlen(environ[at]) + 1;
        copy[at] = memcpy(heap_allocate_unchecked(size), environ[at], size);
    }
    environ = copy;
}

static char **find(const char *name, size_t length)
{
    for (char **entry = environ; entry != NULL && *entry != NULL; entry++) {
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
            return entry;
        }
    }
    return NULL;
}

/* libc would take the longer list from the run's heap, and so move every later block by an amount
 * that depends on the user's shell. */
static void assign(char *assignment, size_t name_length)
{
    char **entry = find(assignment, name_length);
    if (entry == NULL) {
        const size_t count = count_variables();
        const size_t size = (count + 2) * sizeof(char *);
        char **longer = run.phase == PHASE_OUTSIDE ? heap_allocate_unchecked(size)
                                                   : memory_resize(NULL, 0, size);
        for (size_t at = 0; at < count; at++) {
            longer[at] = environ[at];
        }
        longer[count + 1] = NULL;
        environ = longer;
        entry = &longer[count];
    }
    *entry = assignment;
}

INTERPOSER int putenv(char *assignment)
{
    const char *equals = strchr(assignment, '=');
    if (equals == NULL) {
        return unsetenv(assignment);
    }
    assign(assignment, (size_t)(equals - assignment));
    return 0;
}

INTERPOSER int setenv(const char *name, const char *value, int replaces)
{
    const size_t length = name == NULL ? 0 : strlen(name);
    if (length == 0 || strchr(name, '=') != NULL) {
        return (int)syscall_result(-EINVAL);
    }
    if (replaces == 0 && find(name, length) != NULL) {
        return 0;
    }
    char *assignment = malloc(length + strlen(value) + sizeof "=");
    stpcpy(stpcpy(stpcpy(assignment, name), "="), value);
    assign(assignment, length);
    return 0;
}
