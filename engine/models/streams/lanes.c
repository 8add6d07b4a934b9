#include "engine/models/streams/lanes.h"

#include "engine/core/job.h"
#include "engine/core/scratch.h"
#include "engine/platform/arena.h"
#include "engine/platform/run_abort.h"

void lanes_start(struct lanes *lanes, const bt_type *type, enum lane_rule rule)
{
    *lanes = (struct lanes){.type = type, .rule = rule};
    ready_clear(&lanes->fronts);
}

static uint64_t key_of(const struct lanes *lanes, const bt_type *type, const void *value)
{
    return lanes->rule == LANES_ONE       ? 0
           : lanes->rule == LANES_PER_KEY ? value_hash_key(type, value)
                                          : value_hash(type, value);
}

static struct lane *lane_for(struct lanes *lanes, const void *value)
{
    const bool is_shared = lanes->rule != LANES_PER_ITEM;
    const uint64_t key = is_shared ? key_of(lanes, lanes->type, value) : 0;
    struct lane *lane = map_get(&lanes->by_key, key).pointer;
    if (lane == NULL) {
        lane = ARENA_NEW(struct lane);
        lane->number = ++lanes->lanes_made;
        if (is_shared) {
            map_put(&lanes->by_key, key, MAP_POINTER(lane));
        }
    }
    return lane;
}

void lanes_add(struct lanes *lanes, const void *value)
{
    if (lanes->items.count == limits.of[LIMIT_BUFFERED_ITEMS]) {
        run_exceed(LIMIT_BUFFERED_ITEMS);
    }
    struct lane *lane = lane_for(lanes, value);
    struct item *item = ARENA_NEW(struct item);
    item->lane = lane;
    item->value = value;
    list_append(&lanes->items, &item->arrival);
    if (lane->count++ == 0) {
        lane->first = item;
        ready_add(&lanes->fronts, &lane->link, false);
    } else {
        lane->last->next = item;
    }
    lane->last = item;
}

const void *lanes_take(struct lanes *lanes, struct lane *lane)
{
    struct item *item = lane->first;
    const void *value = item->value;
    lane->first = item->next;
    list_remove(&lanes->items, &item->arrival);
    arena_release(item, sizeof *item);
    if (--lane->count == 0) {
        ready_remove(&lanes->fronts, &lane->link);
        if (lanes->rule == LANES_PER_ITEM) {
            arena_release(lane, sizeof *lane);
        }
    }
    return value;
}

bool lanes_match(const struct lanes *lanes, const void *buffered, const bt_type *type,
                 const void *value)
{
    return type == lanes->type
               ? value_equals(type, buffered, value)
               : strcmp(value_text(lanes->type, buffered), value_text(type, value)) == 0;
}

struct lane *lanes_find(const struct lanes *lanes, const bt_type *type, const void *value)
{
    if (lanes->rule != LANES_PER_ITEM) {
        struct lane *lane = map_get(&lanes->by_key, key_of(lanes, type, value)).pointer;
        return lane != NULL && lane->taking < lane->count ? lane : NULL;
    }
    LIST_EACH (link, &lanes->items) {
        const struct item *item = item_of(link);
        if (item->lane->taking == 0 && lanes_match(lanes, item->value, type, value)) {
            return item->lane;
        }
    }
    return NULL;
}

size_t lanes_number(struct lanes *lanes)
{
    struct ready_link *oldest = &item_of(lanes->items.first)->lane->link;
    if (lanes->fronts.ends.newer != oldest) {
        ready_remove(&lanes->fronts, oldest);
        ready_add(&lanes->fronts, oldest, true);
    }
    return lanes->fronts.slots.count;
}

struct lane *lanes_at(const struct lanes *lanes, uint64_t option)
{
    return CONTAINER_OF(ready_at(&lanes->fronts, option), struct lane, link);
}

uint64_t lanes_option_of(const struct lanes *lanes, const struct lane *lane)
{
    return ready_option_of(&lanes->fronts, &lane->link);
}

void lanes_print(const struct lanes *lanes, struct text *out)
{
    const struct list_link *link = lanes->items.first;
    for (size_t at = 0; value_print_listed(lanes->type, link == NULL ? NULL : item_of(link)->value,
                                           at, lanes->items.count, out) &&
                        link != NULL;
         at++) {
        link = link->next;
    }
}

const char *lanes_text(const struct lanes *lanes)
{
    struct text *text = scratch_text();
    lanes_print(lanes, text);
    return text->bytes;
}
