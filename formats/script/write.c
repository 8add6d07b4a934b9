#include "formats/script/script.h"

#include "formats/script/steps.h"
#include "formats/yaml/emit.h"
#include "formats/yaml/tree.h"

#include <inttypes.h>

enum {
    /* Comments line up, unless that would push them all far to the right for one long pin. */
    COMMENT_COLUMN_MAX = 48,
    /* The most YAML nodes that a pin, a choice and the heading take. */
    NODES_PER_PIN = 5,
    NODES_PER_CHOICE = 2,
    NODES_PER_HEADING = 64,
};

static void write_line(struct text *out, size_t indent, const char *key, const char *value)
{
    text_format(out, "%*s", (int)indent, "");
    yaml_emit_pair(out, indent, key, value);
    text_append(out, "\n");
}

static void write_limits(const struct limits *limits, uint64_t format, struct text *out)
{
    const struct limits standard = scenario_standard_limits(format);
    const char *heading = "limits:\n";
    for (size_t limit = 0; limit < LIMIT_COUNT; limit++) {
        if (limits->of[limit] != standard.of[limit]) {
            text_format(out, "%s  %s: %" PRIu64 "\n", heading, limit_settings[limit].name,
                        limits->of[limit]);
            heading = "";
        }
    }
}

static void write_failure(const struct script_failure *failure, struct text *out)
{
    if (failure->kind == FAILURE_NONE) {
        return;
    }
    text_append(out, "fails:\n");
    write_line(out, 2, "kind", failure_kind_words[failure->kind]);
    if (failure->at != NULL) {
        write_line(out, 2, "at", failure->at);
    }
    if (failure->message != NULL) {
        write_line(out, 2, "message", failure->message);
    }
}

static void write_heading(const struct script *script, struct text *out)
{
    const struct scenario *scenario = &script->scenario;
    if (script->comment != NULL) {
        yaml_emit_comment(out, script->comment);
        text_append(out, "\n");
    }
    const int format = script->format == 1 ? 1 : SCRIPT_VERSION;
    text_format(out, "backtick: %d\n", format);
    if (script->program != NULL) {
        write_line(out, 0, "program", script->program);
    }
    if (script->command != NULL) {
        write_line(out, 0, "command", script->command);
    }
    write_line(out, 0, "test", scenario->test);
    text_format(out, "seed: %" PRIu64 "\n", scenario->seed);
    text_append(out, scenario->choices.count == 0 ? "" : "choose:\n");
    ARRAY_EACH (choice, &scenario->choices) {
        write_line(out, 2, choice->axis, choice->value);
    }
    if (script->has_mode) {
        write_line(out, 0, "mode", mode_words[script->mode]);
    }
    if (script->runs != 0) {
        text_format(out, "runs: %" PRIu64 "\n", script->runs);
    }
    write_limits(&scenario->limits, (uint64_t)format, out);
    if (script->has_config) {
        text_append(out, "config: ");
        profile_write(&script->config, out);
        text_append(out, "\n");
    }
    if (script->has_races || script->scenario.race_points != RACE_POINTS_NOWHERE) {
        text_format(out, "races: %s\n", race_points_words[script->scenario.race_points]);
    }
    text_append(out, script->strict ? "strict: true\n" : "");
    text_append(out, scenario->compares_output ? "same_output: true\n" : "");
    if (scenario->delays != scenario_standard_delays((uint64_t)format)) {
        write_line(out, 0, "delays", delay_rule_words[scenario->delays]);
    }
    if (scenario->ignored != NULL && scenario->ignored[0] != '\0') {
        text_append(out, "ignore: ");
        ignore_write_yaml(scenario->ignored, out);
        text_append(out, "\n");
    }
    write_failure(&script->made_for, out);
}

/* "  - count#1: reveal 1" */
static void write_pin(const struct pin *pin, struct text *out)
{
    SCOPED(text_free) struct text key = {0};

    SCOPED(text_free) struct text value = {0};
    pin_describe_subject(pin, &key);
    pin_describe_value(pin, &value);
    text_append(out, "  - ");
    yaml_emit_pair(out, strlen("  - "), text_string(&key), text_string(&value));
}

static void write_pins(const pin_array *pins, struct text *out)
{
    SCOPED(text_free) struct text lines = {0};
    SCOPED(array_release) ARRAY(size_t) widths = {0};
    size_t column = 0;
    ARRAY_EACH (pin, pins) {
        const size_t start = lines.size;
        write_pin(pin, &lines);
        const size_t width = lines.size - start;
        array_push(&widths, width);
        column = width > column && width <= COMMENT_COLUMN_MAX ? width : column;
    }
    text_append(out, pins->count == 0 ? "pins: []\n" : "pins:\n");
    const char *line = text_string(&lines);
    const struct pin *pin = pins->items;
    ARRAY_EACH (width, &widths) {
        text_append_bytes(out, line, *width);
        if (pin->comment != NULL) {
            text_format(out, "%*s  ", *width < column ? (int)(column - *width) : 0, "");
            yaml_emit_comment(out, pin->comment);
        }
        text_append(out, "\n");
        if (pin->rival == NULL && pin->pick != 0) {
            text_format(out, "    pick: %" PRIu64 "\n", pin->pick);
        }
        line += *width;
        pin++;
    }
}

/* Nothing is written that script_read would refuse or misread. */
bool script_write(const struct script *script, struct text *out, struct error *error)
{
    ARRAY_EACH (pin, &script->pins) {
        if (pin->rival == NULL && script_ordering_size(pin->value) > 0) {
            return error_set(error, "the option '%.200s' would be read as an ordering", pin->value);
        }
    }
    const size_t start = out->size;
    const bool fits = NODES_PER_HEADING + script->pins.count * NODES_PER_PIN +
                          script->scenario.choices.count * NODES_PER_CHOICE <=
                      YAML_NODES_MAX;
    if (fits) {
        write_heading(script, out);
        steps_write(&script->scenario.script_steps, out);
        if (script->pins.count > 0 || script->scenario.script_steps.count == 0) {
            write_pins(&script->pins, out);
        }
    }
    return (fits && out->size - start <= YAML_BYTES_MAX) ||
           error_set(error,
                     "%zu pins are too many for a script, which is limited to %d MiB and %d values",
                     script->pins.count, YAML_BYTES_MAX >> 20, YAML_NODES_MAX);
}
