/* The part of diff.h that compares the watched values at one moment of each run. */
#include "engine/base/hash.h"
#include "engine/base/map.h"
#include "formats/support/pool.h"
#include "formats/trace/describe.h"
#include "recorder/analysis/diff/diff.h"

static void add_side(struct trace *trace, size_t side, struct map *places,
                     struct diff_watches *watches)
{
    SCOPED(array_release) trace_entry_array entries = {0};
    trace_state(trace, &entries);
    ARRAY_EACH (entry, &entries) {
        if (entry->section != SECTION_WATCH) {
            continue;
        }
        struct text text = {0};
        describe_entry_name(entry, &text);
        const char *name = pool_take(&watches->pool, &text);
        const uint64_t key = hash_string(name, 0);
        if (map_get(places, key).number == 0) {
            array_push(&watches->list, (struct diff_watch){.name = name});
            map_put(places, key, MAP_NUMBER(watches->list.count));
        }
        watches->list.items[map_get(places, key).number - 1].values[side] =
            pool_string(&watches->pool, entry->value);
    }
}

bool diff_watches_after(struct trace *const traces[DIFF_SIDES], const uint64_t ticks[DIFF_SIDES],
                        struct diff_watches *watches, struct error *error)
{
    diff_watches_free(watches);
    SCOPED(map_free) struct map places = {0};
    bool is_read = true;
    for (size_t side = 0; side < DIFF_SIDES && is_read; side++) {
        if (ticks[side] != DIFF_NONE) {
            is_read = trace_read_tick(traces[side], ticks[side], error) != NULL;
            add_side(traces[side], side, &places, watches);
        }
    }
    size_t kept = 0;
    ARRAY_EACH (watch, &watches->list) {
        const char *const *values = watch->values;
        if (values[DIFF_A] == NULL || values[DIFF_B] == NULL ||
            strcmp(values[DIFF_A], values[DIFF_B]) != 0) {
            watches->list.items[kept++] = *watch;
        }
    }
    watches->list.count = kept;
    return is_read;
}

void diff_watches_free(struct diff_watches *watches)
{
    array_free(&watches->list);
    pool_free(&watches->pool);
}
