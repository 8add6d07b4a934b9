# Clusters of Debian's servers: how quick they are, and that each run repeats in steady memory.
own=$bench/servers
examples=$root/docs/examples/servers
searching='--keep-going --no-shrink --json'

# note_total TITLE COLUMN KEY samples a total of the last search, which went on past any failure.
note_total() {
    note "$1" "$2" "total_$3" "$(sed -n "s/^ *\"$3\": \([0-9]*\),$/\1/p" output | head -n 1)"
}

# pace TITLE RUNS CLUSTER
# shellcheck disable=SC2086 # $searching is a list of words
pace() {
    is_wanted "$1" || return 0
    for _ in $(seq "$rounds"); do
        measure "$1" pace '0 1' backtick run "$3" --jobs 1 --runs "$2" $searching
        note_total "$1" pace runs
    done
}

# The same server and client on the real kernel, over loopback and on one core.
natively() {
    port=$((20000 + $$ % 10000))
    $one_core redis-server --bind 127.0.0.1 --port "$port" --save '' >/dev/null &
    server=$!
    for _ in $(seq 100); do
        ! redis-cli -p "$port" ping >/dev/null 2>&1 || break
        sleep 0.05
    done
    for _ in $(seq "$rounds"); do
        measure "$1" pace 0 redis-benchmark -h 127.0.0.1 -p "$port" -t set -n 50000 -q
        note "$1" pace total_runs 1
    done
    kill "$server"
    wait "$server"
}

pace 'Primary, replica and 100 commands' 3000 "$own/replicated.yaml"
pace 'The sentinel failover' 200 "$examples/redis_failover/failover.yaml"
pace 'An idle Redis for 10,000 s' 10 "$own/idle.yaml"
pace '50,000 SETs' 20 "$own/sets.yaml"
! is_wanted '50,000 SETs' || natively '50,000 SETs on Linux'
pace 'A heap of 1 GB' 100 "$own/large.yaml"
pace '50 nodes' 10 "$own/fifty.yaml"
table pace 'Servers'

# steady TITLE RUNS CLUSTER makes a tenth of the runs, all of them, and all again on every core.
# shellcheck disable=SC2086
steady() {
    is_wanted "$1" || return 0
    pinned=''
    measure "$1" few '0 1 3' backtick run "$3" --jobs 1 --runs $(($2 / 10)) $searching
    measure "$1" all '0 1' backtick run "$3" --jobs 1 --runs "$2" $searching
    grep '"digest"' output >digest || :
    note_total "$1" all runs
    note_total "$1" all failed_runs
    measure "$1" again '0 1' backtick run "$3" --jobs "$(nproc)" --runs "$2" $searching
    if [ -s digest ] && grep '"digest"' output | cmp -s - digest; then note "$1" all repeats 1; else code=1; fi
}

for cluster in $(cd "$examples" && grep -l '^cluster:' ./*/*.yaml); do
    case $cluster in ./redis*) runs=10000 ;; *) runs=1000 ;; esac
    title=$(echo "${cluster#./}" | sed 's/\.yaml$//; s|/| |')
    steady "$title" "$runs" "$examples/$cluster"
done
table steady 'The examples of servers'
