#include "engine/base/hash.h"
#include "engine/base/map.h"

#include <criterion/criterion.h>

Test(map, agrees_with_a_plain_array_under_random_puts_and_removes)
{
    enum {
        KEY_COUNT = 300
    };
    uint64_t model[KEY_COUNT] = {0};
    struct map map = {0};
    size_t mismatches = 0;
    for (uint64_t step = 1; step <= 20000; step++) {
        const uint64_t key = hash_below(hash_at(1, step), KEY_COUNT);
        model[key] = hash_at(2, step) % 2 == 0 ? step : 0;
        if (model[key] == 0) {
            map_remove(&map, hash_mix(key));
        } else {
            map_put(&map, hash_mix(key), MAP_NUMBER(step));
        }
        size_t present = 0;
        for (uint64_t other = 0; other < KEY_COUNT; other++) {
            mismatches += map_get(&map, hash_mix(other)).number != model[other];
            present += model[other] != 0;
        }
        mismatches += present != map.count;
    }
    cr_assert_eq(mismatches, 0);
    map_free(&map);
}
