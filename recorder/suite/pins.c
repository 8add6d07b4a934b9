#include "recorder/suite/pins.h"

#include "engine/base/hash.h"
#include "engine/protocol/act.h"
#include "formats/support/parse.h"
#include "recorder/suite/act_slips.h"

#include <stdio.h>

enum {
    /* Most names turn up at once, so the search for them starts small and grows by this much. */
    GROWTH = 16,
    /* Whether a name exists must not depend on how small a budget was asked for. */
    NAME_RUNS = 60000,
    NAME_TICKS = 3000000,
    /* Each is compared with every act that was seen. */
    SLIPS_SOUGHT = 32,
    /* A word that is so near to one that was seen needs less of a search. */
    SLIP_RUNS = 4096,
};

static void listen_for_names(void *context, const struct record *record)
{
    struct pin_survey *survey = context;
    if (record->type == RECORD_TALLY && record->tally.kind == TALLY_NAME) {
        tallies_add(&survey->names, record->text, 1, survey->pool);
    }
}

static void listen_for_fates(void *context, const struct record *record)
{
    struct pin_survey *survey = context;
    listen_for_names(context, record);
    if (record->type == RECORD_FATE && record->fate.pin < survey->pins.count &&
        record->fate.fate < PIN_FATE_COUNT) {
        survey->pins.items[record->fate.pin] = (struct pin_result){
            (enum pin_fate)record->fate.fate, record->fate.rival_is_unknown != 0,
            record->fate.verbs,
            record->text_size == 0 ? "" : pool_string(survey->pool, record->text), NULL};
    }
}

/* The rival of an ordering, or the node that a value names; or NULL. */
static const char *second_name(const struct pin *pin)
{
    return pin->rival != NULL ? pin->rival : option_node(option_parse(pin->value));
}

static bool is_act(const struct pin *pin, bool is_second)
{
    return (pin->flags & (is_second ? PIN_BEFORE_ACT : PIN_OF_ACT)) != 0;
}

/* Appends the name that must exist. For an act or a stop, which a rebuild may take away, that is
 * its thread's. */
static void append_owner(const struct pin *pin, bool is_second, struct text *out)
{
    is_second = is_second && second_name(pin) != NULL;
    const char *name = is_second ? second_name(pin) : pin->name;
    struct act_parts parts;
    if (is_act(pin, is_second) && act_parse(name, &parts)) {
        text_append_bytes(out, parts.thread.text, (size_t)parts.thread.size);
    } else {
        const char *stop = strstr(name, ACT_STOP_WORDS);
        text_append_bytes(out, name, stop == NULL ? strlen(name) : (size_t)(stop - name));
    }
}

static bool has_owner(const struct pin_survey *survey, const struct pin *pin, bool is_second)
{
    SCOPED(text_free) struct text owner = {0};
    append_owner(pin, is_second, &owner);
    return tallies_find(&survey->names, text_string(&owner)) != NULL;
}

static struct act_slip find_slip(const struct pin_survey *survey, const struct pin *pin,
                                 bool is_second)
{
    return is_act(pin, is_second)
               ? act_slip_find(is_second ? pin->rival : pin->name, &survey->names)
               : (struct act_slip){0};
}

/* Makes a prevented pin unknown if one of its acts is misspelt, or says what there is instead. */
static void look_for_slips(struct pin_survey *survey, const pin_array *pins)
{
    for (size_t at = 0, sought = 0; at < pins->count && sought < SLIPS_SOUGHT; at++) {
        struct pin_result *result = &survey->pins.items[at];
        sought += result->fate == PIN_PREVENTED;
        const char *reason = result->reason;
        for (int side = 0; side < 2 && result->fate == PIN_PREVENTED; side++) {
            const struct act_slip slip = find_slip(survey, &pins->items[at], side != 0);
            if (slip.is_misspelt) {
                result->fate = PIN_UNKNOWN;
                result->rival_is_unknown = side != 0;
                result->meant = slip.nearest;
            } else if (slip.nearest != NULL && result->reason == reason) {
                result->reason =
                    pool_format(survey->pool, "%s; instead, %s", result->reason, slip.nearest);
            }
        }
    }
}

/* Returns how many are still unknown. */
static size_t revise_unknown(struct pin_survey *survey, const pin_array *pins)
{
    size_t unknown = 0;
    for (size_t at = 0; at < pins->count; at++) {
        struct pin_result *result = &survey->pins.items[at];
        const struct pin *pin = &pins->items[at];
        if (result->fate != PIN_UNKNOWN) {
            continue;
        }
        if (result->meant != NULL) {
            const bool is_misspelt = find_slip(survey, pin, result->rival_is_unknown).is_misspelt;
            result->fate = is_misspelt ? PIN_UNKNOWN : PIN_PREVENTED;
            unknown += is_misspelt;
            continue;
        }
        const bool has_name = has_owner(survey, pin, false);
        if (has_name && has_owner(survey, pin, true)) {
            *result =
                (struct pin_result){PIN_PREVENTED, .reason = "this schedule never gets there"};
        } else {
            result->rival_is_unknown = has_name;
            unknown++;
        }
    }
    return unknown;
}

static uint64_t runs_to_search(const struct pin_survey *survey)
{
    bool has_only_slips = true;
    ARRAY_EACH (result, &survey->pins) {
        has_only_slips &= result->fate != PIN_UNKNOWN || result->meant != NULL;
    }
    return has_only_slips ? SLIP_RUNS : NAME_RUNS;
}

