/* A glob is matched here against subjects and against sites that name their file. For code, only
 * the supervisor can read the debug information, so it sends the ranges that match. */
#include "engine/core/ignore.h"

#include "engine/base/array.h"
#include "engine/base/text.h"
#include "engine/core/address.h"
#include "engine/core/job.h"
#include "engine/core/run.h"
#include "engine/core/scratch.h"
#include "engine/core/tally.h"
#include "engine/memory/seat.h"
#include "engine/memory/space.h"
#include "engine/memory/symbols.h"
#include "engine/platform/region.h"
#include "engine/protocol/glob.h"
#include "engine/protocol/record.h"

#include <string.h>

struct ignore_rule {
    enum failure_kind failure;
    const char *text;
};

struct code_range {
    uint64_t rule, start, end;
};

static PERSISTENT ARRAY(struct ignore_rule) rules;
static PERSISTENT ARRAY(struct code_range) ranges;

static struct text subjects; /* each ended by a NUL */

void ignore_load(void)
{
    rules.count = ranges.count = 0;
    struct record record;
    for (size_t at = 0; job_read(&at, RECORD_IGNORE, &record);) {
        tally_mention(TALLY_IGNORED, record.text);
        array_push(&rules,
                   (struct ignore_rule){(enum failure_kind)record.ignore.failure, record.text});
    }
    for (size_t at = 0; job_read(&at, RECORD_CODE, &record);) {
        array_push(&ranges,
                   (struct code_range){record.code.rule, record.code.start, record.code.end});
    }
}

void ignore_note_subject(const char *name)
{
    if (rules.count > 0) {
        text_append_bytes(&subjects, name, strlen(name) + 1);
    }
}

void ignore_note_variable(const void *address)
{
    if (rules.count > 0 && symbols_is_global(address)) {
        struct text *place = scratch_text();
        address_spell(address, place);
        text_append_bytes(&subjects, place->bytes, strcspn(place->bytes, "+"));
        text_append_bytes(&subjects, "", 1);
    }
}

static bool is_in_range(uint64_t rule, uintptr_t address)
{
    const uint64_t offset = address - seat_home->space->modules.items[0].bias;
    ARRAY_EACH (range, &ranges) {
        if (range->rule == rule && range->start <= offset && offset < range->end) {
            return true;
        }
    }
    return false;
}

/* The program's own innermost code at the failure, or 0. A deadlock or a property is noticed on the
 * stack of whichever task ran last, so there only the site tells. */
static uintptr_t find_failing_code(enum failure_kind failure, bt_site site)
{
    if (failure != FAILURE_CHECK && failure != FAILURE_MISUSE && site != SITE_NONE) {
        return site_is_address(site) ? site_address(site) : 0;
    }
    struct backtrace backtrace;
    run_unwind(&backtrace, RUN_FRAMES_MAX);
    for (size_t at = 0; at < backtrace.count; at++) {
        if (site_is_in_program(backtrace.frames[at]) && !is_in_range(0, backtrace.frames[at])) {
            return backtrace.frames[at];
        }
    }
    return 0;
}

static void note_file(bt_site site)
{
    if (site != SITE_NONE && !site_is_address(site)) {
        const char *line = strrchr(site, ':');
        text_append_bytes(&subjects, site, line == NULL ? strlen(site) : (size_t)(line - site));
        text_append_bytes(&subjects, "", 1);
    }
}

static bool matches_a_subject(const char *glob)
{
    for (size_t at = 0; at < subjects.size; at += strlen(subjects.bytes + at) + 1) {
        if (glob_matches_path(glob, subjects.bytes + at)) {
            return true;
        }
    }
    return false;
}

const char *ignore_find(enum failure_kind failure, bt_site site)
{
    const char *found = NULL;

    note_file(site);
    for (size_t at = 0; at < rules.count && found == NULL; at++) {
        const struct ignore_rule *rule = &rules.items[at];
        const char *colon = strchr(rule->text, ':');
        if (rule->failure == failure && (colon == NULL || matches_a_subject(colon + 1) ||
                                         is_in_range(at + 1, find_failing_code(failure, site)))) {
            found = rule->text;
            tally_add(TALLY_IGNORED, found);
        }
    }
    text_truncate(&subjects, 0);

    return found;
}
