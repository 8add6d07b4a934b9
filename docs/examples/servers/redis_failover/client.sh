# A small Redis client. It starts no process, since that would be most of the cost of a run.

# connect HOST PORT
connect() {
    exec 3<>"/dev/tcp/$1/$2"
}

# ask COMMAND... puts the words of the answer in the array `reply`, and fails if it is an error.
ask() {
    reply=()
    echo "$*" >&3 || return
    local line left=1
    while ((left--)); do
        # A server that has lost power never closes the connection.
        IFS=$'\r' read -r -t 30 line <&3 || return
        case $line in
        -*) return 1 ;;
        ?-1) ;;
        \**) ((left += ${line:1})) ;;
        \$*) IFS=$'\r' read -r line <&3 && reply+=("$line") ;;
        *) reply+=("${line:1}") ;;
        esac
    done
    return 0
}

# find_primary SENTINEL sets `primary` to the address that it names.
find_primary() {
    connect "$1" 26379 && ask SENTINEL GET-MASTER-ADDR-BY-NAME main && primary=${reply[0]}
}
