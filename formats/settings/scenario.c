#include "formats/settings/scenario.h"
#include "engine/protocol/act.h"
#include "engine/protocol/record.h"
#include "formats/support/pool.h"

#include <inttypes.h>

struct limits scenario_standard_limits(uint64_t format)
{
    struct limits limits = limits_standard();
    /* The stalls of a format 1 run had no bound, and its failure may depend on that. */
    if (format == 1) {
        limits.of[LIMIT_STALL_MS] = limit_settings[LIMIT_STALL_MS].most;
    }
    return limits;
}

void scenario_describe_leaf(const struct scenario *scenario, struct text *out)
{
    ARRAY_EACH (choice, &scenario->choices) {
        text_format(out, "%s%s=%s", choice == scenario->choices.items ? "" : ", ", choice->axis,
                    choice->value);
    }
}

void occurrence_describe(const char *name, uint64_t occurrence, uint64_t part, struct text *out)
{
    occurrence_spell(name, false, occurrence, part, out);
}

void pin_describe_subject(const struct pin *pin, struct text *out)
{
    occurrence_spell(pin->name, (pin->flags & PIN_OF_ACT) != 0, pin->occurrence, pin->part, out);
}

void pin_describe_value(const struct pin *pin, struct text *out)
{
    if (pin->rival == NULL) {
        text_append(out, pin->value);
        return;
    }
    text_append(out, (pin->flags & PIN_ONLY_BEGINS) != 0 ? PIN_BEGINS_BEFORE : PIN_BEFORE);
    occurrence_spell(pin->rival, (pin->flags & PIN_BEFORE_ACT) != 0, pin->rival_occurrence, 0, out);
}

void pin_describe(const struct pin *pin, struct text *out)
{
    pin_describe_subject(pin, out);
    text_append(out, pin_is_of_overtaking(pin) ? " " : ": ");
    pin_describe_value(pin, out);
}

struct pin pin_copy(const struct pin *pin, struct pool *pool)
{
    struct pin copy = *pin;
    copy.name = pool_string(pool, pin->name);
    copy.value = pool_string_or_null(pool, pin->value);
    copy.rival = pool_string_or_null(pool, pin->rival);
    copy.comment = pool_string_or_null(pool, pin->comment);
    return copy;
}

bool pins_have_acts(const pin_array *pins)
{
    bool has_act = false;
    for (size_t at = 0; pins != NULL && at < pins->count && !has_act; at++) {
        has_act = (pins->items[at].flags & (PIN_OF_ACT | PIN_BEFORE_ACT)) != 0;
    }
    return has_act;
}

static void list_if_access(const char *name, uint64_t occurrence, struct text *out)
{
    struct act_parts parts;
    if (act_parse(name, &parts) && act_is_plain_access(parts.verb) && strchr(name, '\n') == NULL) {
        text_format(out, "%" PRIu64 " %s\n", occurrence, parts.thread.text);
    }
}

const char *pins_list_accesses(const pin_array *pins, struct pool *pool)
{
    struct text list = {0};
    ARRAY_EACH (pin, pins) {
        if ((pin->flags & PIN_OF_ACT) != 0) {
            list_if_access(pin->name, pin->occurrence, &list);
        }
        if ((pin->flags & PIN_BEFORE_ACT) != 0) {
            list_if_access(pin->rival, pin->rival_occurrence, &list);
        }
    }
    return list.size == 0 ? NULL : pool_take(pool, &list);
}

const char *pins_add_injections(const pin_array *pins, const char *injections, struct pool *pool)
{
    SCOPED(text_free) struct text list = {0};
    SCOPED(text_free) struct text entry = {0};
    /* With a newline first, each entry that is there already has one before it. */
    text_format(&list, "\n%s", injections == NULL ? "" : injections);
    ARRAY_EACH (pin, pins) {
        if (pin_verb(pin) != OPTION_INJECT || strchr(pin->name, '\n') != NULL ||
            strchr(pin->value, '\n') != NULL) {
            continue;
        }
        text_truncate(&entry, 0);
        text_format(&entry, "\n%" PRIu64 " %s\n%s\n", pin->occurrence, pin->name,
                    option_parse(pin->value).operand);
        text_append(&list, strstr(list.bytes, entry.bytes) == NULL ? entry.bytes + 1 : "");
    }
    return list.size == 1 ? NULL : pool_string(pool, list.bytes + 1);
}
