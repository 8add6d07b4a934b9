/* Watches on memory that is large, or that goes away. */
#include <backtick.h>

#include <stdlib.h>
#include <sys/mman.h>

enum {
    ITEMS = 1000000
};

struct journal {
    int length;
    int entries[2000];
};
BT_STRUCT(journal, length, entries);

static int global[ITEMS];

static void fill_from_the_end(int (*items)[ITEMS])
{
    bt_watch("items", items);
    for (int at = 1; at <= 20000; at++) {
        (*items)[ITEMS - at] = at;
        bt_sleep(1);
    }
    (*items)[0] = -1;
    BT_CHECK(false, "filled");
}

BT_TEST(a_large_global)
{
    fill_from_the_end(&global);
}

BT_TEST(a_large_block)
{
    int(*items)[ITEMS] = calloc(1, sizeof *items);
    fill_from_the_end(items);
    free(items);
}

BT_TEST(a_large_local)
{
    struct journal journal = {0};
    bt_watch_as("journal", &journal, &journal_type);
    bt_sleep(1);
    journal.entries[1999] = 7;
    journal.length = 2000;
    bt_sleep(1);
    BT_CHECK(false, "filled");
}

BT_TEST(unmapped)
{
    int *cell = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bt_watch("cell", cell);
    bt_sleep(1);
    munmap(cell, 4096);
    bt_sleep(1);
    BT_CHECK(false, "the real failure");
}
