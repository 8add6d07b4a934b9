#include "engine/core/scratch.h"
#include "engine/models/streams/hook.h"

#define ON(kind) (1U << INPUT_##kind)
#define ON_BUFFERS (ON(BATCH) | ON(SNAPSHOT) | ON(ORDER))

/* The kinds of point that take each verb. */
static const unsigned takers[VERB_COUNT] = {
    [BT_VERB_RELEASE] = ON(BATCH),
    [BT_VERB_RELEASE_VALUES] = ON(BATCH),
    [BT_VERB_RELEASE_ALL] = ON(BATCH),
    [BT_VERB_RELEASE_EMPTY] = ON(BATCH),
    [BT_VERB_REVEAL] = ON(SNAPSHOT),
    [BT_VERB_REVEAL_NEXT] = ON(SNAPSHOT),
    [BT_VERB_REVEAL_LATEST] = ON(SNAPSHOT),
    [BT_VERB_KEEP] = ON(SNAPSHOT),
    [BT_VERB_NEXT] = ON(ORDER),
    [BT_VERB_ORDER] = ON(BATCH_ORDER),
    [BT_VERB_PAUSE] = ON_BUFFERS,
    [BT_VERB_RESUME] = ON_BUFFERS,
    [BT_VERB_AUTO_PAUSE] = ON_BUFFERS,
    [BT_VERB_PAUSE_UNTIL_COUNT] = ON(BATCH) | ON(ORDER),
    [BT_VERB_PAUSE_UNTIL_VERSIONS] = ON(SNAPSHOT),
};

static _Noreturn void refuse_verb(const struct slice_input *input, enum bt_verb verb)
{
    static const char *const kinds[INPUT_KIND_COUNT] = {"a batch point", "a snapshot point",
                                                        "an order point", "an in-tick order point"};
    struct text *words = scratch_text();
    for (size_t other = 0; other < VERB_COUNT; other++) {
        if ((takers[other] & 1U << input->kind) != 0) {
            text_format(words, "%s%s", words->size == 0 ? "" : ", ", verb_words[other]);
        }
    }
    run_error("%s is %s, so it cannot %s; it takes %s", input->name->text, kinds[input->kind],
              verb_words[verb], text_string(words));
}

void step_check_verb(const struct hook *hook, enum bt_verb verb, size_t count)
{
    const struct slice_input *input = hook->input;
    if ((takers[verb] & 1U << input->kind) == 0) {
        refuse_verb(input, verb);
    }
    if (verb == BT_VERB_RELEASE && count > 0 && input->lanes.rule != LANES_ONE) {
        run_error("%s is not ordered, so a count does not say which items; use release_values",
                  input->name->text);
    }
}

const char *step_text(const struct hook *hook)
{
    const struct hook_step *step = &hook->step;
    const enum operand operand = verb_operands[step->verb];
    struct text *text = scratch_text();
    text_append(text, verb_words[step->verb]);
    if (operand == OPERAND_COUNT) {
        text_format(text, " %zu", step->count);
    } else if (operand != OPERAND_NONE) {
        text_format(text, " %s",
                    operand == OPERAND_ONE ? value_text(step->type, step->values.data)
                                           : value_items_text(step->type, step->values));
    }
    return text->bytes;
}

const char *step_wait_text(enum bt_verb verb, size_t count)
{
    return scratch_format("%zu %s", count,
                          verb == BT_VERB_PAUSE_UNTIL_COUNT ? "items" : "versions");
}

static enum outlook fresh_if(bool is_fresh)
{
    return is_fresh ? OUTLOOK_FRESH : OUTLOOK_STALE;
}

