/* Axes of a whole file. -DPROTOCOL adds a third, whose dull leaves halt or, with -DFILTER as well,
 * are filtered. */
#include <backtick.h>
#include <string.h>

BT_AXIS(retries, 0, 1, 3);
BT_AXIS_STR(fault, "503", "504", "timeout");

#ifdef PROTOCOL
BT_AXIS_STR(protocol, "http", "https");
#endif

#ifdef FILTER
static bool is_of_interest(const bt_choices *choices)
{
    return strcmp(bt_chosen_str(choices, "protocol"), "http") != 0 ||
           strcmp(bt_chosen_str(choices, "fault"), "timeout") != 0;
}
BT_ASSUME(is_of_interest);
#endif

BT_TEST(checkout)
{
#ifdef PROTOCOL
    const bool is_dull = strcmp(protocol(), "http") == 0;
#else
    const bool is_dull = retries() == 0;
#endif
    if (is_dull && strcmp(fault(), "timeout") == 0) {
        bt_halt("dull");
    }
}
