# The traces of sizes.c that commands and the debugger are timed on. Each size has a folder.
unlimited='--limit ticks=20000000'

# enter SIZE PREPARE goes to that folder, where the function PREPARE has then been run once.
enter() {
    mkdir -p "$1"
    cd "$1"
    ln -sf ../samples samples
    compile "$bench/sizes.c" sizes -O2 -DSIZE="$1"
    once "$2"
}

once() {
    [ -f "$1.done" ] || "$1" >"$1.done" 2>&1 || cat "$1.done" >&2
}

# record NAME FLAGS... keeps the trace of that search as NAME.btrace.
# shellcheck disable=SC2086 # $unlimited is a list of words
record() {
    trace=$1
    shift
    backtick run sizes --out "$trace" --no-shrink $unlimited "$@" || :
    mv "$trace"/1/*.btrace "$trace.btrace"
}

doom() {
    printf 'backtick: 1\ntest: story\nseed: %s\npins:\n  - doom#1: fail\n' "$2" >doom.yaml
    record "$1" --script doom.yaml
}

story() {
    doom story 1
}

reseeded() {
    once story && doom reseeded 2
}

edited() {
    once story && backtick edit story.btrace --decision 0 --pick 0 -o edited.btrace
}

stranger() {
    once story && record stranger --test stranger --mode plain --record
}
