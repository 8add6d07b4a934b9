#include "engine/guest/interpose.h"
#include "engine/guest/library/library.h"
#include "engine/guest/watch.h"

#include <errno.h>
#include <execinfo.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* setenv and putenv, kept so that the size of the environment moves nothing that a run can see. */

static size_t count_variables(void)
{
    size_t count = 0;
    while (environ != NULL && environ[count] != NULL) {
        count++;
    }
    return count;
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
        char **longer = heap_allocate_apart(size);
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
    REPORT_WRITE(&environ);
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
        errno = EINVAL;
        return -1;
    }
    REPORT_WRITE(&environ);
    if (replaces == 0 && find(name, length) != NULL) {
        return 0;
    }
    char *assignment = malloc(length + strlen(value) + sizeof "=");
    stpcpy(stpcpy(stpcpy(assignment, name), "="), value);
    assign(assignment, length);
    return 0;
}
