/* The backup takes updates as they come, and the test checks its plain globals at the end. */
#include <backtick.h>
static bt_node *primary, *backup;
static int64_t primary_value, backup_value, total;

static void run_backup(void *unused)
{
    (void)unused;
    for (bt_message m; bt_receive(&m, BT_FOREVER);) {
        backup_value = *(const int64_t *)m.data;
        total += backup_value;
    }
}
static void run_primary(void *unused)
{
    (void)unused;
    for (bt_message m; bt_receive(&m, BT_FOREVER);) {
        primary_value = *(const int64_t *)m.data;
        bt_send_value(backup, "copy", &bt_i64, &primary_value);
        bt_send(m.from, "ok", NULL, 0);
    }
}
static void drive(void)
{
    backup = bt_node_start("backup", run_backup, NULL);
    primary = bt_node_start("primary", run_primary, NULL);
    for (int64_t n = 1; n <= 5; n++) {
        bt_send_value(primary, "put", &bt_i64, &n);
        bt_message m;
        bt_receive(&m, BT_FOREVER);
    }
    bt_sleep(BT_MS(100));
}
BT_TEST(reordered)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(10), .reorder = true);
    drive();
    BT_CHECK(backup_value == primary_value, "backup has %ld, primary %ld", backup_value,
             primary_value);
}
BT_TEST(duplicated)
{
    bt_network(.latency_min = BT_MS(1), .latency_max = BT_MS(10), .duplicate = 0.05);
    drive();
    BT_CHECK(total == 15, "total is %ld", total);
}
