/* A result of every kind, with text that means something to HTML, XML, JSON, Mermaid or a shell. */
#include <backtick.h>

#define HOSTILE "</script><img src=x onerror=alert(1)>]]>&'\"%%{init:1}%%;#\x1b[2J\n$$x$$\xff"

BT_TEST(grid)
{
    const int64_t size = bt_choose("size", 1, 2, 3);
    const char *text = bt_choose_str("<i>", "plain", HOSTILE);
    if (size == 3) {
        bt_halt("too <b>large</b>");
    }
    bt_log("%s", text);
    BT_CHECK(size == 1 || text[0] == 'p', "%s", text);
}

BT_TEST(fine)
{
    bt_log("nothing to see");
}

BT_TEST(unshown)
{
    BT_SOMETIMES(bt_choose("size", 1, 2) == 3, "a size of three");
}

static void listen_once(void *unused)
{
    (void)unused;
    bt_message message;
    bt_receive(&message, BT_SECONDS(1));
    /* NOLINTNEXTLINE(misc-misleading-bidirectional): reports must withstand it */
    bt_log("%s", "wrap: style a:#b; end <br> `x` \xef\xac\x82\xc2\xb0 \xef\xbf\xbf \xe2\x80\xae");
}

BT_TEST(talk)
{
    bt_node *peer = bt_node_start("end;<b>#%%", listen_once, NULL);
    bt_send(peer, "<u>;#ping", "", 0);
    bt_sleep(BT_SECONDS(2));
    bt_send(peer, "late", "", 0);
    BT_CHECK(false, "%s", HOSTILE);
}
