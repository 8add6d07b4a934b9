# Unmodified programs: on the real kernel, in one simulated run, and in a fuzz.
outside=$root/tests/outside

# compare TITLE RUNS COMMAND...
compare() {
    title=$1 runs=$2
    shift 2
    is_wanted "$title" || return 0
    for _ in $(seq "$rounds"); do
        measure "$title" real 0 "$@"
        measure "$title" plain 0 backtick exec --jobs 1 --mode plain "$@"
        measure "$title" fuzz 0 backtick exec --jobs 1 --mode fuzz --runs "$runs" --json "$@"
    done
}

seq 250000 >numbers
cc -O2 -DFIXED -pthread "$root/tests/classics/lost_update.c" -o two_threads
cc -O2 "$outside/on_libuv.c" -o on_libuv -luv
compare 'Two threads that add' 100000 ./two_threads
compare 'A small libuv program' 2000 ./on_libuv
compare 'A pipeline of five' 50 sh -c 'seq 20000 | grep 7 | tr 7 x | sort | tail -2'
compare 'zstd -T2 of 1.6 MB' 30 zstd -T2 -1 -B524288 -c numbers
compare 'python3 with threads' 10 /usr/bin/python3 "$outside/threads.py"
compare 'python3 with asyncio' 10 /usr/bin/python3 "$outside/streams.py"
table programs 'Unmodified programs'
