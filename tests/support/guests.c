#include "tests/support/guests.h"

void expect_same_as_linux(const char *program, const char *arguments, int runs)
{
    const char *command = formatted(GUESTS "%s %s", program, arguments);
    shell_expect(0, "rm -rf real simulated && mkdir real simulated");
    shell_expect(0, "cd real && %s </dev/null >../real.txt", command);
    shell_expect(0, "cd simulated && backtick exec --mode plain --show-output %s >../simulated.txt",
                 command);
    shell_expect(0, "test -s real.txt && diff real.txt simulated.txt");
    if (runs > 0) {
        shell_expect(0, "cd simulated && backtick exec --mode fuzz --runs %d --same-output %s",
                     runs, command);
    }
}

void expect_parts_same_as_linux(const char *program, const char *parts, int runs)
{
    for (const char *part = parts; *part != '\0'; part += strspn(part, " ")) {
        const int size = (int)strcspn(part, " ");
        expect_same_as_linux(program, formatted("%.*s", size, part), runs);
        part += size;
    }
}

void expect_bug_found(const char *path, const char *part, const char *says)
{
    shell_expect(0, "backtick exec --mode plain %s %s", path, part);
    expect_contains(shell_expect(1, "backtick exec --runs 1000 %s %s", path, part).out, says);
    expect_contains(shell_expect(1, "backtick replay").out, "replays exactly");
    shell_expect(0, "backtick exec --runs 1000 %s %s mended", path, part);
}
