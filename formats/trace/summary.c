#include "formats/trace/summary.h"

#include "formats/settings/ignore.h"
#include "formats/support/parse.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* The header is a list of (key, name, value). Only keys that repeat use the name. */
static void put_field(byte_array *out, const char *key, const char *name, const char *value)
{
    bytes_put_string(out, key);
    bytes_put_string(out, name);
    bytes_put_string(out, value);
}

static void put_number_field(byte_array *out, const char *key, const char *name, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    put_field(out, key, name, digits);
}

/* Each step is a field with the key "cue", which format 1 fixed. Its value is "line joins verb
 * count operand". */
static void put_script_steps(byte_array *out, const struct scenario *scenario)
{
    SCOPED(text_free) struct text value = {0};
    if (scenario->script_steps.count > 0) {
        put_field(out, "steps", "", scenario->steps_path);
    }
    ARRAY_EACH (step, &scenario->script_steps) {
        text_truncate(&value, 0);
        text_format(&value, "%" PRIu32 " %d %d %" PRIu64 " %s", step->line, step->joins,
                    (int)step->verb, step->count, step->operand);
        put_field(out, "cue", step->point, text_string(&value));
    }
}

/* Reads numbers that are each followed by a space, and moves past them. */
static bool take_numbers(const char **text, const uint64_t *most, size_t count, uint64_t *numbers)
{
    for (size_t at = 0; at < count; at++) {
        char *end = NULL;
        numbers[at] = strtoull(*text, &end, 10);
        if (*end != ' ' || numbers[at] > most[at]) {
            return false;
        }
        *text = end + 1;
    }
    return true;
}

static bool take_script_step(script_step_array *script_steps, const char *point, const char *value,
                             struct error *error)
{
    const uint64_t most[] = {UINT32_MAX, script_steps->count > 0, VERB_COUNT - 1, UINT32_MAX};
    uint64_t numbers[ARRAY_LENGTH(most)];
    if (!take_numbers(&value, most, ARRAY_LENGTH(most), numbers)) {
        return error_set(error, "a step cannot be read");
    }
    array_push(script_steps, (struct script_step){point, (enum bt_verb)numbers[2], numbers[3],
                                                  value, (uint32_t)numbers[0], numbers[1] != 0});
    return true;
}

static void put_optional_field(byte_array *out, const char *key, const char *value)
{
    if (value != NULL) {
        put_field(out, key, "", value);
    }
}

static void put_invocation(byte_array *out, const struct invocation *invocation)
{
    put_optional_field(out, invocation->is_cluster ? "cluster" : "exec", invocation->name);
    ARRAY_EACH (argument, &invocation->arguments) {
        put_field(out, "argument", "", *argument);
    }
    ARRAY_EACH (variable, &invocation->environment) {
        put_field(out, "variable", "", *variable);
    }
    put_optional_field(out, "folder", invocation->folder);
    put_optional_field(out, "stdin", invocation->input);
}

/* A key that this version does not know is passed over. */
static bool take_invocation_field(struct invocation *invocation, const char *key, const char *value,
                                  struct error *error)
{
    if (strcmp(key, "exec") == 0 || strcmp(key, "cluster") == 0) {
        invocation->is_exec = true;
        invocation->is_cluster = strcmp(key, "cluster") == 0;
        invocation->name = value;
    } else if (strcmp(key, "argument") == 0) {
        array_push(&invocation->arguments, value);
    } else if (strcmp(key, "variable") == 0) {
        array_push(&invocation->environment, value);
        return strchr(value, '=') != NULL || error_set(error, "a variable has no value");
    } else if (strcmp(key, "folder") == 0) {
        invocation->folder = value;
        return value[0] == '/' || error_set(error, "the folder is not an absolute path");
    } else if (strcmp(key, "stdin") == 0) {
        invocation->input = value;
    }
    return true;
}

/* Its value is "occurrence part pick rival_occurrence flags value-or-rival". */
static void put_pin(byte_array *out, const struct pin *pin)
{
    SCOPED(text_free) struct text numbers = {0};
    text_format(&numbers, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %u %s", pin->occurrence,
                pin->part, pin->pick, pin->rival_occurrence, pin->flags,
                pin->rival == NULL ? pin->value : pin->rival);
    put_field(out, "pin", pin->name, text_string(&numbers));
    put_optional_field(out, "why", pin->comment);
}

