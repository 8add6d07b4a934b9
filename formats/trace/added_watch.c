#include "formats/trace/added_watch.h"

const char *added_watch_before(const struct added_watch *watch, uint64_t tick)
{
    size_t low = 0;
    size_t high = watch->values.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (watch->values.items[middle].tick < tick) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low == 0 ? watch->first_value : watch->values.items[low - 1].value;
}

void added_watch_free(struct added_watch *watch)
{
    array_free(&watch->values);
    pool_free(&watch->pool);
}
