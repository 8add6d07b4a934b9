/* Each test has a bug that a later run would find, and first writes where it should not. */
#include <backtick.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern uint64_t lasting_start[] __asm__("__start_backtick_persistent");
extern uint64_t lasting_end[] __asm__("__stop_backtick_persistent");

/* WILD is "WORD VALUE". */
static uint64_t word, value;
__attribute__((constructor)) static void read_target(void)
{
    char *rest = getenv("WILD");
    if (rest != NULL) {
        word = strtoull(rest, &rest, 0);
        value = strtoull(rest, NULL, 0);
    }
}

static void fail_in_a_later_run(volatile uint64_t *target)
{
    const int64_t first = bt_choose(NULL, 0, 1, 2);
    const int64_t second = bt_choose(NULL, 0, 1, 2);
    if (first == 0 && second == 1) {
        *target = value;
    }
    bt_yield();
    BT_CHECK(first + second < 4, "the bug");
}

BT_TEST(lasting, .mode = BT_EXHAUSTIVE)
{
    fail_in_a_later_run(lasting_start + word % (uint64_t)(lasting_end - lasting_start));
}

static uint64_t *find_channel(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    void *start = NULL;
    while (start == NULL && fgets(line, sizeof line, maps) != NULL) {
        if (strstr(line, "backtick-channel") != NULL) {
            sscanf(line, "%p", &start);
        }
    }
    fclose(maps);
    return start;
}

BT_TEST(channel)
{
    uint64_t *start = NULL;
    bt_allow("to find the channel", start = find_channel());
    fail_in_a_later_run(start + word);
}

/* The usual way there: a loop that runs off the end of a global. */
static int table[4] = {1};
BT_TEST(overrun)
{
    for (volatile int *at = table; at < (int *)lasting_end; at++) {
        *at = *at;
    }
}
