/* Each test has a bug that a later run would find, and first writes where it should not. */
#include <backtick.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static uint64_t *find_mapping(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];
    void *start = NULL;
    while (start == NULL && fgets(line, sizeof line, maps) != NULL) {
        if (strstr(line, name) != NULL) {
            sscanf(line, "%p", &start);
        }
    }
    fclose(maps);
    return start;
}

BT_TEST(worker, .mode = BT_EXHAUSTIVE)
{
    uint64_t *start = NULL;
    bt_allow("to find the worker", start = find_mapping("/backtick/worker"));
    fail_in_a_later_run(start + word);
}

BT_TEST(channel)
{
    uint64_t *start = NULL;
    bt_allow("to find the channel", start = find_mapping("backtick-channel"));
    fail_in_a_later_run(start + word);
}

static int table[4] = {1};
BT_TEST(overrun)
{
    for (volatile int *at = table;; at++) {
        *at = *at;
    }
}
