#include "engine/gate/registry.h"

#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/tally.h"
#include "engine/gate/program.h"
#include "engine/kernel/preempt.h"
#include "engine/kernel/process.h"
#include "engine/platform/region.h"
#include "engine/protocol/gate.h"
#include "engine/protocol/record.h"

#include <string.h>

typedef ARRAY(const struct bt_declaration *) declaration_array;
static PERSISTENT declaration_array declared[BT_DECLARES_FILTER + 1];
static PERSISTENT ARRAY(const char *) listed_labels;

static PERSISTENT bool is_closed;
/* By the test's place. Between runs, a declaration may be as it was before its constructor. */
static PERSISTENT ARRAY(bool) has_prologue;

void registry_close(bool has_main)
{
    static const struct bt_declaration own_main = {
        .declares = BT_DECLARES_TEST, .name = "main", .unit = ""};
    if (has_main && declared[BT_DECLARES_TEST].count == 0) {
        array_push(&declared[BT_DECLARES_TEST], &own_main);
    }
    has_prologue.count = 0;
    ARRAY_EACH (test, &declared[BT_DECLARES_TEST]) {
        array_push(&has_prologue, false);
        for (size_t at = 0; at < (*test)->option_count; at++) {
            array_last(&has_prologue) |= (*test)->options[at].boot != NULL;
        }
    }
    is_closed = true;
}

bool registry_has_prologue(uint64_t index)
{
    return index < has_prologue.count && has_prologue.items[index];
}

void bt_declare(const struct bt_declaration *declaration)
{
    if (!process_current()->is_under_test || (is_closed && registry_test(0)->body == NULL)) {
        run_error_at(declaration->site,
                     "%s started a program that has BT_TESTs; give that program to `backtick run`",
                     run_actor_name());
    }
    if (is_closed) {
        return;
    }
    /* A compiler may run a file's constructors in any order. */
    declaration_array *all = &declared[declaration->declares];
    array_push(all, declaration);
    for (size_t at = all->count - 1; at > 0 && all->items[at - 1]->line > declaration->line &&
                                     strcmp(all->items[at - 1]->unit, declaration->unit) == 0;
         at--) {
        all->items[at] = all->items[at - 1];
        all->items[at - 1] = declaration;
    }
}

void bt_list_label(const char *label)
{
    if (label != NULL && !is_closed) {
        array_push(&listed_labels, label);
    }
}

void registry_report(void)
{
    ARRAY_EACH (entry, &declared[BT_DECLARES_TEST]) {
        const struct bt_declaration *test = *entry;
        struct bt_option settings = {0};
        for (size_t at = 0; at < test->option_count; at++) {
            const struct bt_option *option = &test->options[at];
            settings.mode = option->mode != BT_AUTO ? option->mode : settings.mode;
            settings.runs = option->runs != 0 ? option->runs : settings.runs;
        }
        job_write(&(struct record){.type = RECORD_TEST,
                                   .text = test->name,
                                   .text_size = strlen(test->name),
                                   .test = {job_write_site(test->site), (uint64_t)settings.mode,
                                            settings.runs, preempt_race_points()}});
    }
    const struct linkage *linkage = program_linkage();
    for (const char *const *label = linkage == NULL ? NULL : linkage->labels_start;
         linkage != NULL && label < linkage->labels_end; label++) {
        if (*label != NULL) {
            tally_mention(TALLY_SOMETIMES, *label);
        }
    }
    ARRAY_EACH (label, &listed_labels) {
        tally_mention(TALLY_SOMETIMES, *label);
    }
    tally_report();
}

const struct bt_declaration *registry_test(uint64_t index)
{
    return index < declared[BT_DECLARES_TEST].count ? declared[BT_DECLARES_TEST].items[index]
                                                    : NULL;
}

const struct bt_declaration *registry_next(const struct bt_declaration *test,
                                           enum bt_declares declares, size_t *position)
{
    while (*position < declared[declares].count) {
        const struct bt_declaration *declaration = declared[declares].items[(*position)++];
        if (strcmp(declaration->unit, test->unit) == 0) {
            return declaration;
        }
    }
    return NULL;
}
