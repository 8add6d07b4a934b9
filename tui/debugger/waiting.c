#include "tui/debugger/waiting.h"

#include "tui/debugger/screen.h"

enum {
    /* The keyboard is polled only this often: that takes several system calls, and a run can take
     * microseconds. */
    LOOK_MS = 20,
    NOTICE_MS = 400,
};

struct waiting waiting_with_notice(void)
{
    /* An Esc that was typed ahead of quick work is meant for what comes after it. */
    const int64_t due_ms = terminal_clock_ms() + NOTICE_MS;
    return (struct waiting){.next_look_ms = due_ms, .notice_due_ms = due_ms};
}

bool waiting_is_cancelled(void *context)
{
    struct waiting *waiting = context;
    if (waiting->is_cancelled || terminal_clock_ms() < waiting->next_look_ms) {
        return waiting->is_cancelled;
    }
    if (waiting->notice_due_ms != 0) {
        waiting->notice_due_ms = 0;
        struct pen pen = screen_bottom_line();
        pen_write(&pen, STYLE_WARNING, " Running the program; Esc cancels.");
        screen_show();
    }
    waiting->next_look_ms = terminal_clock_ms() + LOOK_MS;
    waiting->is_cancelled = terminal_wants_cancel(0, -1);
    return waiting->is_cancelled;
}
