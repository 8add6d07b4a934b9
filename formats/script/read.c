#include "formats/script/script.h"

#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "engine/protocol/act.h"
#include "engine/protocol/mangled.h"
#include "engine/protocol/record.h"
#include "formats/script/occurrence.h"
#include "formats/script/steps.h"
#include "formats/support/parse.h"
#include "formats/yaml/value.h"

#include <inttypes.h>

#define PIN_EXAMPLES "'count#1: reveal 1' or 'second#1: before first#2'"

enum key {
    KEY_VERSION,
    KEY_PROGRAM,
    KEY_COMMAND,
    KEY_TEST,
    KEY_SEED,
    KEY_CHOOSE,
    KEY_MODE,
    KEY_RUNS,
    KEY_LIMITS,
    KEY_CONFIG,
    KEY_RACES,
    KEY_STRICT,
    KEY_SAME_OUTPUT,
    KEY_DELAYS,
    KEY_IGNORE,
    KEY_FAILS,
    KEY_STEPS,
    KEY_PINS,
    KEY_COUNT
};
static const char *const keys[KEY_COUNT] = {
    "backtick", "program", "command", "test",        "seed",   "choose", "mode",  "runs",  "limits",
    "config",   "races",   "strict",  "same_output", "delays", "ignore", "fails", "steps", "pins"};

/* A name and a value travel to the worker in one record, with a NUL between them. */
static bool check_size(const struct yaml_tree *tree, const struct yaml_node *key,
                       const struct yaml_node *value, struct error *error)
{
    return strlen(key->text) + strlen(value->text) < RECORD_TEXT_MAX ||
           yaml_fail(tree, key, error, "a name and its value are limited to %d bytes together",
                     RECORD_TEXT_MAX - 1);
}

static bool read_rival(struct script *script, struct pin *pin, const char *text,
                       struct error *error)
{
    const size_t words_size = script_ordering_size(text);
    char *rival = pool_string(&script->pool, text + words_size);
    pin->rival = rival;
    bool is_act = false;
    if (!occurrence_cut(rival, &is_act, &pin->rival_occurrence, NULL, error)) {
        return false;
    }
    pin->flags |= is_act ? PIN_BEFORE_ACT : 0;
    pin->flags |= words_size == strlen(PIN_BEGINS_BEFORE) ? PIN_ONLY_BEGINS : 0;
    if ((is_act && act_prefix_size(rival) > 0) ||
        ((pin->flags & PIN_OF_ACT) != 0 && act_prefix_size(pin->name) > 0)) {
        return error_set(error, "what comes after an act is a decision, and has no ordering");
    }
    if (pin->part != 0 || pin->pick != 0) {
        return error_set(error, "an ordering has neither a part nor a pick");
    }
    return strcmp(pin->name, rival) != 0 || pin->occurrence != pin->rival_occurrence ||
           error_set(error, "%.200s cannot run before itself", text + words_size);
}

/* A pin is a mapping of one pair, and perhaps a pick. Finds that pair. */
static bool find_pair(const struct yaml_tree *tree, const struct yaml_node *item, size_t *pair,
                      struct error *error)
{
    const size_t pick_count = yaml_find(item, "pick") != NULL;
    if (item->kind != YAML_MAPPING || item->count == pick_count) {
        return yaml_fail(tree, item, error,
                         "a pin reads " PIN_EXAMPLES ", with a space after the ':' and none before "
                         "the '#'");
    }
    *pair = strcmp(yaml_key(item, 0)->text, "pick") == 0;
    for (size_t other = *pair + 1; other < item->count; other++) {
        const struct yaml_node *key = yaml_key(item, other);
        if (strcmp(key->text, "pick") != 0) {
            return yaml_fail(tree, key, error,
                             "unknown key '%.200s'; a pin may have a 'pick', and the next pin "
                             "begins with '- '",
                             key->text);
        }
    }
    return true;
}

