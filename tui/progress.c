#include "tui/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

static volatile sig_atomic_t was_interrupted;

static void note_interrupt(int number)
{
    (void)number;
    was_interrupted = 1;
}

static bool is_interrupted(void *unused)
{
    (void)unused;
    return was_interrupted != 0;
}

struct cancel progress_catch_interrupts(void)
{
    signal(SIGINT, note_interrupt);
    signal(SIGTERM, note_interrupt);
    return (struct cancel){is_interrupted, NULL};
}

void progress_show(void *unused, const char *line)
{
    (void)unused;
    static bool is_shown;
    struct winsize size;
    if ((line != NULL || is_shown) && ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0) {
        fprintf(stderr, "\r%.*s\033[K", size.ws_col - 1, line == NULL ? "" : line);
        is_shown = line != NULL;
    }
}
