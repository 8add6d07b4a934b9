#include "formats/settings/scenario.h"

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
    text_append(out, name);
    text_append(out, "#");
    text_append_number(out, occurrence);
    if (part != 0) {
        text_append(out, ".");
        text_append_number(out, part);
    }
}

void pin_describe(const struct pin *pin, struct text *out)
{
    occurrence_describe(pin->name, pin->occurrence, pin->part, out);
    if (pin->rival == NULL) {
        text_append(out, ": ");
        text_append(out, pin->value);
    } else {
        text_append(out, ": before ");
        occurrence_describe(pin->rival, pin->rival_occurrence, 0, out);
    }
}
