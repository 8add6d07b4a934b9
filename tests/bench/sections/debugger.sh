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