static bool read_pin(struct script *script, const struct yaml_tree *tree,
                     const struct yaml_node *item, struct pin *pin, struct error *error)
{
    size_t pair = 0;
    if (!find_pair(tree, item, &pair, error)) {
        return false;
    }
    const struct yaml_node *key = yaml_key(item, pair);
    const struct yaml_node *value = yaml_value(item, pair);
    char *name = pool_string(&script->pool, key->text);
    *pin = (struct pin){.name = name, .line = item->line};
    bool is_act = false;
    if (!occurrence_cut(name, &is_act, &pin->occurrence, &pin->part, error)) {
        return yaml_locate(tree, key, error);
    }
    pin->flags = is_act ? PIN_OF_ACT : 0;
    if (value->kind == YAML_LIST || value->kind == YAML_MAPPING) {
        return yaml_fail(tree, value, error,
                         "a pin's option is text, as in " PIN_EXAMPLES
                         "; quote one that starts with a bracket");
    }
    if (!yaml_expect(tree, value, key->text, YAML_SCALAR, error) ||
        !check_size(tree, key, value, error) ||
        !yaml_number(tree, yaml_find(item, "pick"), "pick", 0, UINT64_MAX, &pin->pick, error)) {
        return false;
    }
    if (script_ordering_size(value->text) == 0) {
        pin->value = pool_string(&script->pool, value->text);
        struct act_parts parts;
        /* No option of a thread's decision holds an act. */
        return !is_act || !act_parse(value->text, &parts) ||
               yaml_fail(tree, value, error,
                         "an ordering reads 'FIRST: before SECOND', and has no other word");
    }
    return read_rival(script, pin, value->text, error) || yaml_locate(tree, value, error);
}

/* A label counts its draws apart from the decisions of a point that has the same name, and a
 * message has both a fate and a place. */

static bool is_one_decision(const struct pin *left, const struct pin *right)
{
    const bool injects = pin_verb(left) == OPTION_INJECT || pin_verb(right) == OPTION_INJECT;
    if (injects && strcmp(left->value, right->value) != 0) {
        return false;
    }
    return left->occurrence == right->occurrence && left->part == right->part &&
           strcmp(left->name, right->name) == 0 && pin_is_draw(left) == pin_is_draw(right) &&
           pin_is_of_overtaking(left) == pin_is_of_overtaking(right);
}

/* Returns an earlier pin of the same decision, or NULL after adding this one to `decided`. */
static const struct pin *note_decision(struct map *decided, struct pin *pin)
{
    for (uint64_t hash = hash_string(pin->name, hash_at(pin->occurrence, pin->part));; hash++) {
        const struct pin *earlier = map_get(decided, hash).pointer;
        if (earlier == NULL) {
            map_put(decided, hash, MAP_POINTER(pin));
            return NULL;
        }
        if (is_one_decision(earlier, pin)) {
            return earlier;
        }
    }
}

static bool read_pins(struct script *script, const struct yaml_tree *tree,
                      const struct yaml_node *list, struct error *error)
{
    if (list == NULL || !yaml_expect(tree, list, "pins", YAML_LIST, error)) {
        return list == NULL;
    }
    array_reserve(&script->pins, list->count);
    SCOPED(map_free) struct map decided = {0};
    bool read = true;
    for (size_t at = 0; read && at < list->count; at++) {
        struct pin *pin = &script->pins.items[at];
        read = read_pin(script, tree, &list->items[at], pin, error);
        script->pins.count += read;
        const struct pin *twin = read && pin->rival == NULL ? note_decision(&decided, pin) : NULL;
        if (twin != NULL) {
            read = yaml_fail(tree, &list->items[at], error,
                             "this decision is already pinned on line %u", twin->line);
        }
    }
    return read;
}

static bool read_choices(struct script *script, const struct yaml_tree *tree,
                         const struct yaml_node *mapping, struct error *error)
{
    if (mapping == NULL || !yaml_expect(tree, mapping, "choose", YAML_MAPPING, error)) {
        return mapping == NULL;
    }
    script->choose_line = mapping->line;
    for (size_t pair = 0; pair < mapping->count; pair++) {
        const struct yaml_node *key = yaml_key(mapping, pair);
        const struct yaml_node *value = yaml_value(mapping, pair);
        struct choice choice = {.axis = pool_string(&script->pool, key->text)};
        if (!yaml_text(tree, value, key->text, &script->pool, &choice.value, error) ||
            !check_size(tree, key, value, error)) {
            return false;
        }
        array_push(&script->scenario.choices, choice);
    }
    return true;
}

static bool read_limits(struct limits *limits, const struct yaml_tree *tree,
                        const struct yaml_node *mapping, struct error *error)
{
    const char *names[LIMIT_COUNT];
    const struct yaml_node *values[LIMIT_COUNT];
    for (size_t limit = 0; limit < LIMIT_COUNT; limit++) {
        names[limit] = limit_settings[limit].name;
    }
    bool read = yaml_fields(tree, mapping, "limits", names, LIMIT_COUNT, values, error);
    for (size_t limit = 0; read && limit < LIMIT_COUNT; limit++) {
        read = yaml_number(tree, values[limit], names[limit], limit_settings[limit].least,
                           limit_settings[limit].most, &limits->of[limit], error);
    }
    return read;
}

