# Waits until the sentinels know everyone and agree on a primary, which both replicas follow.
. ./client.sh

is_settled() {
    local sentinel agreed=
    for sentinel in sentinel{1..3}; do
        find_primary "$sentinel" && [[ ${agreed:=$primary} == "$primary" ]] &&
            ask SENTINEL MASTER main && [[ ${reply[*]} == *' flags master link'* ]] &&
            [[ ${reply[*]} == *' num-slaves 2 num-other-sentinels 2 '* ]] || return
    done
    # The answer is the role, an offset, and three words for each replica.
    connect "$primary" 6379 && ask ROLE && [[ ${reply[0]} == master && ${#reply[@]} == 8 ]]
}

until is_settled; do
    ((SECONDS < 120)) || { echo 'the cluster does not settle' && exit 1; }
    sleep 3
done
