#include "formats/settings/invocation.h"

#include <string.h>

/* The home folder does not exist, so that no run depends on the user's own settings. */
static const char *const fixed_variables[] = {"HOME=/nonexistent", "LC_ALL=C", "LOGNAME=user",
                                              "TMPDIR=/tmp",       "TZ=UTC0",  "USER=user"};

void environment_set(word_array *environment, const char *variable)
{
    const size_t size = strcspn(variable, "=") + 1;
    ARRAY_EACH (known, environment) {
        if (strncmp(*known, variable, size) == 0) {
            *known = variable;
            return;
        }
    }
    array_push(environment, variable);
}

void environment_add_fixed(word_array *environment)
{
    for (size_t at = 0; at < ARRAY_LENGTH(fixed_variables); at++) {
        environment_set(environment, fixed_variables[at]);
    }
}

void invocation_free(struct invocation *invocation)
{
    array_free(&invocation->arguments);
    array_free(&invocation->environment);
}
