/* Where backtick's own files are. */
#pragma once

#include "formats/support/error.h"

#include <limits.h>

struct installation {
    char supervisor[PATH_MAX]; /* this program's own file */
    char prefix[PATH_MAX];     /* the folder that holds lib/ and include/ */
};

/* Finds the prefix under which `file` is. */
bool installation_find(struct installation *installation, const char *file, struct error *error);
