extern "C" {
#include "counter.h"
}

#include <gtest/gtest.h>

TEST(counter, no_update_is_lost)
{
    EXPECT_EQ(count_to_two(), 2);
}