static bool read_races(struct script *script, const struct yaml_tree *tree,
                       const struct yaml_node *node, struct error *error)
{
    bool has_them = false;
    const bool in_threads = node != NULL && node->kind == YAML_SCALAR &&
                            strcmp(node->text, race_points_words[RACE_POINTS_IN_THREADS]) == 0;
    const bool read = in_threads || yaml_truth(tree, node, "races", &has_them, error);
    script->has_races = node != NULL;
    script->scenario.race_points = in_threads ? RACE_POINTS_IN_THREADS
                                   : has_them ? RACE_POINTS_EVERYWHERE
                                              : RACE_POINTS_NOWHERE;
    return read;
}

static bool read_delays(struct script *script, const struct yaml_tree *tree,
                        const struct yaml_node *node, struct error *error)
{
    size_t rule = scenario_standard_delays(script->format);
    const bool read =
        yaml_word(tree, node, "delays", delay_rule_words, DELAY_RULE_COUNT, &rule, error);
    script->scenario.delays = (enum delay_rule)rule;
    return read;
}

/* A profile in place, or the name of one. */
static bool read_config(struct script *script, const struct yaml_tree *tree,
                        const struct yaml_node *node, struct error *error)
{
    script->has_config = node != NULL;
    if (node == NULL || node->kind != YAML_SCALAR) {
        return profile_read(&script->config, tree, node, error);
    }
    return profile_load(&script->config, node->text, tree->path, error) ||
           yaml_locate(tree, node, error);
}

static bool read_ignored(struct script *script, const struct yaml_tree *tree,
                         const struct yaml_node *node, struct error *error)
{
    struct ignore_list list = {""};
    const bool read = ignore_read(&list, tree, node, error);
    script->scenario.ignored = pool_string(&script->pool, list.lines);
    return read;
}

static bool read_failure(struct script *script, const struct yaml_tree *tree,
                         const struct yaml_node *node, struct error *error)
{
    enum {
        KIND,
        AT,
        MESSAGE,
        COUNT
    };
    static const char *const names[COUNT] = {"kind", "at", "message"};
    const struct yaml_node *values[COUNT] = {0};
    struct script_failure *failure = &script->made_for;
    size_t kind = 0;
    const bool read =
        yaml_fields(tree, node, "fails", names, COUNT, values, error) &&
        yaml_word(tree, values[KIND], "failure kind", failure_kind_words + 1,
                  FAILURE_KIND_COUNT - 1, &kind, error) &&
        yaml_text(tree, values[AT], names[AT], &script->pool, &failure->at, error) &&
        yaml_text(tree, values[MESSAGE], names[MESSAGE], &script->pool, &failure->message, error);
    failure->kind = values[KIND] == NULL ? FAILURE_NONE : (enum failure_kind)(kind + 1);
    return read && (node == NULL || values[KIND] != NULL ||
                    yaml_fail(tree, node, error, "'fails' needs a 'kind'"));
}

/* This comes first, since a newer format may have keys that would only be called unknown. */
static bool read_version(struct script *script, const struct yaml_tree *tree, struct error *error)
{
    const struct yaml_node *node = yaml_find(&tree->root, keys[KEY_VERSION]);
    if (node == NULL) {
        return yaml_fail(tree, &tree->root, error, "not a script: it has no 'backtick: %d'",
                         SCRIPT_VERSION);
    }
    uint64_t version = 0;
    const bool read =
        yaml_number(tree, node, "the format's version", 1, UINT64_MAX, &version, error);
    script->format = version;
    script->scenario.limits = scenario_standard_limits(version);
    return read && (version <= SCRIPT_VERSION ||
                    yaml_fail(tree, node, error,
                              "script format %" PRIu64 " is newer than backtick " BACKTICK_VERSION
                              ", which reads format %d",
                              version, SCRIPT_VERSION));
}

static bool read_target(struct script *script, const struct yaml_tree *tree,
                        const struct yaml_node *program, const struct yaml_node *test,
                        struct error *error)
{
    if (test == NULL) {
        return yaml_fail(tree, &tree->root, error, "the script names no 'test'");
    }
    script->test_line = test->line;
    if (!yaml_text(tree, test, "test", &script->pool, &script->scenario.test, error) ||
        !yaml_text(tree, program, "program", &script->pool, &script->program, error)) {
        return false;
    }
    /* A path would match no program, and so the script would be left out of a folder's run. */
    return program == NULL || strchr(script->program, '/') == NULL ||
           yaml_fail(tree, program, error, "program must be a base name, such as '%.200s'",
                     basename(script->program));
}