static bool search_for_names(struct pin_survey *survey, struct worker *worker,
                             struct request request, struct error *error)
{
    request.job.strategy = STRATEGY_FUZZ;
    request.job.flags = JOB_REPORTS_NAMES | JOB_KEEPS_GOING | JOB_LOOSENS_PINS;
    request.listen = listen_for_names;
    struct job_ending ending = {0};
    while (revise_unknown(survey, request.pins) > 0 &&
           ending.progress.runs < runs_to_search(survey) &&
           ending.progress.ticks < request.job.tick_limit && !ending.died && !ending.hung &&
           !cancel_is_requested(request.cancel)) {
        const uint64_t before = ending.progress.runs;
        request.job.run_limit = before < NAME_RUNS / GROWTH ? (before + 1) * GROWTH : NAME_RUNS;
        if (!worker_run(worker, &request, &ending, error)) {
            return false;
        }
        if (ending.progress.runs == before) {
            break;
        }
        request.job.kind = JOB_CONTINUE;
    }
    return true;
}

bool pin_survey_make(struct pin_survey *survey, struct worker *worker, struct request request,
                     struct error *error)
{
    /* A run that loses its process reports no fates, and is a failure whatever they were. */
    for (size_t at = 0; at < request.pins->count; at++) {
        array_push(&survey->pins, (struct pin_result){PIN_FOLLOWED, .reason = ""});
    }
    request.job = (struct job){.kind = JOB_START,
                               .flags = JOB_REPORTS_NAMES,
                               .strategy = STRATEGY_PLAIN,
                               .test = request.job.test,
                               .run_limit = 1,
                               .tick_limit = NAME_TICKS};
    survey->has_acts = pins_have_acts(request.pins);
    request.listen = listen_for_fates;
    request.context = survey;
    if (!worker_run(worker, &request, &survey->exact, error)) {
        return false;
    }
    look_for_slips(survey, request.pins);
    return search_for_names(survey, worker, request, error);
}

/* Those of threads, which are those that have acts; or else all but the acts. */
static void list_names(const struct pin_survey *survey, bool of_threads, word_array *names)
{
    SCOPED(map_free) struct map threads = {0};
    struct act_parts parts;
    ARRAY_EACH (tally, &survey->names.all) {
        if (act_parse(tally->label, &parts)) {
            map_put(&threads, hash_bytes(parts.thread.text, (size_t)parts.thread.size, 0),
                    MAP_NUMBER(1));
        }
    }
    ARRAY_EACH (tally, &survey->names.all) {
        const bool is_thread = map_get(&threads, hash_string(tally->label, 0)).number != 0;
        if (of_threads && threads.count > 0
                ? is_thread
                : !survey->has_acts || !act_parse(tally->label, &parts)) {
            array_push(names, tally->label);
        }
    }
}

void pin_survey_explain_unknown(const struct pin_survey *survey, const struct pin *pin,
                                const struct pin_result *result, struct error *explanation)
{
    if (result->meant != NULL) {
        error_set(explanation, "no run has '%.200s'; the nearest is '%.200s'",
                  result->rival_is_unknown ? pin->rival : pin->name, result->meant);
        return;
    }
    const bool wants_thread = is_act(pin, result->rival_is_unknown);
    SCOPED(text_free) struct text owner = {0};
    append_owner(pin, result->rival_is_unknown, &owner);
    struct act_parts parts;
    if (!wants_thread && act_parse(text_string(&owner), &parts) && parts.function.size > 0) {
        error_set(explanation,
                  "unknown name '%.200s'; an act is counted as '(2nd time)', with no '#'",
                  text_string(&owner));
        return;
    }
    SCOPED(array_release) word_array names = {0};
    list_names(survey, wants_thread, &names);
    size_t index = 0;
    error_set(explanation, "the program never uses one of its names");
    parse_word(text_string(&owner), "name", names.items, names.count, &index, explanation);
}

/* A pin may leave out its verb, so a strange word is no fault until its point has refused it. */
bool pin_is_misspelt(const struct pin *pin, const struct pin_result *result,
                     struct error *explanation)
{
    char word[16] = "";
    if (pin->value == NULL || sscanf(pin->value, "%15[A-Za-z]", word) != 1 || strlen(word) < 3) {
        return false;
    }
    const char *meant = NULL;
    for (enum option_verb verb = 0; verb < OPTION_VERB_COUNT; verb++) {
        const size_t apart = word_distance(word, option_words[verb]);
        if (apart == 0) {
            return false;
        }
        /* A lone word cannot be a slip for a verb that needs an operand: it is an operand itself.
         */
        const bool fits = strchr(pin->value, ' ') != NULL ||
                          !option_has_operand((struct decision_option){verb, ""});
        meant = apart <= 2 && fits && (result->verbs >> verb & 1) != 0 ? option_words[verb] : meant;
    }
    if (meant != NULL) {
        error_set(explanation, "unknown verb '%s'; the nearest is '%s' (%s)", word, meant,
                  result->reason);
    }
    return meant != NULL;
}

void pin_survey_free(struct pin_survey *survey)
{
    array_free(&survey->pins);
    tallies_free(&survey->names);
}
