#include "engine/protocol/odometer.h"

#include <criterion/criterion.h>

Test(odometer, the_innermost_frame_steps_first_and_a_spent_one_is_dropped)
{
    struct dfs_frame frames[] = {odometer_frame(2), odometer_frame(1), odometer_frame(2)};
    cr_assert(odometer_advance(frames, 3) == 3 && frames[0].pick == 0 && frames[2].pick == 1);
    cr_assert(odometer_advance(frames, 3) == 1 && frames[0].pick == 1);
    cr_assert(odometer_advance(frames, 1) == 0);
    cr_assert(odometer_advance(NULL, 0) == 0);
}

Test(odometer, a_frame_stops_at_its_end_even_if_it_has_more_options)
{
    struct dfs_frame frame = {.pick = 1, .end = 3, .option_count = 8};
    cr_assert(odometer_advance(&frame, 1) == 1 && frame.pick == 2);
    cr_assert(odometer_advance(&frame, 1) == 0);
}