static bool take_pin(pin_array *pins, const char *name, const char *value, struct error *error)
{
    const uint64_t most[] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, PIN_FLAGS_ALL};
    uint64_t numbers[ARRAY_LENGTH(most)];
    if (!take_numbers(&value, most, ARRAY_LENGTH(most), numbers) || numbers[0] == 0) {
        return error_set(error, "a pin cannot be read");
    }
    const bool is_ordering = numbers[3] != 0;
    const unsigned flags = (unsigned)numbers[4] & (is_ordering ? PIN_FLAGS_ALL : PIN_OF_ACT);
    array_push(pins,
               (struct pin){name, numbers[0], numbers[1], is_ordering ? NULL : value, numbers[2],
                            is_ordering ? value : NULL, numbers[3], .flags = flags});
    return true;
}

void summary_put_header(byte_array *out, const struct trace_header *header)
{
    const struct scenario *scenario = &header->scenario;
    put_field(out, "program", "", header->program);
    put_field(out, "build_id", "", header->build_id);
    put_invocation(out, &header->invocation);
    put_field(out, "test", "", scenario->test);
    put_number_field(out, "seed", "", scenario->seed);
    ARRAY_EACH (choice, &scenario->choices) {
        put_field(out, "choice", choice->axis, choice->value);
    }
    if (scenario->race_points != RACE_POINTS_NOWHERE) {
        put_field(out, "races", "", race_points_words[scenario->race_points]);
    }
    if (scenario->ignored != NULL && scenario->ignored[0] != '\0') {
        put_field(out, "ignore", "", scenario->ignored);
    }
    put_optional_field(out, "shared", scenario->shared_sites);
    put_optional_field(out, "named", scenario->named_accesses);
    put_optional_field(out, "same_output", scenario->compares_output ? "" : NULL);
    put_optional_field(out, "numbered_delays", scenario->delays == DELAYS_BY_CAUSE ? NULL : "");
    put_optional_field(out, "injections", scenario->injections);
    put_script_steps(out, scenario);
    for (size_t limit = 0; limit < LIMIT_COUNT; limit++) {
        if (scenario->limits.of[limit] != 0) {
            put_number_field(out, "limit", limit_settings[limit].name, scenario->limits.of[limit]);
        }
    }
    if (header->marks.exist) {
        put_field(out, "marked", "", "");
    }
    ARRAY_EACH (decision, &header->marks.needed) {
        put_number_field(out, "needed", "", *decision);
    }
    put_optional_field(out, "pinned", header->marks.has_pins ? "" : NULL);
    ARRAY_EACH (pin, &header->marks.pins) {
        put_pin(out, pin);
    }
}

static bool take_limit(struct limits *limits, const char *name, const char *value,
                       struct error *error)
{
    for (size_t limit = 0; limit < LIMIT_COUNT; limit++) {
        const struct limit_setting *setting = &limit_settings[limit];
        uint64_t *number = &limits->of[limit];
        if (strcmp(name, setting->name) == 0) {
            return parse_number(value, number, error) &&
                   ((*number >= setting->least && *number <= setting->most) ||
                    error_set(error, "the limit %s=%s is out of range", name, value));
        }
    }
    return true;
}

/* Passes any other key on. */
static bool take_mark_field(struct trace_header *header, const char *key, const char *name,
                            const char *value, struct error *error)
{
    struct trace_marks *marks = &header->marks;
    if (strcmp(key, "marked") == 0) {
        marks->exist = true;
    } else if (strcmp(key, "needed") == 0) {
        array_push(&marks->needed, 0);
        return parse_number(value, &array_last(&marks->needed), error);
    } else if (strcmp(key, "pinned") == 0) {
        marks->has_pins = true;
    } else if (strcmp(key, "pin") == 0) {
        return take_pin(&marks->pins, name, value, error);
    } else if (strcmp(key, "why") == 0 && marks->pins.count > 0) {
        array_last(&marks->pins).comment = value;
    } else {
        return take_invocation_field(&header->invocation, key, value, error);
    }
    return true;
}

static bool take_field(struct trace_header *header, const char *key, const char *name,
                       const char *value, struct error *error)
{
    struct scenario *scenario = &header->scenario;
    if (strcmp(key, "program") == 0) {
        header->program = value;
    } else if (strcmp(key, "build_id") == 0) {
        header->build_id = value;
    } else if (strcmp(key, "test") == 0) {
        scenario->test = value;
    } else if (strcmp(key, "seed") == 0) {
        return parse_number(value, &scenario->seed, error);
    } else if (strcmp(key, "races") == 0) {
        size_t index = 0;
        const bool is_known =
            parse_word(value, "races", race_points_words, RACE_POINTS_COUNT, &index, error);
        scenario->race_points = (enum race_points)index;
        return is_known;
    } else if (strcmp(key, "choice") == 0) {
        array_push(&scenario->choices, (struct choice){name, value});
    } else if (strcmp(key, "ignore") == 0) {
        scenario->ignored = value;
        return ignore_add_all(&(struct ignore_list){""}, value, error);
    } else if (strcmp(key, "shared") == 0) {
        scenario->shared_sites = value;
    } else if (strcmp(key, "same_output") == 0) {
        scenario->compares_output = true;
    } else if (strcmp(key, "numbered_delays") == 0) {
        scenario->delays = DELAYS_BY_NUMBER;
    } else if (strcmp(key, "injections") == 0) {
        scenario->injections = value;
    } else if (strcmp(key, "steps") == 0) {
        scenario->steps_path = value;
    } else if (strcmp(key, "cue") == 0) {
        return take_script_step(&scenario->script_steps, name, value, error);
    } else if (strcmp(key, "limit") == 0) {
        return take_limit(&scenario->limits, name, value, error);
    } else if (strcmp(key, "named") == 0) {
        scenario->named_accesses = value;
    } else {
        return take_mark_field(header, key, name, value, error);
    }
    return true;
}

