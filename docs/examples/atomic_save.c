/* Replacing a file by writing a new one and renaming it. The idiom needs two syncs:
 *
 *     backtick run atomic_save.c
 *     backtick run atomic_save.c -- -DBUG_SKIPS_FILE_SYNC       the name arrives without the bytes
 *     backtick run atomic_save.c -- -DBUG_SKIPS_FOLDER_SYNC     the rename is undone */
#include <backtick.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* What the user has been told is saved. */
static long acknowledged;

static void save(long version)
{
    FILE *file = fopen("settings.new", "w");
    BT_CHECK(file != NULL && fprintf(file, "%ld\n", version) > 0 && fflush(file) == 0);
#ifndef BUG_SKIPS_FILE_SYNC
    BT_CHECK(fsync(fileno(file)) == 0);
#endif
    BT_CHECK(fclose(file) == 0);
    BT_CHECK(rename("settings.new", "settings") == 0);
#ifndef BUG_SKIPS_FOLDER_SYNC
    const int folder = open(".", O_RDONLY);
    BT_CHECK(fsync(folder) == 0 && close(folder) == 0);
#endif
}

static long load(void)
{
    char line[32];
    FILE *file = fopen("settings", "r");
    if (file == NULL) {
        return 0;
    }
    const long version = fgets(line, sizeof line, file) == NULL ? 0 : strtol(line, NULL, 10);
    BT_CHECK(version > 0, "the settings are there, but hold nothing");
    fclose(file);
    return version;
}

static void edit(void *unused)
{
    (void)unused;
    long version = load();
    BT_CHECK(version >= acknowledged, "version %ld was saved, but %ld came back", acknowledged,
             version);
    while (version < 2) {
        save(++version);
        acknowledged = version;
    }
}

BT_TEST(a_save_survives_power_loss)
{
    bt_node *laptop = bt_node_start("laptop", edit, NULL);
    bt_offer_faults(.crashes = 1);
    bt_settle();
    bt_node_restart(laptop);
    bt_settle();
}
