#include "engine/guest/interpose.h"

#include <dlfcn.h>

#define OWN __attribute__((visibility("hidden")))
OWN extern struct hidden_function hidden_start[] __asm__("__start_backtick_hidden");
OWN extern struct hidden_function hidden_end[] __asm__("__stop_backtick_hidden");

void *interpose_find(struct hidden_function *function)
{
    function->address = function->version == NULL
                            ? dlsym(RTLD_NEXT, function->name)
                            : dlvsym(RTLD_NEXT, function->name, function->version);
    return function->address;
}

void interpose_find_all(void)
{
    for (struct hidden_function *function = hidden_start; function < hidden_end; function++) {
        interpose_find(function);
    }
}
