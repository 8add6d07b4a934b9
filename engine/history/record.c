#include "engine/history/record.h"

#include "engine/history/value.h"

#include <inttypes.h>
#include <string.h>

struct event {
    struct history *history;
    const struct history_source *source;
    struct text *problem;
    enum history_type type;
    history_text process, name, key;
    json_t *value; /* NULL if it has none */
};

enum {
    REGISTERS = 1 << MODEL_REGISTER | 1 << MODEL_KV
};

static const struct {
    const char *word;
    enum history_function function;
    unsigned models;
} functions[] = {
    {"read", FUNCTION_READ, REGISTERS | 1 << MODEL_SET},
    {"write", FUNCTION_WRITE, REGISTERS},
    {"append", FUNCTION_APPEND, REGISTERS},
    {"cas", FUNCTION_CAS, REGISTERS},
    {"get", FUNCTION_READ, REGISTERS},
    {"put", FUNCTION_WRITE, REGISTERS},
    {"add", FUNCTION_ADD, 1 << MODEL_SET},
    {"remove", FUNCTION_REMOVE, 1 << MODEL_SET},
    {"enqueue", FUNCTION_ENQUEUE, 1 << MODEL_QUEUE},
    {"dequeue", FUNCTION_DEQUEUE, 1 << MODEL_QUEUE},
};

PRINTF_LIKE(2, 3) static bool refuse(const struct event *event, const char *format, ...)
{
    APPEND_ARGUMENTS(event->problem, format);
    return false;
}

/* Ends the message with a text of the user's. */
static bool refuse_text(const struct event *event, const char *before, history_text text)
{
    text_append(event->problem, before);
    history_quote(event->history, text, event->problem);
    return false;
}

static bool find_function(const struct event *event, enum history_function *function)
{
    const enum history_model model = event->history->model;
    *function = FUNCTION_CUSTOM;
    if (model == MODEL_CUSTOM) {
        return true;
    }
    for (size_t at = 0; at < ARRAY_LENGTH(functions); at++) {
        if ((functions[at].models >> model & 1) != 0 &&
            strcasecmp(functions[at].word, history_string(event->history, event->name)) == 0) {
            *function = functions[at].function;
            return true;
        }
    }
    refuse(event, "in the %s model \"f\" is one of ", history_model_words[model]);
    for (size_t at = 0; at < ARRAY_LENGTH(functions); at++) {
        if ((functions[at].models >> model & 1) != 0) {
            refuse(event, "%s, ", functions[at].word);
        }
    }
    return refuse_text(event, "and not ", event->name);
}

static unsigned shape_of(const json_t *value)
{
    return json_is_null(value)     ? 0
           : json_is_string(value) ? SHAPE_STRING
           : json_is_array(value)  ? SHAPE_LIST
                                   : SHAPE_OTHER;
}

static bool note_shapes(const struct event *event, history_text key, unsigned shapes)
{
    shapes |= (unsigned)map_get(&event->history->shapes, key).number;
    if (shapes != 0) {
        map_put(&event->history->shapes, key, MAP_NUMBER(shapes));
    }
    return (shapes & SHAPE_APPENDED) == 0 || shapes <= (SHAPE_APPENDED | SHAPE_STRING) ||
           shapes == (SHAPE_APPENDED | SHAPE_LIST) ||
           refuse(event, "append adds a string to a string, or anything to a list, so the values "
                         "of one key must then be all strings or all lists");
}

static bool take_argument(const struct event *event, struct history_op *op)
{
    struct history *history = event->history;
    json_t *value = event->value;
    if (history_function_returns(op->function)) {
        return true;
    }
    if (value == NULL && op->function != FUNCTION_CUSTOM) {
        return refuse(event, "%s needs a \"value\"", history_string(history, op->name));
    }
    if (op->function == FUNCTION_CAS) {
        if (json_array_size(value) != 2) {
            return refuse_text(event, "the value of a cas is [old, new], and not ",
                               history_intern_value(history, value));
        }
        op->observed = history_intern_value(history, json_array_get(value, 0));
        op->value = history_intern_value(history, json_array_get(value, 1));
        return note_shapes(event, op->key,
                           shape_of(json_array_get(value, 0)) | shape_of(json_array_get(value, 1)));
    }
    op->value = history_intern_value(history, value);
    switch (op->function) {
    case FUNCTION_WRITE:
        return note_shapes(event, op->key, shape_of(value));
    case FUNCTION_APPEND:
        history->has_appends = true;
        return note_shapes(event, op->key,
                           SHAPE_APPENDED | (json_is_string(value) ? 0 : SHAPE_LIST));
    case FUNCTION_ENQUEUE:
        return op->value != TEXT_NULL ||
               refuse(event, "null cannot be enqueued, since it stands for an empty queue");
    default:
        return true;
    }
}

