#include "tests/support/guests.h"

void expect_same_as_linux(const char *program, const char *arguments, int runs)
{
    const char *command = formatted("'" GUESTS "%s' %s", program, arguments);
    shell_expect(0, "rm -rf real simulated && mkdir real simulated");
    shell_expect(0, "cd real && %s </dev/null >../real.txt", command);
    shell_expect(0, "cd simulated && backtick exec --mode plain --show-output %s >../simulated.txt", command);
    shell_expect(0, "test -s real.txt && diff real.txt simulated.txt");
    if (runs > 0) {
        shell_expect(0, "cd simulated && backtick exec --mode fuzz --runs %d --same-output %s", runs, command);
    }
}
