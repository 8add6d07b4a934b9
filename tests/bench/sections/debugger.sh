# The debugger on a trace of ten million ticks, from a key to the screen that it draws.
. "$bench/traces.sh"

# Ctrl-L follows each action, so that the tick's number is drawn whole and can be waited for.
keys() {
    printf 'open|| %s of\n' "$last"
    for back in $(seq 20); do printf 'step_back|k\f| %s of\n' $((last - back)); done
    for back in $(seq 19 -1 0); do printf 'step_forward|j\f| %s of\n' $((last - back)); done
    for tick in $(seq 20 | awk '{ print $1 * 3819661 % 10000000 }'); do
        printf 'jump|t%s\r\f| %s of\n' "$tick" "$tick"
    done
    [ "$round" -gt 1 ] || printf 'search_in_vain|/no such words\r|No match\n'
    echo 'quit|Q|'
}

enter 10000000 story
last=$(sed -n 's/^ *tick \([0-9]*\),.*/\1/p' story.done)
typing=-t
for round in $(seq "$rounds"); do
    keys >keys
    measure debugger trace 0 env TERM=screen backtick debug story.btrace <keys
done
note debugger trace bytes "$(wc -c <story.btrace)"
cd ..
table debugger 'The debugger'

# gdb on a run of a million ticks, from a command to the last of its answer.
ask() {
    printf '%s|%s\r|%s\n' "$@"
}

commands() {
    echo 'start||(gdb)'
    for tick in $(seq 20 | awk '{ print $1 * 381966 % 999000 + 100 }'); do
        ask - "monitor tick $tick" 'At the end of'
        ask - 'print counts.passes' " = $tick"
    done | awk -F'|' 'NR % 2 { keys = $2; next } { print "value_at_a_tick|" keys $2 "|" $3 }'
    ask - 'tick 900000' '#0'
    for _ in 1 2 3 4 5; do
        for line in 'bt_yield();' 'round == 3' 'counts.passes++' 'round++'; do
            ask reverse_step reverse-step "$line"
        done
    done
    ask - 'watch counts.early' 'watchpoint 1'
    ask last_write reverse-continue 'counts.early = round'
    ask - delete '(gdb)'
    ask - continue 'counts.early == 0);'
    ask - 'break mark' 'Breakpoint 2'
    ask reverse_continue reverse-continue 'counts.early = round'
    ask - 'shell sh weigh.sh $PPID' 'weighed'
    ask - quit ''
}

# The copies of the worker share most of their pages, so each is counted by its part of them.
cat >weigh.sh <<'END'
parent=$(awk '/^PPid/ { print $2 }' "/proc/$1/status")
for each in $parent $(cat "/proc/$parent/task/$parent/children"); do
    cat "/proc/$each/smaps_rollup"
done | awk '/^Pss:/ { sum += $2 } END { print sum * 1024 }' >weight
echo weighed
END
compile "$root/tests/programs/inspected.c" inspected
backtick run inspected --test million --no-shrink --out inspected.out >/dev/null || :
for _ in $(seq "$rounds"); do
    commands >keys
    measure gdb trace 0 env TERM=dumb backtick replay inspected.out/1/million.btrace --gdb -- -nx <keys
    note gdb trace weight "$(cat weight)"
done
table gdb 'gdb'
