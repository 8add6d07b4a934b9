# The same search with one worker and with one for each core.
compile "$bench/workloads.c" workloads -O2
compile "$bench/jobs.c" jobs -O2
pinned=''
compare() {
    title=$1
    shift
    is_wanted "$title" || return 0
    for _ in $(seq "$rounds"); do
        measure "$title" one '0 3' backtick run "$@" --jobs 1 --json
        measure "$title" all '0 3' backtick run "$@" --json
    done
}
compare 'Fuzz, short runs' workloads --test lost_update --runs 2000000
compare 'Fuzz, long runs' workloads --test few_tasks --runs 5000
compare 'Exhaustive' jobs --test interleavings --mode exhaustive --runs 2000000
compare 'Auto, default budget' jobs --test interleavings
compare '4,096 leaves of 200 runs' jobs --test leaves --runs 200
compare 'A small test' workloads --test all_schedules
table jobs 'Several cores'
