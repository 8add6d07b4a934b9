# Time to a complete search, beside loom. Each side has the same program and memory orders. loom
# never fails a weak exchange, and backtick does.
#
# loom stops at its limit of branches on a test-and-set lock, and on a ticket lock of three threads,
# so those are not here.
compile "$root/tests/programs/lock_free.c" lock_free -O2
# It would take minutes over the last workload, so there its time is only a lower bound.
export LOOM_MAX_DURATION=25
prove() {
    title=$1
    shift
    is_wanted "$1" || return 0
    for _ in $(seq "$rounds"); do
        measure "$title" backtick 0 backtick run lock_free --arg "$1" --arg "$2" --arg "$3" \
            --mode exhaustive --jobs 1 --json
        grep -q '"complete": *true' output || {
            say "$title: the search was not complete"
            code=1
        }
        note "$title" backtick units 1
        has_peer loom || continue
        measure "$title" "$(cat loom.version)" 0 "$release/loom" "$@"
        note "$title" "$(cat loom.version)" units 1
    done
}
prove 'Mutex, 4 threads x 1' mutex 4 1
prove 'Ticket lock, 2 threads x 3' ticket 2 3
prove 'Treiber stack, 2 threads x 2 pushes and pops' stack 2 2
prove 'Michael-Scott queue, 2 threads x 1 enqueue and dequeue' queue 2 1
prove 'Michael-Scott queue, 2 threads x 2 (loom is stopped)' queue 2 2
table peers 'Proofs beside loom'
