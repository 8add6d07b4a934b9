#include "engine/kernel/program.h"

#include "engine/core/deadlock.h"
#include "engine/core/decide.h"
#include "engine/core/left_over.h"
#include "engine/core/property.h"
#include "engine/kernel/preempt.h"
#include "engine/memory/stack.h"
#include "engine/models/streams/hook.h"
#include "engine/platform/region.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static PERSISTENT program_main *own_main;
static PERSISTENT struct bt_declaration declaration;
static bool has_returned;
static bt_site test_site;

bool program_is_the_test(void)
{
    return own_main != NULL;
}

void program_exit(int status)
{
    if (!program_is_the_test()) {
        run_crash("the program exited with status %d before the test ended", status);
    }
    const bt_site site = has_returned ? declaration.site : SITE_NONE;
    if (status % 256 != 0) {
        run_fail(site, FAILURE_CHECK, "%s %s %d", run_actor_name(),
                 has_returned ? "returned" : "exited with status", status);
    }
    property_finish_at_once();
    deadlock_check_cycles(site);
    left_over_report();
    run_pass(site);
}

static _Noreturn void finish_test(void)
{
    hook_finish();
    property_finish();
    deadlock_check_cycles(test_site);
    hook_check_none_forgotten();
    decide_finish_body();
    left_over_report();
    run_pass(test_site);
}

void program_run_body(const struct bt_declaration *test)
{
    test_site = test->site;
    test->body();
    /* The body's variables are dead now, so watches must stop reading them. */
    task_body()->actor.stack->generation++;
    finish_test();
}

void program_finish(void)
{
    if (program_is_the_test()) {
        exit(0);
    }
    finish_test();
}

/* Runs after the program's own exit handlers, and in place of the rest of exit(). */
static void on_program_exit(int status, void *unused)
{
    (void)unused;
    run.site = declaration.site;
    preempt();
    fflush(NULL);
    if (status % 256 == 0 && run.phase == PHASE_TASK) {
        finish_test();
    }
    program_exit(status);
}

static void run_main(void)
{
    char name[] = "program";
    char *words[] = {name, NULL};
    on_exit(on_program_exit, NULL);
    const int status = own_main(1, words, environ);
    run.site = declaration.site;
    preempt();
    has_returned = true;
    exit(status);
}

const struct bt_declaration *program_adopt_main(program_main *main)
{
    own_main = main;
    declaration = (struct bt_declaration){.declares = BT_DECLARES_TEST,
                                          .name = "main",
                                          .unit = "",
                                          .site = (bt_site)((uintptr_t)main | SITE_ADDRESS_TAG),
                                          .body = run_main};
    return &declaration;
}
