#include "counter.h"

#include <assert.h>

int main(void)
{
    assert(count_to_two() == 2);
    return 0;
}
