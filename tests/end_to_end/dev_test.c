#include "tests/support/shell.h"

#define DEV "PATH=\"$PWD/tools:$PATH\" 'check out/dev'"

/* A checkout that is already built, on a system whose tools only note how they were called. */
static void enter_checkout(void)
{
    shell_expect(0,
                 "mkdir -p tools 'check out/build' && cd check* && cp \"$SOURCE/dev\" . && "
                 "ln -s \"$SOURCE/docs\" . && ln -s '%s/backtick' build",
                 BUILD_FOLDER);
    shell_write("tools/cmake", "#!/bin/sh\n");
    shell_write("tools/id", "#!/bin/sh\necho 1000\n");
    shell_write("tools/apt-get", "#!/bin/sh\nexit 1\n");
    shell_write("tools/sudo", "#!/bin/sh\necho \"$*\" >>as_root\n");
    shell_write("tools/dpkg-query", "#!/bin/sh\n"
                                    "for package; do :; done\n"
                                    "case \" $LACKING \" in *\" $package \"*) exit 1 ;; esac\n"
                                    "echo installed\n");
    shell_expect(0, "chmod +x tools/*");
}

Test(dev, without_a_terminal_the_demo_prints_the_trace, .init = enter_checkout)
{
    const struct result demo = shell_expect(0, DEV " demo");
    expect_contains(demo.out, "FAIL  stale_read");
    expect_contains(demo.out, "log \"answering from 1 of 2 deliveries\"");
    shell_expect(1, "test -e as_root");
}

Test(dev, only_what_is_needed_and_missing_is_installed, .init = enter_checkout)
{
    shell_expect(0, "LACKING='libyaml-dev clang-tidy tmux' " DEV " demo");
    expect_contains(shell_read("as_root"), "install -q -y --no-install-recommends libyaml-dev\n");
}

Test(dev, the_demo_takes_a_file_and_flags_and_shows_no_old_trace, .init = enter_checkout)
{
    shell_write("my test.c", "#include <backtick.h>\nBT_TEST(mine) { BT_CHECK(N == 1); }\n");
    expect_contains(shell_expect(0, DEV " demo 'my test.c' -- -DN=2").out, "FAIL at tick 0");
    expect_lacks(shell_expect(0, DEV " demo 'my test.c' -- -DN=1").out, "FAIL");
    expect_lacks(shell_expect(2, DEV " demo missing.c").out, "FAIL");
}
