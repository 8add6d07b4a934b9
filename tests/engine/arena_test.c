#include "engine/base/array.h"
#include "engine/base/map.h"
#include "engine/base/size_class.h"
#include "engine/platform/arena.h"
#include "engine/platform/region.h"
#include "tests/engine/abort.h"

Test(size_class, holds_each_size_and_wastes_at_most_a_quarter)
{
    for (size_t size = 1; size <= REGION_BYTES; size += 1 + size / 37) {
        const size_t size_class = size_class_of(size);
        cr_assert_lt(size_class, SIZE_CLASS_COUNT);
        cr_assert_geq(size_class_bytes(size_class), size);
        cr_assert_leq(size_class_bytes(size_class), size + size / 4 + 15);
        cr_assert(size_class == 0 || size_class_bytes(size_class - 1) < size);
    }
}

Test(arena, gives_a_run_the_same_zeroed_objects_whatever_containers_it_makes)
{
    arena_reset(1 << 20);
    arena_allocate(40);
    char *const before = memset(arena_allocate(100), 1, 100);
    arena_reset(1 << 20);
    arena_allocate(40);
    memory_resize(NULL, 0, 100);
    const char *again = arena_allocate(100);
    cr_assert_eq(again, before);
    cr_assert_arr_eq(again, (char[100]){0}, 100);
}

Test(arena, a_container_lives_as_long_as_its_owner)
{
    static PERSISTENT ARRAY(int) kept;
    static ARRAY(int) of_run, made_outside;
    array_push(&made_outside, 0);
    arena_reset(1 << 20);
    struct map *map = arena_allocate_persistent(sizeof *map);
    for (int item = 1; item <= 1000; item++) {
        array_push(&kept, item);
        array_push(&of_run, item);
        array_push(&made_outside, item);
        map_put(map, (uint64_t)item, MAP_NUMBER(1));
    }
    cr_assert(region_holds(REGION_CONTAINERS, of_run.items));
    arena_reset(1 << 20);
    memset(memory_resize(NULL, 0, 1 << 20), 0, 1 << 20);
    cr_assert_eq(kept.items[999], 1000);
    cr_assert_eq(made_outside.items[1000], 1000);
    cr_assert_eq(map_get(map, 1000).number, 1);
}

Test(arena, ends_the_run_at_its_limit_and_reuses_what_is_released)
{
    arena_reset(4096);
    for (int round = 0; round < 100; round++) {
        arena_release(arena_allocate(4096), 4096);
    }
    expect_abort(arena_allocate(16), "heap_bytes");
    expect_abort(arena_release(memory_resize(NULL, 0, 16), 16), "a bug in backtick");
}
