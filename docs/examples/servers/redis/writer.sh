# Adds 1 to 100 to a set, and repeats each until Redis has acknowledged it. Now and then it has the
# log rewritten. One connection from bash costs far less than a redis-cli for each command.
trap '' PIPE
exec 4>/dev/backtick

# Leaves the reply in $reply. Fails if there is none, and then hangs up.
ask() {
    [ "$is_connected" ] || exec 3<>/dev/tcp/redis/6379 || return
    is_connected=yes
    echo "$*" >&3 && read -r -t 1 reply <&3 && return
    is_connected=
    return 1
}

was_interrupted=false
for number in {1..100}; do
    until ask SADD numbers "$number" && [[ $reply == :* ]]; do
        was_interrupted=true
        sleep 1
    done
    echo "watch acknowledged $number" >&4
    if ((number % 30 == 0)); then
        ask BGREWRITEAOF
    fi
done
echo "sometimes $was_interrupted a fault interrupts the writes" >&4
