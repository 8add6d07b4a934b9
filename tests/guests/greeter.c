/* Built as each kind of executable, for processes.c to start. It uses a thread and a child. */
#include "tests/guests/parts.h"

static _Thread_local long own = 5;

static void *give_own(void *unused)
{
    (void)unused;
    return (void *)own;
}

static void exit_with_own(void)
{
    _exit((int)own);
}

int main(int count, char **words)
{
    own = 6;
    printf("%s %s\n", words[0], words[count - 1]);
    SHOW(join(start(give_own, NULL)));
    SHOW(status_of(in_child(exit_with_own)));
    return count;
}