static bool check_key(const struct event *event)
{
    const struct history *history = event->history;
    if (history->model == MODEL_KV && event->key == TEXT_ABSENT) {
        return refuse(event, "the kv model needs a \"key\"; for a single value, use register");
    }
    if (history->model == MODEL_REGISTER && history->ops.count > 0 &&
        event->key != history->ops.items[0].key) {
        return refuse(event,
                      "a register is one value, but this has another \"key\" than %s %" PRIu64
                      "; for several keys, use kv",
                      history->unit, history->ops.items[0].began_at);
    }
    return true;
}

static bool check_size(const struct event *event)
{
    const struct history *history = event->history;
    return history->bytes.size + history->members.count * sizeof(history_text) <=
               HISTORY_BYTES_MAX ||
           refuse(event, "a history's values may come to at most %d MB", HISTORY_BYTES_MAX >> 20);
}

static bool begin(const struct event *event)
{
    struct history *history = event->history;
    struct history_op op = {.process = event->process,
                            .name = event->name,
                            .key = event->key,
                            .began = history->event_count + 1,
                            .began_at = event->source->at,
                            .life = event->source->life,
                            .site = event->source->site};
    if (history->ops.count == HISTORY_OPS_MAX) {
        return refuse(event, "a history may have at most %d operations", HISTORY_OPS_MAX);
    }
    if (event->name == TEXT_ABSENT) {
        return refuse(event, "an invoke needs an \"f\", which names the operation");
    }
    if (!find_function(event, &op.function) || !check_key(event) || !take_argument(event, &op)) {
        return false;
    }
    history->event_count++;
    array_push(&history->ops, op);
    return check_size(event);
}

static bool take_members(const struct event *event, struct history_op *op)
{
    struct history *history = event->history;
    if (!json_is_array(event->value) && !json_is_null(event->value)) {
        return refuse_text(event, "a read of a set gives a list, and not ", op->observed);
    }
    op->first_member = (uint32_t)history->members.count;
    op->member_count = (uint32_t)json_array_size(event->value);
    for (size_t at = 0; at < op->member_count; at++) {
        array_push(&history->members,
                   history_intern_value(history, json_array_get(event->value, at)));
    }
    return true;
}

/* Another value is a sign that two clients share a process, or that a refused cas is called ok. */
static bool check_echo(const struct event *event, const struct history_op *op)
{
    struct history_op echo = {.function = op->function, .name = op->name, .key = op->key};
    if (event->value == NULL || json_is_null(event->value)) {
        return true;
    }
    return take_argument(event, &echo) &&
           ((echo.value == op->value && echo.observed == op->observed) ||
            refuse(event,
                   "the ok of %s must repeat the \"value\" of its invoke, at %s %" PRIu64
                   ", or have none",
                   history_string(event->history, op->name), event->history->unit, op->began_at));
}

static bool take_result(const struct event *event, struct history_op *op)
{
    struct history *history = event->history;
    if (op->function == FUNCTION_CUSTOM) {
        op->observed =
            event->value == NULL ? TEXT_NULL : history_intern_value(history, event->value);
        return true;
    }
    if (!history_function_returns(op->function)) {
        return check_echo(event, op);
    }
    if (event->value == NULL) {
        return refuse(event, "the ok of %s needs a \"value\", which is null if there was none",
                      history_string(history, op->name));
    }
    op->observed = history_intern_value(history, event->value);
    return history->model == MODEL_SET ? take_members(event, op)
                                       : note_shapes(event, op->key, shape_of(event->value));
}

static bool end(const struct event *event, struct history_op *op)
{
    struct history *history = event->history;
    const bool is_renamed = event->name != TEXT_ABSENT && event->name != op->name;
    if (is_renamed || (event->key != TEXT_ABSENT && event->key != op->key)) {
        return refuse(event, "this has another \"%s\" than the invoke that it ends, at %s %" PRIu64,
                      is_renamed ? "f" : "key", history->unit, op->began_at);
    }
    if (event->type == HISTORY_OK && !take_result(event, op)) {
        return false;
    }
    op->outcome = event->type;
    op->ended = ++history->event_count;
    op->ended_at = event->source->at;
    return check_size(event);
}

/* A process does one thing at a time, which is how an event finds its operation. */
static bool end_open(const struct event *event, const struct history_op **op)
{
    struct history *history = event->history;
    const size_t number = map_get(&history->open, event->process).number;
    if (number == 0) {
        refuse_text(event, "process ", event->process);
        return refuse(event, " has no invoke for this %s to end", history_type_words[event->type]);
    }
    map_remove(&history->open, event->process);
    *op = &history->ops.items[number - 1];
    return end(event, &history->ops.items[number - 1]);
}

