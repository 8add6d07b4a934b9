#include "formats/settings/profile.h"

#include "formats/support/escape.h"
#include "formats/support/parse.h"
#include "formats/yaml/value.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

/* Those before KEY_KEEP_GOING are also flags. */
enum key {
    KEY_MODE,
    KEY_TACTIC,
    KEY_SEED,
    KEY_RUNS,
    KEY_TIME,
    KEY_JOBS,
    KEY_KEEP_GOING,
    KEY_LIMITS,
    KEY_RATES,
    KEY_IGNORE,
    KEY_COUNT
};
static const char *const keys[KEY_COUNT] = {"mode", "tactic",     "seed",   "runs",  "time",
                                            "jobs", "keep_going", "limits", "rates", "ignore"};

static const struct {
    const char *name, *yaml;
} shipped[] = {
#include "profiles.inc"
};

static bool set_seed(struct profile *profile, const char *text, struct error *error)
{
    profile->has_seed = true;
    profile->seed_is_random = strcmp(text, "random") == 0;
    if (!profile->seed_is_random) {
        return parse_number(text, &profile->seed, error);
    }
    return getrandom(&profile->seed, sizeof profile->seed, 0) == sizeof profile->seed ||
           error_set(error, "cannot pick a seed: %s", strerror(errno));
}

static bool set_time(struct profile *profile, const char *text, struct error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"", 1}, {"ms", 0.001}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
    char *unit = NULL;
    const double number = strtod(text, &unit);
    for (size_t at = 0; at < ARRAY_LENGTH(units); at++) {
        if (number > 0 && number < 1e9 && strcmp(unit + strspn(unit, " "), units[at].name) == 0) {
            profile->seconds = number * units[at].seconds;
            return true;
        }
    }
    return error_set(error, "'%s' is not a length of time such as 500ms, 30s, 5m or 8h", text);
}

bool profile_set(struct profile *profile, const char *key, const char *value, struct error *error)
{
    size_t which = 0;
    size_t word = 0;
    if (!parse_word(key, "setting", keys, KEY_KEEP_GOING, &which, error)) {
        return false;
    }
    switch (which) {
    case KEY_MODE:
        profile->has_mode = parse_word(value, key, mode_words, MODE_COUNT, &word, error);
        profile->mode = (enum mode)word;
        return profile->has_mode;
    case KEY_TACTIC:
        profile->has_tactic = parse_word(value, key, tactic_words, TACTIC_COUNT, &word, error);
        profile->tactic = (enum tactic)word;
        return profile->has_tactic;
    case KEY_SEED:
        return set_seed(profile, value, error);
    case KEY_RUNS:
        return parse_number(value, &profile->runs, error) &&
               (profile->runs > 0 || error_set(error, "must be 1 or more"));
    case KEY_JOBS:
        return parse_number(value, &profile->jobs, error) &&
               ((profile->jobs > 0 && profile->jobs <= PROFILE_JOBS_MAX) ||
                error_set(error, "must be from 1 to %d", PROFILE_JOBS_MAX));
    default:
        return set_time(profile, value, error);
    }
}

bool profile_set_limit(struct profile *profile, const char *name, const char *value,
                       struct error *error)
{
    const char *names[LIMIT_COUNT];
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        names[limit] = limit_settings[limit].name;
    }
    size_t limit = 0;
    uint64_t number = 0;
    if (!parse_word(name, "limit", names, LIMIT_COUNT, &limit, error) ||
        !parse_number(value, &number, error)) {
        return false;
    }
    const struct limit_setting *range = &limit_settings[limit];
    profile->limits.of[limit] = number;
    return (number >= range->least && number <= range->most) ||
           error_set(error, "%s must be from %" PRIu64 " to %" PRIu64, name, range->least,
                     range->most);
}