/* Format 1 calls a C++ thread by its function's symbol, as in "main:_ZL3incPv.2". */
static const char *rename_threads(const char *text, struct pool *pool)
{
    if (text == NULL || strstr(text, ":_Z") == NULL) {
        return text;
    }
    struct text renamed = {0};
    for (const char *colon = NULL; (colon = strstr(text, ":_Z")) != NULL;) {
        const size_t size = strcspn(colon + 1, ":. #");
        text_append_bytes(&renamed, text, (size_t)(colon + 1 - text));
        mangled_append_name(pool_copy(pool, colon + 1, size), false, &renamed);
        text = colon + 1 + size;
    }
    text_append(&renamed, text);
    return pool_take(pool, &renamed);
}

void script_choose_points(struct script *script)
{
    for (size_t at = 0; script->format == 1 && at < script->pins.count; at++) {
        struct pin *pin = &script->pins.items[at];
        pin->name = rename_threads(pin->name, &script->pool);
        pin->rival = rename_threads(pin->rival, &script->pool);
        pin->value = rename_threads(pin->value, &script->pool);
    }
    /* The pins of format 1 count ticks, and every access of a thread was one. */
    script->scenario.shared_sites = script->format == 1 ? SHARED_SITES_ALL : NULL;
    script->scenario.named_accesses = pins_list_accesses(&script->pins, &script->pool);
    script->scenario.injections = pins_add_injections(&script->pins, NULL, &script->pool);
}

static bool read_root(struct script *script, const struct yaml_tree *tree, struct error *error)
{
    struct scenario *scenario = &script->scenario;
    const struct yaml_node *values[KEY_COUNT] = {0};
    size_t mode = MODE_AUTO;
    const bool read =
        read_version(script, tree, error) &&
        yaml_fields(tree, &tree->root, "a script", keys, KEY_COUNT, values, error) &&
        read_target(script, tree, values[KEY_PROGRAM], values[KEY_TEST], error) &&
        yaml_text(tree, values[KEY_COMMAND], "command", &script->pool, &script->command, error) &&
        yaml_number(tree, values[KEY_SEED], "seed", 0, UINT64_MAX, &scenario->seed, error) &&
        read_choices(script, tree, values[KEY_CHOOSE], error) &&
        yaml_word(tree, values[KEY_MODE], "mode", mode_words, MODE_COUNT, &mode, error) &&
        yaml_number(tree, values[KEY_RUNS], "runs", 1, UINT64_MAX, &script->runs, error) &&
        read_limits(&scenario->limits, tree, values[KEY_LIMITS], error) &&
        read_config(script, tree, values[KEY_CONFIG], error) &&
        read_races(script, tree, values[KEY_RACES], error) &&
        yaml_truth(tree, values[KEY_STRICT], "strict", &script->strict, error) &&
        yaml_truth(tree, values[KEY_SAME_OUTPUT], "same_output", &scenario->compares_output,
                   error) &&
        read_delays(script, tree, values[KEY_DELAYS], error) &&
        read_ignored(script, tree, values[KEY_IGNORE], error) &&
        read_failure(script, tree, values[KEY_FAILS], error) &&
        steps_read(script, tree, values[KEY_STEPS], error) &&
        read_pins(script, tree, values[KEY_PINS], error);
    script_choose_points(script);
    script->has_mode = values[KEY_MODE] != NULL;
    script->mode = (enum mode)mode;
    return read;
}

bool script_from_tree(struct script *script, const struct yaml_tree *tree, struct error *error)
{
    *script = (struct script){.scenario = {.seed = 1}};
    script->path = pool_string(&script->pool, tree->path);
    return read_root(script, tree, error);
}

bool script_read(struct script *script, const char *path, struct error *error)
{
    *script = (struct script){0};
    struct yaml_tree tree;
    const bool read = yaml_tree_read(&tree, path, error) && script_from_tree(script, &tree, error);
    yaml_tree_free(&tree);
    return read;
}

void script_free(struct script *script)
{
    array_free(&script->scenario.choices);
    array_free(&script->scenario.script_steps);
    array_free(&script->pins);
    pool_free(&script->pool);
}
