# One execution with its races checked: the same executable under ThreadSanitizer and under exec.
cc -g -fsanitize=thread "$bench/checked.c" -o checked

# compare TITLE WORKLOAD
compare() {
    is_wanted "$1" || return 0
    for _ in $(seq "$rounds"); do
        pinned=$one_core measure "$1" real 0 ./checked "$2"
        pinned=$one_core measure "$1" plain 0 backtick exec --mode plain ./checked "$2"
    done
}

compare 'A 200x200 matrix product' matrix
compare 'Merge sorts of 200,000 numbers' sort
compare 'Trees of 50,000 nodes' tree
compare '100,000 items through a locked queue' queue
compare '600 copies of 64 KiB under a lock' copy
table races 'Beside ThreadSanitizer'
