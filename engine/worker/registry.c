#include "engine/worker/registry.h"

#include "engine/base/array.h"
#include "engine/core/job.h"
#include "engine/core/tally.h"
#include "engine/kernel/preempt.h"
#include "engine/platform/region.h"

extern const char *const labels_start[] __asm__("__start_bt_sometimes");
extern const char *const labels_end[] __asm__("__stop_bt_sometimes");
/* Makes sure that the section exists. */
__attribute__((used, section("bt_sometimes"))) static const char *const no_label = NULL;

typedef ARRAY(const struct bt_declaration *) declaration_array;
static PERSISTENT declaration_array declared[BT_DECLARES_FILTER + 1];
static PERSISTENT ARRAY(const char *) listed_labels;

void bt_declare(const struct bt_declaration *declaration)
{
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
    if (label != NULL) {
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
    for (const char *const *label = labels_start; label < labels_end; label++) {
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