bool summary_get_header(struct input in, uint64_t format, struct trace_header *header,
                        struct error *error)
{
    *header =
        (struct trace_header){.program = "",
                              .build_id = "",
                              .scenario = {.test = "",
                                           .limits = scenario_standard_limits(format),
                                           .steps_path = "",
                                           .delays = scenario_standard_delays(format),
                                           .shared_sites = format == 1 ? SHARED_SITES_ALL : NULL}};
    for (size_t count = 0; input_left(&in) > 0; count++) {
        const char *key = input_string(&in);
        const char *name = input_string(&in);
        const char *value = input_string(&in);
        if (in.failed || count == FRAME_ITEMS_MAX) {
            return error_set(error, "the header is damaged");
        }
        if (!take_field(header, key, name, value, error)) {
            return error_prefix(error, "the header is damaged");
        }
    }
    return true;
}

void summary_free_header(struct trace_header *header)
{
    array_free(&header->scenario.choices);
    array_free(&header->scenario.script_steps);
    array_free(&header->marks.needed);
    array_free(&header->marks.pins);
    invocation_free(&header->invocation);
}

static void put_site(byte_array *out, struct site site)
{
    bytes_put_string(out, site.path);
    bytes_put_number(out, site.line);
}

void summary_put_end(byte_array *out, const struct record *end, struct site site)
{
    bytes_put_number(out, end->end.verdict);
    bytes_put_number(out, end->end.failure);
    put_site(out, site);
    bytes_put_text(out, end->text, end->text_size);
    bytes_put_number(out, end->end.ticks_back);
    bytes_put_number(out, end->end.unoffered_faults);
}

void summary_put_note(byte_array *out, const struct trace_note *note)
{
    bytes_put_number(out, note->is_frame);
    put_site(out, note->site);
    bytes_put_string(out, note->text);
}

void summary_put_fingerprint(byte_array *out, const struct fingerprint *fingerprint)
{
    bytes_put_string(out, fingerprint->path);
    bytes_put_number(out, fingerprint->size);
    bytes_put_number(out, fingerprint->hash);
}

bool summary_get_fingerprints(struct input in, fingerprint_array *fingerprints)
{
    while (input_left(&in) > 0 && fingerprints->count < FRAME_ITEMS_MAX) {
        struct fingerprint fingerprint = {.path = input_string(&in)};
        fingerprint.size = input_number(&in);
        fingerprint.hash = input_number(&in);
        array_push(fingerprints, fingerprint);
    }
    return !in.failed && input_left(&in) == 0;
}

struct trace_summary summary_of_totals(const struct totals *totals)
{
    return (struct trace_summary){.tick_count = totals->ticks,
                                  .decision_count = totals->decisions,
                                  .departure_count = totals->departures,
                                  .verdict = VERDICT_INCONCLUSIVE,
                                  .verdict_tick = totals_latest_tick(totals),
                                  .output = "",
                                  .message = "the trace is cut short"};
}

bool summary_get(struct input in, uint64_t format, struct trace_summary *summary)
{
    const struct totals totals = totals_get(&in);
    *summary = summary_of_totals(&totals);
    summary->complete = true;
    summary->verdict = (enum verdict)input_below(&in, VERDICT_COUNT);
    summary->failure = (enum failure_kind)input_below(&in, FAILURE_KIND_COUNT);
    summary->site = input_site(&in);
    summary->message = input_string(&in);
    if (format > 1) {
        summary->verdict_tick -= input_below(&in, summary->verdict_tick + 1);
        summary->unoffered_faults = input_below(&in, rate_bit(RATE_COUNT));
        summary->output = input_string(&in);
    }
    while (input_left(&in) > 0 && summary->notes.count < FRAME_ITEMS_MAX) {
        struct trace_note note = {.is_frame = input_below(&in, 2) != 0};
        note.site = input_site(&in);
        note.text = input_string(&in);
        array_push(&summary->notes, note);
    }
    return !in.failed && input_left(&in) == 0;
}
