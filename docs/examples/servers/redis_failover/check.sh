. ./settle.sh

ask SMEMBERS numbers
[[ ${reply[*]} == '1 2 3 4 5' ]] || {
    echo "1 to 5 were acknowledged, and the primary has only {${reply[*]}}"
    exit 1
}
