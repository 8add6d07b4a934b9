#include "engine/memory/area.h"

#include "engine/base/hash.h"
#include "engine/base/invariant.h"
#include "engine/platform/region.h"

#include <string.h>
#include <sys/param.h>

static size_t search(const area_array *areas, uintptr_t address)
{
    size_t low = 0;
    for (size_t high = areas->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (areas->items[middle].end <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Each run asks much what the last one did, so the answers are kept, as guesses to check. */
size_t areas_find(const area_array *areas, uintptr_t address)
{
    enum {
        GUESS_BITS = 7
    };
    static PERSISTENT uint32_t guesses[1 << GUESS_BITS];
    uint32_t *guess =
        &guesses[(address / PAGE_BYTES + (uintptr_t)areas) * HASH_GOLDEN >> (64 - GUESS_BITS)];
    size_t place = *guess;
    if (place >= areas->count || areas->items[place].end <= address ||
        (place > 0 && areas->items[place - 1].end > address)) {
        place = search(areas, address);
        *guess = (uint32_t)place;
    }
    return place;
}

const struct area *areas_at(const area_array *areas, uintptr_t address)
{
    const size_t place = areas_find(areas, address);
    return place < areas->count && areas->items[place].start <= address ? &areas->items[place]
                                                                        : NULL;
}

const struct area *areas_look(const area_array *areas, uintptr_t address, uintptr_t *end)
{
    const size_t place = areas_find(areas, address);
    if (place == areas->count) {
        return NULL;
    }
    const struct area *area = &areas->items[place];
    *end = MIN(*end, area->start <= address ? area->end : area->start);
    return area->start <= address ? area : NULL;
}

bool areas_are_free(const area_array *areas, uintptr_t start, uintptr_t end)
{
    const size_t place = areas_find(areas, start);
    return place == areas->count || areas->items[place].start >= end;
}

struct area area_clip(const struct area *area, uintptr_t start, uintptr_t end)
{
    struct area part = *area;
    part.start = MAX(start, area->start);
    part.end = MIN(end, area->end);
    part.offset += area->image == NULL ? 0 : part.start - area->start;
    INVARIANT(part.start < part.end);
    return part;
}

bool area_has_same_backing(const struct area *one, const struct area *other)
{
    return one->image == other->image &&
           (one->image == NULL || (one->offset - one->start == other->offset - other->start &&
                                   ((one->flags ^ other->flags) & AREA_SHARED) == 0));
}

static bool continues(const struct area *before, const struct area *after)
{
    return before->end == after->start && before->protection == after->protection &&
           before->flags == after->flags && area_has_same_backing(before, after);
}

/* Puts `middle`, which may be NULL, in place of all that is in the range. */
static void replace(area_array *areas, uintptr_t start, uintptr_t end, const struct area *middle)
{
    /* The neighbours that only touch the range are taken out and put back too, to join them. */
    const size_t first = areas_find(areas, start - (start > 0));
    size_t last = first;
    while (last < areas->count && areas->items[last].start <= end) {
        last++;
    }
    struct area parts[3];
    size_t count = 0;
    if (first < last && areas->items[first].start < start) {
        parts[count++] = area_clip(&areas->items[first], 0, start);
    }
    if (middle != NULL && count > 0 && continues(&parts[0], middle)) {
        parts[0].end = end;
    } else if (middle != NULL) {
        parts[count++] = *middle;
    }
    if (first < last && areas->items[last - 1].end > end) {
        const struct area rest = area_clip(&areas->items[last - 1], end, UINTPTR_MAX);
        if (count > 0 && continues(&parts[count - 1], &rest)) {
            parts[count - 1].end = rest.end;
        } else {
            parts[count++] = rest;
        }
    }
    if (count == 0 && first == last) {
        return;
    }
    array_reserve(areas, areas->count + count - (last - first));
    if (count != last - first) {
        memmove(areas->items + first + count, areas->items + last,
                (areas->count - last) * sizeof *parts);
    }
    memcpy(areas->items + first, parts, count * sizeof *parts);
    areas->count += count - (last - first);
}

void areas_cut(area_array *areas, uintptr_t start, uintptr_t end)
{
    replace(areas, start, end, NULL);
}

void areas_put(area_array *areas, struct area area)
{
    INVARIANT(area.start < area.end);
    replace(areas, area.start, area.end, &area);
}
