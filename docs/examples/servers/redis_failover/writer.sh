# Like most clients, it keeps its connection, and asks a sentinel again only after an error.
. ./client.sh
trap '' PIPE

find_primary sentinel1 && connect "$primary" 6379
for number in {1..5}; do
    until ask SADD numbers "$number"; do
        sleep 1
        find_primary sentinel1 && connect "$primary" 6379
    done
    echo "$number is acknowledged"
    sleep 1
done
