#include "engine/models/streams/release.h"

#include "engine/core/decide.h"
#include "engine/models/streams/hook.h"
#include "engine/platform/arena.h"

/* What a point's options are about. */
struct subject {
    const struct slice_input *input;
    const struct lane *lane; /* of a batch; NULL if it is empty */
};

static void describe_buffer(const struct point *point, struct text *out)
{
    lanes_print(&((const struct subject *)point->context)->input->lanes, out);
}

static struct point
point_of(struct slice_input *input, enum decision_kind kind, const struct subject *subject,
         enum option_verb (*describe)(const struct point *, uint64_t, struct text *))
{
    return (struct point){.kind = kind,
                          .name = input->name,
                          .site = input->site,
                          .occurrence = ++input->name->decisions,
                          .is_answered = input->hook != NULL,
                          .describe = describe,
                          .describe_buffer = describe_buffer,
                          .context = subject};
}

/* Option k leaves the last k items of the lane behind. */
static enum option_verb describe_batch(const struct point *point, uint64_t option, struct text *out)
{
    const struct subject *subject = point->context;
    const struct lanes *lanes = &subject->input->lanes;
    const struct item *item = subject->lane == NULL ? NULL : subject->lane->first;
    if (item != NULL && lanes->rule == LANES_PER_ITEM) {
        value_print(lanes->type, item->value, out);
        return option == 0 ? OPTION_RELEASE : OPTION_HOLD;
    }
    const size_t count = item == NULL ? 0 : subject->lane->count - option;
    for (size_t at = 0;
         value_print_listed(lanes->type, item == NULL ? NULL : item->value, at, count, out) &&
         item != NULL;
         at++) {
        item = item->next;
    }
    return OPTION_RELEASE;
}

/* Sets how many items each lane gives, and returns their sum. */
static size_t decide_batch(struct slice_input *input, bool must_bring_news)
{
    struct subject subject = {input, NULL};
    struct point point = point_of(input, DECISION_BATCH, &subject, describe_batch);
    size_t total = 0;
    if (input->lanes.items.count == 0) {
        point.option_count = 1;
        decide(&point);
    }
    LANES_EACH (lane, &input->lanes) {
        const bool is_last = lane->link.newer == &input->lanes.fronts.ends;
        subject.lane = lane;
        if (input->lanes.rule != LANES_ONE) {
            point.flags = DECISION_PART_OF_SET;
            point.part = lane->number;
        }
        point.option_count = lane->count + !(must_bring_news && is_last && total == 0);
        point.answer = lane->count - lane->taking;
        lane->taking = lane->count - decide(&point);
        total += lane->taking;
    }
    return total;
}

static enum option_verb describe_order(const struct point *point, uint64_t option, struct text *out)
{
    const struct lanes *lanes = &((const struct subject *)point->context)->input->lanes;
    value_print(lanes->type, lanes_at(lanes, option)->first->value, out);
    return point->part == 0 ? OPTION_NEXT : OPTION_PLACE;
}

static const void *take_in_order(struct slice_input *input, struct point *point)
{
    point->option_count = lanes_number(&input->lanes);
    point->answer = point->is_answered ? lanes_option_of(&input->lanes, input->planned_lane) : 0;
    return lanes_take(&input->lanes, lanes_at(&input->lanes, decide(point)));
}

static void permute(struct slice_input *ordering, char *data)
{
    const struct subject subject = {ordering, NULL};
    struct point point = point_of(ordering, DECISION_ORDER, &subject, describe_order);
    const size_t size = ordering->lanes.type->size;
    point.flags = DECISION_PART_OF_ORDER;
    for (point.part = 1; ordering->lanes.items.count > 0; point.part++) {
        if (ordering->hook != NULL) {
            hook_plan_place(ordering, point.part - 1);
        }
        memcpy(data + (point.part - 1) * size, take_in_order(ordering, &point), size);
    }
}

static bool release_batch(struct slice_input *input, bool must_bring_news)
{
    const size_t count = decide_batch(input, must_bring_news);
    const size_t size = input->lanes.type->size;
    char *data = arena_allocate(count * size);
    struct list_link *link = input->lanes.items.first;
    for (size_t taken = 0; taken < count;) {
        struct lane *lane = item_of(link)->lane;
        link = link->next;
        if (lane->taking > 0) {
            lane->taking--;
            const void *value = lanes_take(&input->lanes, lane);
            memcpy(data + taken++ * size, value, size);
            if (input->ordering != NULL) {
                lanes_add(&input->ordering->lanes, value);
            }
        }
    }
    if (input->ordering != NULL) {
        if (input->ordering->hook != NULL) {
            hook_check_permutation(input->ordering);
        }
        permute(input->ordering, data);
    }
    input->batch.data = data;
    input->batch.count = count;
    return count > 0;
}

/* Option k leaves the last k versions unseen. */
static enum option_verb describe_snapshot(const struct point *point, uint64_t option,
                                          struct text *out)
{
    const struct slice_input *input = ((const struct subject *)point->context)->input;
    const struct consumer *consumer = &input->consumer;
    value_print(input->lanes.type, consumer->stream->items.items[consumer->place - 1 - option],
                out);
    return option == input->lanes.items.count ? OPTION_KEEP : OPTION_REVEAL;
}

static bool release_snapshot(struct slice_input *input, bool must_bring_news)
{
    const struct subject subject = {input, NULL};
    struct point point = point_of(input, DECISION_SNAPSHOT, &subject, describe_snapshot);
    const size_t count = input->lanes.items.count;
    point.option_count = count + (input->value != NULL && !must_bring_news);
    point.answer = count - input->planned_versions;
    const size_t passed = count - decide(&point);
    for (size_t at = 0; at < passed; at++) {
        input->value = lanes_take(&input->lanes, item_of(input->lanes.items.first)->lane);
    }
    return passed > 0;
}

bool release_input(struct slice_input *input, bool must_bring_news)
{
    if (input->kind == INPUT_BATCH) {
        return release_batch(input, must_bring_news);
    }
    if (input->kind == INPUT_SNAPSHOT) {
        return release_snapshot(input, must_bring_news);
    }
    const struct subject subject = {input, NULL};
    struct point point = point_of(input, DECISION_ORDER, &subject, describe_order);
    input->value = take_in_order(input, &point);
    return true;
}
