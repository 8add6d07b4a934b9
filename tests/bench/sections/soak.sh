# Memory must not grow with the number of runs. This is also where all the cores are used.
compile "$bench/workloads.c" workloads -O2
pinned=''
soak() {
    measure "$1 runs, --jobs $2" soak 0 backtick run workloads --test lost_update --runs "$1" \
        --jobs "$2" --json
}
soak 5000000 1
soak 5000000 "$(nproc)"
soak 100000000 "$(nproc)"
table soak Soak
