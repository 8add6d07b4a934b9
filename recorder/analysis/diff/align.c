#include "recorder/analysis/diff/align.h"

static void fill_with_none(number_array *numbers, size_t count)
{
    array_reserve(numbers, count);
    for (numbers->count = 0; numbers->count < count;) {
        array_push(numbers, ALIGN_NONE);
    }
}

/* The map holds a place plus one, so an absent key comes out as ALIGN_NONE. */
static void index_keys(struct sequence *sequence, number_array *next_with_key)
{
    for (size_t place = sequence->keys.count; place-- > 0 && scan_goes_on(sequence->scan, place);) {
        const uint64_t key = sequence->keys.items[place];
        if (next_with_key != NULL) {
            next_with_key->items[place] = map_get(&sequence->first_places, key).number - 1;
        }
        map_put(&sequence->first_places, key, MAP_NUMBER(place + 1));
    }
}

uint64_t align_find(struct sequence *sequence, uint64_t key)
{
    if (sequence->first_places.count == 0) {
        index_keys(sequence, NULL);
    }
    return map_get(&sequence->first_places, key).number - 1;
}

void align_pair(struct sequence *a, struct sequence *b)
{
    fill_with_none(&a->partners, a->keys.count);
    fill_with_none(&b->partners, b->keys.count);
    SCOPED(array_release) number_array next = {0};
    fill_with_none(&next, a->keys.count);
    index_keys(a, &next);
    for (size_t place = 0; place < b->keys.count && scan_goes_on(a->scan, place); place++) {
        const uint64_t first = align_find(a, b->keys.items[place]);
        uint64_t partner = first;
        if (first != ALIGN_NONE && a->partners.items[first] != ALIGN_NONE) {
            /* Once the first is taken, its link leads to the next that is still free. */
            partner = next.items[first];
            next.items[first] = partner == ALIGN_NONE ? ALIGN_NONE : next.items[partner];
        }
        if (partner != ALIGN_NONE) {
            a->partners.items[partner] = place;
            b->partners.items[place] = partner;
        }
    }
}

/* Fills `rest` with the keys that have no partner, and `places` with where they are. */
static void gather_unpaired(const struct sequence *whole, struct sequence *rest,
                            number_array *places)
{
    rest->scan = whole->scan;
    for (size_t place = 0; place < whole->keys.count; place++) {
        if (whole->partners.items[place] == ALIGN_NONE) {
            array_push(&rest->keys, whole->keys.items[place]);
            array_push(places, place);
        }
    }
}

void align_pair_preferring(struct sequence *a, struct sequence *b, number_array *a_keys,
                           number_array *b_keys)
{
    struct sequence first_a = {a->scan, .keys = *a_keys};
    struct sequence first_b = {b->scan, .keys = *b_keys};
    *a_keys = *b_keys = (number_array){0};
    align_pair(&first_a, &first_b);
    array_append(&a->partners, &first_a.partners);
    array_append(&b->partners, &first_b.partners);
    align_free(&first_a);
    align_free(&first_b);

    SCOPED(align_free) struct sequence rest_a = {0};
    SCOPED(align_free) struct sequence rest_b = {0};
    SCOPED(array_release) number_array a_places = {0};
    SCOPED(array_release) number_array b_places = {0};
    gather_unpaired(a, &rest_a, &a_places);
    gather_unpaired(b, &rest_b, &b_places);
    align_pair(&rest_a, &rest_b);
    for (size_t at = 0; at < a_places.count; at++) {
        const uint64_t partner = rest_a.partners.items[at];
        if (partner < b_places.count) {
            a->partners.items[a_places.items[at]] = b_places.items[partner];
            b->partners.items[b_places.items[partner]] = a_places.items[at];
        }
    }
}

/* A longest increasing subsequence, by patience sorting. tops[k] is the place that ends the best
 * such run of length k + 1. */
void align_in_order(const struct sequence *a, number_array *places)
{
    const uint64_t *partners = a->partners.items;
    number_array *tops = places;
    SCOPED(array_release) number_array previous = {0};
    fill_with_none(&previous, a->keys.count);
    tops->count = 0;
    for (size_t place = 0; place < a->keys.count && scan_goes_on(a->scan, place); place++) {
        if (partners[place] == ALIGN_NONE) {
            continue;
        }
        size_t high = tops->count;
        size_t low = high > 0 && partners[array_last(tops)] < partners[place] ? high : 0;
        while (low < high) {
            const size_t middle = low + (high - low) / 2;
            if (partners[tops->items[middle]] < partners[place]) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if (low == tops->count) {
            array_push(tops, place);
        }
        tops->items[low] = place;
        previous.items[place] = low == 0 ? ALIGN_NONE : tops->items[low - 1];
    }
    for (size_t length = tops->count; length > 1; length--) {
        tops->items[length - 2] = previous.items[tops->items[length - 1]];
    }
}

void align_free(struct sequence *sequence)
{
    array_free(&sequence->keys);
    array_free(&sequence->partners);
    map_free(&sequence->first_places);
}