static bool begin_open(const struct event *event, const struct history_op **op)
{
    struct history *history = event->history;
    const size_t number = map_get(&history->open, event->process).number;
    if (number != 0 && event->source->life <= history->ops.items[number - 1].life) {
        refuse_text(event, "process ", event->process);
        return refuse(event,
                      " has not ended its invoke at %s %" PRIu64
                      "; end that with ok, fail or info, or give each client its own \"process\"",
                      history->unit, history->ops.items[number - 1].began_at);
    }
    if (!begin(event)) {
        return false;
    }
    map_put(&history->open, event->process, MAP_NUMBER(history->ops.count));
    *op = &array_last(&history->ops);
    return true;
}

/* A null counts as left out. */
static json_t *member_of(const json_t *object, const char *name)
{
    json_t *member = json_object_get(object, name);
    return json_is_null(member) ? NULL : member;
}

static bool read_type(struct event *event, json_t *type)
{
    const history_text word = history_intern_word(event->history, type);
    for (event->type = 0; event->type < HISTORY_TYPE_COUNT; event->type++) {
        if (strcasecmp(history_type_words[event->type], history_string(event->history, word)) ==
            0) {
            return true;
        }
    }
    refuse(event, "\"type\" must be invoke, ok, fail or info");
    return type != NULL && refuse_text(event, ", and not ", word);
}

static bool record_object(struct event *event, const json_t *object, const struct history_op **op)
{
    struct history *history = event->history;
    json_t *process = member_of(object, "process");
    const char *fallback = event->source->process;
    if (!json_is_object(object)) {
        return refuse(event, "each line must be one JSON object, such as {\"process\": 1, "
                             "\"type\": \"invoke\", \"f\": \"read\"}");
    }
    if (process == NULL ? fallback == NULL : !json_is_string(process) && !json_is_number(process)) {
        return refuse(event, "\"process\" must be a number or a string");
    }
    event->process = process == NULL ? history_intern(history, fallback, strlen(fallback))
                                     : history_intern_word(history, process);
    if (process != NULL && strcmp(history_string(history, event->process), "nemesis") == 0) {
        return check_size(event);
    }
    event->name = history_intern_word(history, member_of(object, "f"));
    event->key = history_intern_value(history, member_of(object, "key"));
    event->value = json_object_get(object, "value");
    return read_type(event, member_of(object, "type")) &&
           (event->type == HISTORY_INVOKE ? begin_open : end_open)(event, op);
}

bool history_record_line(struct history *history, const struct history_source *source,
                         const char *line, size_t size, const struct history_op **op,
                         struct text *problem)
{
    json_t *object = history_parse(line, size, problem);
    *op = NULL;
    const bool is_recorded =
        object != NULL &&
        record_object(&(struct event){history, source, .problem = problem}, object, op);
    json_decref(object);
    return is_recorded;
}

static bool parse_value(struct event *event, const char *value)
{
    if (value != NULL && strlen(value) > HISTORY_LINE_BYTES_MAX) {
        return refuse(event, "a value may have at most %d bytes", HISTORY_LINE_BYTES_MAX);
    }
    event->value = value == NULL ? NULL : history_parse(value, strlen(value), event->problem);
    return value == NULL || event->value != NULL;
}

bool history_record_invoke(struct history *history, const struct history_source *source,
                           const char *name, const char *key, const char *value,
                           struct text *problem)
{
    json_t *name_string = json_string(name);
    json_t *key_string = json_string(key);
    struct event event = {
        history,
        source,
        problem,
        .process = history_intern(history, source->process, strlen(source->process)),
        .name = history_intern_word(history, name_string),
        .key = history_intern_value(history, key_string),
    };
    const bool is_recorded = name_string == NULL || (key != NULL && key_string == NULL)
                                 ? refuse(&event, "a name and a key must be UTF-8")
                                 : parse_value(&event, value) && begin(&event);
    json_decref(name_string);
    json_decref(key_string);
    json_decref(event.value);
    return is_recorded;
}

bool history_record_end(struct history *history, const struct history_source *source, size_t index,
                        enum history_type type, const char *value, struct text *problem)
{
    struct event event = {history, source, problem, .type = type};
    struct history_op *op = &history->ops.items[index];
    const bool is_recorded =
        op->ended != 0 ? refuse(&event, "this operation has already ended, at %s %" PRIu64,
                                history->unit, op->ended_at)
                       : parse_value(&event, value) && end(&event, op);
    json_decref(event.value);
    return is_recorded;
}
