#include "engine/core/injection.h"

#include "engine/base/array.h"
#include "engine/base/text.h"
#include "engine/core/decide.h"
#include "engine/core/job.h"
#include "engine/core/name.h"
#include "engine/core/passed.h"
#include "engine/core/site.h"
#include "engine/platform/region.h"
#include "engine/protocol/option.h"
#include "engine/protocol/record.h"
#include "engine/protocol/words.h"

#include <string.h>

struct injection {
    uint64_t key, occurrence;
    const char *fault;
};

static PERSISTENT ARRAY(struct injection) injections;
PERSISTENT bool injections_exist;

void injections_load(void)
{
    injections.count = 0;
    struct record record;
    for (size_t position = 0; job_read(&position, RECORD_INJECTION, &record);) {
        array_push(&injections,
                   (struct injection){name_key(record.text), record.injection.occurrence,
                                      record.text + strlen(record.text) + 1});
    }
    injections_exist = injections.count > 0;
}

bool injections_were_passed(void)
{
    ARRAY_EACH (injection, &injections) {
        if (passed_has(injection->key, injection->occurrence)) {
            return true;
        }
    }
    return false;
}

static enum option_verb describe(const struct point *point, uint64_t option, struct text *operand)
{
    text_append(operand, point->context);
    return option == 0 ? OPTION_SKIP : OPTION_INJECT;
}

static uint64_t sample(const struct point *point, uint64_t bits)
{
    (void)point;
    (void)bits;
    return 0;
}

const char *injection_next(struct name *name, uint64_t occurrence, size_t *position)
{
    if (passed_is_noted) {
        passed_note(name->key, occurrence);
    }
    while (*position < injections.count) {
        const struct injection *injection = &injections.items[(*position)++];
        if (injection->key == name->key && injection->occurrence == occurrence &&
            decide(&(struct point){.kind = DECISION_FAULT,
                                   .flags = DECISION_IS_SAMPLED,
                                   .option_count = 2,
                                   .name = name,
                                   .site = SITE_NONE,
                                   .occurrence = occurrence,
                                   .describe = describe,
                                   .sample = sample,
                                   .context = injection->fault}) == 1) {
            return injection->fault;
        }
    }
    return NULL;
}