bool profile_set_rate(struct profile *profile, const char *name, const char *value,
                      struct error *error)
{
    size_t rate = 0;
    if (!parse_word(name, "rate", rate_words, RATE_COUNT, &rate, error)) {
        return false;
    }
    char *end = NULL;
    const double number = strtod(value, &end);
    const bool is_percent = strcmp(end + strspn(end, " "), "%") == 0;
    const double chance = is_percent ? number / 100 : number;
    profile->rates.is_set[rate] = true;
    profile->rates.of[rate] = chance;
    return (end != value && (*end == '\0' || is_percent) && chance >= 0 && chance <= 1) ||
           error_set(error, "'%s' is not a chance from 0 to 1, such as 0.01 or 1%%", value);
}

static bool read_pairs(struct profile *profile, const struct yaml_tree *tree,
                       const struct yaml_node *mapping, enum key key, struct error *error)
{
    if (!yaml_expect(tree, mapping, keys[key], YAML_MAPPING, error)) {
        return false;
    }
    for (size_t pair = 0; mapping != NULL && pair < mapping->count; pair++) {
        const struct yaml_node *name = yaml_key(mapping, pair);
        const struct yaml_node *value = yaml_value(mapping, pair);
        if (!yaml_expect(tree, value, name->text, YAML_SCALAR, error)) {
            return false;
        }
        if (!(key == KEY_LIMITS ? profile_set_limit : profile_set_rate)(profile, name->text,
                                                                        value->text, error)) {
            return yaml_locate(tree, name, error);
        }
    }
    return true;
}

bool profile_read(struct profile *profile, const struct yaml_tree *tree,
                  const struct yaml_node *mapping, struct error *error)
{
    const struct yaml_node *values[KEY_COUNT] = {0};
    if (!yaml_fields(tree, mapping, "a profile", keys, KEY_COUNT, values, error)) {
        return false;
    }
    for (size_t key = 0; key < KEY_KEEP_GOING; key++) {
        if (!yaml_expect(tree, values[key], keys[key], YAML_SCALAR, error)) {
            return false;
        }
        if (values[key] != NULL && !profile_set(profile, keys[key], values[key]->text, error)) {
            error_prefix(error, "%s", keys[key]);
            return yaml_locate(tree, values[key], error);
        }
    }
    profile->has_keep_going |= values[KEY_KEEP_GOING] != NULL;
    return yaml_truth(tree, values[KEY_KEEP_GOING], keys[KEY_KEEP_GOING], &profile->keeps_going,
                      error) &&
           read_pairs(profile, tree, values[KEY_LIMITS], KEY_LIMITS, error) &&
           read_pairs(profile, tree, values[KEY_RATES], KEY_RATES, error) &&
           ignore_read(&profile->ignored, tree, values[KEY_IGNORE], error);
}

/* Call yaml_tree_free whatever the result. */
static bool find_tree(struct yaml_tree *tree, const char *name, const char *beside,
                      struct error *error)
{
    const char *names[ARRAY_LENGTH(shipped)];
    for (size_t at = 0; at < ARRAY_LENGTH(shipped); at++) {
        names[at] = shipped[at].name;
    }
    SCOPED(text_free) struct text text = {0};
    size_t index = 0;
    bool found = parse_word(name, "profile", names, ARRAY_LENGTH(names), &index, error);
    if (found) {
        text_append(&text, shipped[index].yaml);
        found = yaml_tree_parse(tree, name, &text, error);
    } else {
        if (beside != NULL && name[0] != '/') {
            text_append_bytes(&text, beside, (size_t)(basename(beside) - beside));
        }
        text_append(&text, name);
        /* A bare word that names no file is more likely a misspelt profile. */
        found = (strpbrk(name, "./") != NULL || access(text_string(&text), F_OK) == 0) &&
                yaml_tree_read(tree, text_string(&text), error);
    }
    return found;
}

bool profile_load(struct profile *profile, const char *name, const char *beside,
                  struct error *error)
{
    SCOPED(yaml_tree_free) struct yaml_tree tree = {0};
    return find_tree(&tree, name, beside, error) && profile_read(profile, &tree, &tree.root, error);
}

