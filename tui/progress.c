#include "tui/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "formats/support/interrupt.h"
#include "tui/print.h"

/* Without a terminal, progress is logged this often, so that CI does not think it stuck. */
#define FIRST_LOG_SECONDS 5.0
#define LOG_SECONDS 10.0

static bool is_interrupted(void *unused)
{
    (void)unused;
    return interrupt_is_requested();
}

struct cancel progress_catch_interrupts(void)
{
    interrupt_defer();
    return (struct cancel){is_interrupted, NULL};
}

static void log_now_and_then(const char *line)
{
    static double next;
    const double now = worker_clock();
    if (next == 0) {
        next = now + FIRST_LOG_SECONDS;
    } else if (now >= next) {
        next = now + LOG_SECONDS;
        print_line(stderr, "%s", line);
    }
}

void progress_show(void *unused, const char *line)
{
    (void)unused;
    static bool is_shown;
    struct winsize size;
    if (line == NULL && !is_shown) {
        return;
    }
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0) {
        fprintf(stderr, "\r%.*s\033[K", size.ws_col - 1, line == NULL ? "" : line);
        is_shown = line != NULL;
    } else if (line != NULL) {
        log_now_and_then(line);
    }
}
