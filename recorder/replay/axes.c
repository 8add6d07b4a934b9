#include "recorder/replay/axes.h"

#include "engine/base/hash.h"
#include "formats/support/parse.h"

/* Returns false if the text does not hold as many options as the record claims. */
static bool add_axis(struct axes *axes, const struct record *record)
{
    if (record->axis.option_count > record->text_size) {
        return false;
    }
    const char *text = pool_copy(axes->pool, record->text, record->text_size);
    const struct axis axis = {
        text, pool_allocate(axes->pool, record->axis.option_count * sizeof(const char *)),
        (uint32_t)record->axis.option_count, record->axis.is_number != 0};
    size_t at = strlen(text) + 1;
    for (uint32_t option = 0; option < axis.option_count; option++) {
        if (at > record->text_size) {
            return false;
        }
        axis.options[option] = text + at;
        at += strlen(text + at) + 1;
    }
    array_push(&axes->all, axis);
    return true;
}

void axes_listen(void *context, const struct record *record)
{
    struct axes *axes = context;
    if (record->type != RECORD_AXIS || record->axis.pick >= record->axis.option_count) {
        return;
    }
    const uint64_t key = hash_bytes(record->text, record->text_size, record->axis.option_count);
    uint64_t place = map_get(&axes->places, key).number;
    if (place == 0) {
        if (!add_axis(axes, record)) {
            return;
        }
        place = axes->all.count;
        map_put(&axes->places, key, MAP_NUMBER(place));
    }
    array_push(&axes->used, (struct axis_value){(uint32_t)place - 1, (uint32_t)record->axis.pick});
}

struct job axes_job(struct job base)
{
    base.kind = JOB_START;
    base.flags = JOB_REPORTS_AXES;
    base.strategy = STRATEGY_PLAIN;
    base.run_limit = 1;
    base.tick_limit = UINT64_MAX;
    return base;
}

bool axes_discover(struct axes *axes, struct worker *worker, struct request request,
                   struct job_ending *ending, struct error *error)
{
    axes->used.count = 0;
    request.job = axes_job(request.job);
    request.listen = axes_listen;
    request.context = axes;
    return worker_run(worker, &request, ending, error);
}

struct choice axes_choice(const struct axes *axes, struct axis_value step)
{
    const struct axis *axis = &axes->all.items[step.axis];
    return (struct choice){axis->name, axis->options[step.pick]};
}

bool axes_check_choice(const struct axes *axes, struct choice choice, struct error *error)
{
    SCOPED(array_release) ARRAY(const char *) names = {0};
    SCOPED(array_release) ARRAY(const char *) values = {0};
    ARRAY_EACH (axis, &axes->all) {
        array_push(&names, axis->name);
        for (size_t at = 0; strcmp(axis->name, choice.axis) == 0 && at < axis->option_count; at++) {
            array_push(&values, axis->options[at]);
        }
    }
    size_t index = 0;
    return parse_word(choice.axis, "axis", names.items, names.count, &index, error) &&
           (parse_word(choice.value, "value", values.items, values.count, &index, error) ||
            error_prefix(error, "%s", choice.axis));
}

void axes_free(struct axes *axes)
{
    array_free(&axes->all);
    array_free(&axes->used);
    map_free(&axes->places);
}