void profile_fill(struct profile *profile, const struct profile *weaker)
{
    if (!profile->has_mode) {
        profile->has_mode = weaker->has_mode;
        profile->mode = weaker->mode;
    }
    if (!profile->has_tactic) {
        profile->has_tactic = weaker->has_tactic;
        profile->tactic = weaker->tactic;
    }
    if (!profile->has_seed) {
        profile->has_seed = weaker->has_seed;
        profile->seed = weaker->seed;
        profile->seed_is_random = weaker->seed_is_random;
    }
    profile->tries_every_order |= weaker->tries_every_order;
    if (!profile->has_keep_going) {
        profile->has_keep_going = weaker->has_keep_going;
        profile->keeps_going = weaker->keeps_going;
    }
    if (profile->runs == 0 && profile->seconds == 0) {
        profile->runs = weaker->runs;
        profile->seconds = weaker->seconds;
    }
    struct error too_many;
    ignore_add_all(&profile->ignored, weaker->ignored.lines, &too_many);
    profile->jobs = profile->jobs == 0 ? weaker->jobs : profile->jobs;
    profile->limits = profile_limits(profile, weaker->limits);
    for (int rate = 0; rate < RATE_COUNT; rate++) {
        if (!profile->rates.is_set[rate]) {
            profile->rates.is_set[rate] = weaker->rates.is_set[rate];
            profile->rates.of[rate] = weaker->rates.of[rate];
        }
    }
}

struct limits profile_limits(const struct profile *profile, struct limits limits)
{
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        if (profile->limits.of[limit] != 0) {
            limits.of[limit] = profile->limits.of[limit];
        }
    }
    return limits;
}

/* Uses 15 digits if they read back exactly, as a number that a person typed does, or else 17. */
static void append_exactly(struct text *out, double number)
{
    const size_t start = out->size;
    text_format(out, "%.15g", number);
    if (strtod(out->bytes + start, NULL) != number) {
        text_truncate(out, start);
        text_format(out, "%.17g", number);
    }
}

static void append_limits(const struct profile *profile, const char *before, const char *between,
                          const char *after, struct text *out)
{
    for (int limit = 0; limit < LIMIT_COUNT; limit++) {
        if (profile->limits.of[limit] != 0) {
            text_format(out, "%s%s%s%" PRIu64 "%s", before, limit_settings[limit].name, between,
                        profile->limits.of[limit], after);
        }
    }
}

static void append_rates(const struct profile *profile, const char *before, const char *between,
                         const char *after, struct text *out)
{
    for (int rate = 0; rate < RATE_COUNT; rate++) {
        if (profile->rates.is_set[rate]) {
            text_format(out, "%s%s%s", before, rate_words[rate], between);
            append_exactly(out, profile->rates.of[rate]);
            text_append(out, after);
        }
    }
}

void profile_describe_flags(const struct profile *profile, struct text *out)
{
    if (profile->has_tactic) {
        text_format(out, " --tactic %s", tactic_words[profile->tactic]);
    }
    append_limits(profile, " --limit ", "=", "", out);
    append_rates(profile, " --rate ", "=", "", out);
    SCOPED(text_free) struct text rule = {0};
    for (const char *lines = profile->ignored.lines; ignore_next(&lines, &rule);) {
        text_append(out, " --ignore ");
        escape_for_shell(out, text_string(&rule));
    }
}

void profile_write(const struct profile *profile, struct text *out)
{
    text_append(out, "{");
    if (profile->has_mode) {
        text_format(out, "mode: %s, ", mode_words[profile->mode]);
    }
    if (profile->has_tactic) {
        text_format(out, "tactic: %s, ", tactic_words[profile->tactic]);
    }
    if (profile->has_keep_going) {
        text_format(out, "keep_going: %s, ", profile->keeps_going ? "true" : "false");
    }
    if (profile->runs != 0) {
        text_format(out, "runs: %" PRIu64 ", ", profile->runs);
    }
    if (profile->seconds != 0) {
        text_format(out, "time: %gs, ", profile->seconds);
    }
    if (profile->ignored.lines[0] != '\0') {
        text_append(out, "ignore: ");
        ignore_write_yaml(profile->ignored.lines, out);
        text_append(out, ", ");
    }
    text_append(out, "limits: {");
    append_limits(profile, "", ": ", ", ", out);
    text_append(out, "}, rates: {");
    append_rates(profile, "", ": ", ", ", out);
    text_append(out, "}}");
}
