#include "recorder/search/chunk.h"

#include "engine/base/hash.h"

#include <criterion/criterion.h>

typedef ARRAY(uint64_t) path_array;

/* A worker's odometer over a random tree. It makes up to `most` runs, and leaves the wheels at the
 * next. */
static void run_tree(uint64_t seed, wheel_array *wheels, uint64_t most, path_array *paths)
{
    do {
        uint64_t path = hash_mix(seed);
        for (size_t depth = 0; depth < 5 && (depth == 0 || path % 5 != 0); depth++) {
            const uint64_t options = 2 + (path >> 8) % (depth == 2 ? 20 : 2);
            if (depth == wheels->count) {
                array_push(wheels, (struct wheel){0, options, options});
            }
            path = hash_at(path, wheels->items[depth].pick);
        }
        array_push(paths, path);
        while (wheels->count > 0 && ++array_last(wheels).pick == array_last(wheels).end) {
            wheels->count--;
        }
    } while (wheels->count > 0 && --most > 0);
}

static void run_in_units(uint64_t seed, path_array *paths)
{
    struct unit *unit = NULL;
    unit_insert(&unit, NULL);
    for (uint64_t draws = 0; unit != NULL; unit_remove(&unit)) {
        const uint64_t bits = hash_at(seed, draws++);
        if (bits % 4 == 0) {
            unit_halve(unit);
        } else if (bits % 4 != 1) {
            unit_cut_grains(unit, 1 + (bits >> 8) % 6);
        }
        wheel_array wheels = {0};
        ARRAY_EACH (wheel, &unit->wheels) {
            array_push(&wheels, *wheel);
        }
        const uint64_t slice = 1 + (bits >> 16) % 30;
        run_tree(seed, &wheels, slice, paths);
        if (wheels.count > 0) {
            unit_take_wheels(unit_cut_runs(unit, slice), unit, &wheels);
        }
        array_free(&wheels);
    }
}

Test(unit, however_a_tree_is_cut_its_paths_come_once_each_and_in_order)
{
    for (uint64_t seed = 1; seed <= 500; seed++) {
        wheel_array wheels = {0};
        path_array whole = {0};
        path_array cut = {0};
        run_tree(seed, &wheels, UINT64_MAX, &whole);
        run_in_units(seed, &cut);
        cr_assert(whole.count > 0 && cut.count == whole.count &&
                      memcmp(cut.items, whole.items, whole.count * sizeof(uint64_t)) == 0,
                  "seed %d", (int)seed);
        array_free(&wheels);
        array_free(&whole);
        array_free(&cut);
    }
}
