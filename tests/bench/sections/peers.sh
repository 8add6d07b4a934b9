# The same work on backtick and on each peer, taking turns. The counts give each side about as long.

# side NAME UNITS COMMAND... measures one side of the current workload.
side() {
    name=$1 units=$2
    shift 2
    if [ "$name" != backtick ]; then
        has_peer "$name" || return 0
        name=$(cat "$name.version")
    fi
    measure "$title" "$name" 0 "$@"
    note "$title" "$name" units "$units"
}

ours() {
    units=$1
    shift
    compile "$bench/workloads.c" workloads -O2
    side backtick "$units" backtick run workloads --test "$workload" --jobs 1 --json "$@"
}

yields() {
    title="$1 tasks x $((10000 / $1)) yields, in yields"
    ours 10000000 --runs 1000
    side shuttle 2000000 "$release/shuttle" "$workload" 200
    side limit 30000000 limits yields "$1" 30000000
}

few_tasks() {
    yields 5
}

many_tasks() {
    yields 100
}

lost_update() {
    title='Two-task lost update, in runs'
    ours 1000000 --runs 1000000
    side shuttle 200000 "$release/shuttle" lost_update 200000
    side limit 3000000 limits runs 2 3000000
}

all_schedules() {
    title='Exhaustive, 3 tasks x 3 steps'
    ours 1
    side shuttle 1 "$release/shuttle" all_schedules 3
    side loom 1 "$release/loom"
}

# shellcheck disable=SC2086 # $hydro is a list of words
batches() {
    title="Exhaustive, ${workload%_*} batch of $1"
    ours 1
    side hydro 1 $hydro "$workload" "$1"
}

ordered_batch() {
    batches 16
}

unordered_batch() {
    batches 7
}

ring() {
    title='Ring of 5 nodes, in messages'
    compile "$root/tests/programs/ring.c" ring -O2 -DNODES=5 -DWORKERS=1 -DHOPS=10000
    side backtick 3000000 backtick run ring --test ring --runs 300 --jobs 1
    side madsim 300000 "$release/madsim" 300000
    side turmoil 50000 "$release/turmoil" 50000
    side simgrid 100000 simgrid 100000
}

recording() {
    title='Recording of 5 tasks that yield, in ticks'
    rm -rf .backtick
    ours 5000000 --runs 1 --record --limit ticks=6000000
    note "$title" backtick bytes "$(cat .backtick/*/*.btrace | wc -c)"
    side shuttle 2000000 "$release/shuttle" recording 2000000
    # Each line of Spin's log names the file, so the name is kept short.
    cp "$bench/peers/yielders.pml" y.pml
    side spin 500000 sh -c 'spin -p -n1 -u500000 y.pml >log && echo bytes $(wc -c <log)'
}

for workload in few_tasks many_tasks lost_update all_schedules ordered_batch unordered_batch ring \
    recording; do
    is_wanted "$workload" || continue
    for _ in $(seq "$rounds"); do "$workload"; done
done
table peers 'Beside the peers'
