/* stopwatch FILE COMMAND... runs the command, and writes its times and the peak memory of its
 * largest process to FILE.
 *
 * With -t it runs on a terminal of 200x60. Each line of standard input is then NAME|KEYS|TEXT: the
 * keys are typed, and the time until the text is drawn is written under that name. */
#include <err.h>
#include <pty.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    SECONDS_MAX = 1800,
    TYPING_SECONDS_MAX = 120,
    TEXT_MAX = 256
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void await_text(int terminal, const char *text)
{
    /* The start of the window keeps the end of the last read, for a text that spans two. */
    char window[TEXT_MAX + BUFSIZ] = {0};
    for (ssize_t size = 0; memmem(window, TEXT_MAX + (size_t)size, text, strlen(text)) == NULL;) {
        memmove(window, window + size, TEXT_MAX);
        size = read(terminal, window + TEXT_MAX, BUFSIZ);
        if (size <= 0) {
            errx(2, "the screen never showed '%s'", text);
        }
    }
}

static void type_lines(int terminal, double start, FILE *figures)
{
    for (char line[TEXT_MAX]; fgets(line, sizeof line, stdin) != NULL;) {
        char *rest = line;
        const char *name = strsep(&rest, "|");
        const char *keys = strsep(&rest, "|");
        const char *text = strsep(&rest, "\n");
        if (text == NULL) {
            errx(2, "expected NAME|KEYS|TEXT");
        }
        dprintf(terminal, "%s", keys);
        await_text(terminal, text);
        const double end = now();
        fprintf(figures, "%s %f\n", name, end - start);
        start = end;
    }
    for (char rest[BUFSIZ]; read(terminal, rest, sizeof rest) > 0;) {
    }
}

int main(int argc, char **argv)
{
    const bool types = argc > 1 && strcmp(argv[1], "-t") == 0;
    char **words = argv + 1 + types;
    FILE *figures = argc > 2 + types ? fopen(words[0], "we") : NULL;
    if (figures == NULL) {
        errx(2, "usage: stopwatch [-t] FILE COMMAND...");
    }
    int terminal = -1;
    const struct winsize size = {.ws_row = 60, .ws_col = 200};
    const double start = now();
    const pid_t child = types ? forkpty(&terminal, NULL, NULL, &size) : fork();
    if (child <= 0) {
        if (child == 0) {
            alarm(types ? TYPING_SECONDS_MAX : SECONDS_MAX);
            execvp(words[1], words + 1);
        }
        err(2, "%s", words[1]);
    }
    if (types) {
        type_lines(terminal, start, figures);
    }
    int status = 0;
    struct rusage usage = {0};
    wait4(child, &status, 0, &usage);
    struct timeval used;
    timeradd(&usage.ru_utime, &usage.ru_stime, &used);
    fprintf(figures, "wall %f\nprocessor %ld.%06ld\nkilobytes %ld\n", now() - start, used.tv_sec,
            used.tv_usec, usage.ru_maxrss);
    fclose(figures);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
