#include "engine/guest/interpose.h"

#include <dlfcn.h>
#include <stdbool.h>

#define OWN __attribute__((visibility("hidden")))
OWN extern struct hidden_function hidden_start[] __asm__("__start_backtick_hidden");
OWN extern struct hidden_function hidden_end[] __asm__("__stop_backtick_hidden");

static void look_up(struct hidden_function *function)
{
    if (function->address == NULL) {
        function->address = function->version == NULL
                                ? dlsym(RTLD_NEXT, function->name)
                                : dlvsym(RTLD_NEXT, function->name, function->version);
    }
}

void interpose_find_all(void)
{
    static bool has_begun;
    if (!has_begun) {
        has_begun = true;
        for (struct hidden_function *function = hidden_start; function < hidden_end; function++) {
            look_up(function);
        }
    }
}

/* dlsym frees the message of an earlier failure, so `free` must be found before there can be one:
 * at the latest with the first `malloc`. */
void *interpose_find(struct hidden_function *function)
{
    interpose_find_all();
    look_up(function);
    return function->address;
}
