#include "formats/script/steps.h"

#include "engine/protocol/record.h"
#include "formats/yaml/emit.h"
#include "formats/yaml/value.h"

#include <inttypes.h>
#include <limits.h>

#define STEP_EXAMPLES "'count: {reveal: 1}' or 'count: pause'"

enum {
    /* The rest of a record is for the script's path and line. */
    SCRIPT_STEP_BYTES_MAX = RECORD_TEXT_MAX - 2 * PATH_MAX
};

/* The tree's depth is limited. NOLINTNEXTLINE(misc-no-recursion) */
static void encode(const struct yaml_node *node, struct text *out)
{
    if (node->kind == YAML_NULL) {
        text_append(out, "~");
    } else if (node->kind == YAML_SCALAR) {
        text_append_number(out, strlen(node->text));
        text_append(out, ":");
        text_append(out, node->text);
    } else {
        const bool is_list = node->kind == YAML_LIST;
        text_append(out, is_list ? "[" : "{");
        for (size_t at = 0; at < (size_t)node->count * (is_list ? 1 : 2); at++) {
            encode(&node->items[at], out);
        }
        text_append(out, is_list ? "]" : "}");
    }
}

static bool read_operand(struct script *script, const struct yaml_tree *tree,
                         const struct yaml_node *word, const struct yaml_node *node,
                         struct script_step *step, struct error *error)
{
    static const char *const examples[] = {
        [OPERAND_COUNT] = "2", [OPERAND_ONE] = "7", [OPERAND_LIST] = "[7, 8]"};
    const enum operand operand = verb_operands[step->verb];
    const char *verb = verb_words[step->verb];
    if (operand == OPERAND_NONE) {
        return node == NULL || node->kind == YAML_NULL ||
               yaml_fail(tree, node, error, "%s takes no value; write '%.200s: %s'", verb,
                         step->point, verb);
    }
    /* A null that is spelled out is a value: a string that is NULL. */
    if (node == NULL ||
        (node->kind == YAML_NULL && (operand != OPERAND_ONE || node->text[0] == '\0'))) {
        return yaml_fail(tree, word, error, "%s needs a value, as in '%.200s: {%s: %s}'", verb,
                         step->point, verb, examples[operand]);
    }
    if (operand == OPERAND_COUNT) {
        return yaml_number(tree, node, verb, 0, UINT32_MAX, &step->count, error);
    }
    if (operand == OPERAND_LIST && !yaml_expect(tree, node, verb, YAML_LIST, error)) {
        return false;
    }
    SCOPED(text_free) struct text encoded = {0};
    encode(node, &encoded);
    step->operand = pool_string(&script->pool, text_string(&encoded));
    return true;
}

static bool read_script_step(struct script *script, const struct yaml_tree *tree,
                             const struct yaml_node *key, const struct yaml_node *value,
                             struct script_step *step, struct error *error)
{
    const bool has_operand = value->kind == YAML_MAPPING;
    if (key->text[0] == '\0' || (has_operand ? value->count != 1 : value->kind != YAML_SCALAR)) {
        return yaml_fail(tree, key, error,
                         "a point takes one verb in a step, as in " STEP_EXAMPLES);
    }
    const struct yaml_node *word = has_operand ? yaml_key(value, 0) : value;
    size_t verb = 0;
    if (!yaml_word(tree, word, "verb", verb_words, VERB_COUNT, &verb, error)) {
        return false;
    }
    step->point = pool_string(&script->pool, key->text);
    step->verb = (enum bt_verb)verb;
    return read_operand(script, tree, word, has_operand ? yaml_value(value, 0) : NULL, step,
                        error) &&
           (strlen(step->point) + strlen(step->operand) <= SCRIPT_STEP_BYTES_MAX ||
            yaml_fail(tree, key, error, "a point and its values are limited to %d bytes together",
                      SCRIPT_STEP_BYTES_MAX));
}

bool steps_read(struct script *script, const struct yaml_tree *tree, const struct yaml_node *list,
                struct error *error)
{
    if (list == NULL || !yaml_expect(tree, list, "steps", YAML_LIST, error)) {
        return list == NULL;
    }
    script->scenario.steps_path = script->path;
    for (size_t at = 0; at < list->count; at++) {
        const struct yaml_node *item = &list->items[at];
        if (item->kind != YAML_MAPPING || item->count == 0) {
            return yaml_fail(tree, item, error,
                             "a step reads " STEP_EXAMPLES ", with a space after each ':'");
        }
        for (size_t pair = 0; pair < item->count; pair++) {
            const struct yaml_node *key = yaml_key(item, pair);
            /* An alias's keys have the lines of its anchor, but an error must name the line of
             * use. */
            struct script_step step = {.operand = "",
                                       .line = key->line > item->line ? key->line : item->line,
                                       .joins = pair > 0};
            if (!read_script_step(script, tree, key, yaml_value(item, pair), &step, error)) {
                return false;
            }
            array_push(&script->scenario.script_steps, step);
        }
    }
    return true;
}

static void spell(struct piece piece, struct text *out)
{
    SCOPED(text_free) struct text scalar = {0};
    text_append_bytes(&scalar, piece.bytes, piece.size);
    yaml_emit_flow_scalar(out, text_string(&scalar));
}

void steps_write(const script_step_array *steps, struct text *out)
{
    text_append(out, steps->count == 0 ? "" : "steps:\n");
    ARRAY_EACH (step, steps) {
        text_append(out, step->joins ? "    " : "  - ");
        yaml_emit_key(out, strlen("  - "), step->point);
        const char *word = verb_words[step->verb];
        if (verb_operands[step->verb] == OPERAND_NONE) {
            text_format(out, "%s\n", word);
        } else if (verb_operands[step->verb] == OPERAND_COUNT) {
            text_format(out, "{%s: %" PRIu64 "}\n", word, step->count);
        } else {
            const char *rest = step->operand;
            text_format(out, "{%s: ", word);
            operand_print(&rest, spell, out);
            text_append(out, "}\n");
        }
    }
}