/* The lane whose next item is the step's value at `index`, or NULL if that may yet arrive. */
static struct lane *lane_giving(const struct slice_input *input, size_t index)
{
    const struct hook_step *step = &input->hook->step;
    const void *wanted = value_at(step->values, index);
    struct lane *lane = lanes_find(&input->lanes, step->type, wanted);
    const struct item *item = lane == NULL        ? NULL
                              : lane->taking == 0 ? lane->first
                                                  : lane->taken->next;
    if (item != NULL && !lanes_match(&input->lanes, item->value, step->type, wanted)) {
        run_error_at(step->site, "%s: %s does not match: item %zu is %s; it holds %s",
                     input->name->text, step_text(input->hook), index,
                     value_text(input->lanes.type, item->value), lanes_text(&input->lanes));
    }
    if (lane != NULL) {
        lane->taken = item;
    }
    return lane;
}

static enum outlook plan_batch(struct slice_input *input, const struct hook_step *step)
{
    const size_t buffered = input->lanes.items.count;
    LANES_EACH (lane, &input->lanes) {
        lane->taking = step->verb == BT_VERB_RELEASE_ALL ? lane->count
                       : step->count <= buffered         ? step->count
                                                         : 0;
    }
    if (step->verb != BT_VERB_RELEASE_VALUES) {
        return step->count > buffered
                   ? OUTLOOK_BLOCKED
                   : fresh_if(step->verb == BT_VERB_RELEASE_ALL ? buffered > 0 : step->count > 0);
    }
    for (size_t at = 0; at < step->values.count; at++) {
        struct lane *lane = lane_giving(input, at);
        if (lane == NULL) {
            return OUTLOOK_BLOCKED;
        }
        lane->taking++;
    }
    return fresh_if(step->values.count > 0);
}

static enum outlook plan_snapshot(struct slice_input *input, const struct hook_step *step)
{
    const size_t buffered = input->lanes.items.count;
    input->planned_versions =
        step->verb == BT_VERB_REVEAL_LATEST ? buffered : step->verb == BT_VERB_REVEAL_NEXT;
    if (step->verb == BT_VERB_REVEAL) {
        LIST_EACH (link, &input->lanes.items) {
            input->planned_versions++;
            if (lanes_match(&input->lanes, item_of(link)->value, step->type, step->values.data)) {
                return OUTLOOK_FRESH;
            }
        }
        return OUTLOOK_BLOCKED;
    }
    const bool has_nothing = input->planned_versions == 0 && input->value == NULL;
    return input->planned_versions > buffered || has_nothing
               ? OUTLOOK_BLOCKED
               : fresh_if(input->planned_versions > 0);
}

enum outlook hook_outlook(struct slice_input *input)
{
    static const struct hook_step nothing_new = {.verb = BT_VERB_KEEP};
    const struct hook_step *step = input->hook->has_step ? &input->hook->step : &nothing_new;
    if (input->kind == INPUT_BATCH) {
        return plan_batch(input, step);
    }
    if (input->kind == INPUT_SNAPSHOT) {
        return plan_snapshot(input, step);
    }
    input->planned_lane = input->hook->has_step ? lane_giving(input, 0) : NULL;
    return input->planned_lane == NULL ? OUTLOOK_BLOCKED : OUTLOOK_FRESH;
}

static _Noreturn void refuse_permutation(const struct slice_input *ordering)
{
    run_error_at(ordering->hook->step.site,
                 "%s: %s is not a permutation of the tick's batch; left to place: %s",
                 ordering->name->text, step_text(ordering->hook), lanes_text(&ordering->lanes));
}

void hook_check_permutation(const struct slice_input *ordering)
{
    const struct hook *hook = ordering->hook;
    if (hook->has_step && hook->step.values.count != ordering->lanes.items.count) {
        refuse_permutation(ordering);
    }
    if (!hook->has_step && ordering->lanes.fronts.slots.count > 1) {
        run_error_at(hook_waiting_site(hook),
                     "%s: the order of %s is a choice the script did not make; give it with order",
                     ordering->name->text, lanes_text(&ordering->lanes));
    }
}

void hook_plan_place(struct slice_input *ordering, size_t place)
{
    ordering->planned_lane = ordering->hook->has_step ? lane_giving(ordering, place)
                                                      : item_of(ordering->lanes.items.first)->lane;
    if (ordering->planned_lane == NULL) {
        refuse_permutation(ordering);
    }
}
