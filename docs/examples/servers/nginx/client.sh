# Asks, on a new connection each time, until the last configuration answers. No request may fail.
fail() {
    echo "check false $*" >/dev/backtick
}

seen=
until [ "$version" = 5 ]; do
    exec 3<>/dev/tcp/web/8080 || fail a connection was refused
    printf 'GET / HTTP/1.0\r\n\r\n' >&3
    mapfile -t lines <&3
    [[ ${lines[0]} == *' 200 OK'* ]] || fail "a request got '${lines[0]}'"
    version=${lines[-1]}
    [[ $seen == *$version* ]] || seen+=$version
done
[ ${#seen} = 6 ] && saw_all=true || saw_all=false
echo "sometimes $saw_all a client sees every configuration" >/dev/backtick
