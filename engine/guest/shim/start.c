/* The start of a program, and its failed assertions. */
#include "engine/guest/interpose.h"
#include "engine/guest/shim/shim.h"
#include "engine/protocol/gate.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>

typedef int program_main(int count, char **words, char **environment);

static program_main *own_main;

__attribute__((constructor)) static void load(void)
{
    static const struct shim_services services = {shim_host, shim_release, shim_forget_keys};
    interpose_find_all();
    gate_shim_is_loaded(&services);
}

/* By now the constructors have run, and have declared any tests. */
static int begin_main(int count, char **words, char **environment)
{
    /* malloc sets itself up at its first call, which every run would otherwise repeat. */
    void *volatile block = malloc(1);
    free(block);
    if (gate_wants_rehearsal()) {
        shim_rehearse_thread();
        if (gate_wants_spares()) {
            shim_make_spares();
        }
    }
    errno = 0;
    shim_end_boot(true);
    void (*const body)(void) = gate_begin_main((const void *)own_main);
    if (body != NULL) {
        for (void (*boot)(void); (boot = gate_next_boot()) != NULL;) {
            boot();
        }
        body();
        gate_end_test();
    }
    const int status = own_main(count, words, environment);
    if (gate_end_main((const void *)own_main)) {
        _exit(status);
    }
    return status;
}

int __libc_start_main(program_main *entry, int count, char **words, void (*init)(void),
                      void (*finish)(void), void (*loader_finish)(void), void *stack_end);

EXPORTED int __libc_start_main(program_main *entry, int count, char **words, void (*init)(void),
                               void (*finish)(void), void (*loader_finish)(void), void *stack_end)
{
    own_main = entry;
    return REAL(__libc_start_main)(begin_main, count, words, init, finish, loader_finish,
                                   stack_end);
}

EXPORTED void __assert_fail(const char *condition, const char *file, unsigned line,
                            const char *function)
{
    gate_assertion_fails(condition, file, line);
    REAL(__assert_fail)(condition, file, line, function);
    __builtin_unreachable();
}

/* ASan knows only the threads' own stacks, and would complain of the engine's. */
void __asan_handle_no_return(void);

EXPORTED void __asan_handle_no_return(void)
{
    static struct hidden_function hidden = {.name = "__asan_handle_no_return"};
    if (GATE->stack != NULL) {
        ((void (*)(void))(hidden.address != NULL ? hidden.address : interpose_find(&hidden)))();
    }
}
