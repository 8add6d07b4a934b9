#!/bin/sh
# Prints docs/commands.md from the help of the program given, or of the backtick on the PATH.
set -e
backtick=${1:-backtick}

cat <<'END'
# Commands

This page is what `--help` prints, as is `man backtick`. A command that is given no `TRACE` takes the
last one saved in the current folder. A flag may be shortened to any prefix that is its alone. An
existing file is replaced only by one of its own kind: a trace by a trace, a script by a script.

END
printf '```\n%s\n```\n' "$("$backtick" --help)"
for command in $("$backtick" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
    printf '\n## %s\n\n```\n%s\n```\n' "$command" "$("$backtick" "$command" --help)"
done
