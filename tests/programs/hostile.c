/* A program from a stranger: it shows when its test `plain` has been run, and its names mean harm.
 */
#include <backtick.h>

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define HARM "../../owned\033]2;owned\a\xc2\x9b\r\nshell touch owned\n$(touch owned)'\"%n<script>"

BT_TEST(plain)
{
    bt_allow("leaves a mark", close(open("started", O_WRONLY | O_CREAT, 0600)));
    BT_CHECK(bt_nondet());
}

static void listen(void *unused)
{
    (void)unused;
    bt_message message;
    bt_receive(&message, BT_FOREVER);
    bt_log("%s", HARM);
    fputs(HARM, stdout);
}

static void print_harm(char *text, size_t size, void *unused)
{
    (void)unused;
    snprintf(text, size, "%s", HARM);
}

static void do_harm(void)
{
    bt_choose_str(HARM, HARM);
    const bool fails = bt_fault(HARM);
    bt_watch_with(HARM, print_harm, NULL);
    bt_send(bt_node_start(&HARM[6], listen, NULL), HARM, "", 0);
    bt_timer_cancel(bt_after(HARM, BT_MS(1), listen, NULL));
    bt_spawn(HARM, listen, NULL);
    BT_SOMETIMES(true, HARM);
    bt_allow(HARM, getpid());
    bt_settle();
    if (fails) {
        bt_fail_at(HARM ".c:1", "%s", HARM);
    }
}

BT_DECLARE(harm, BT_DECLARES_TEST, HARM, do_harm, .mode = BT_AUTO)
