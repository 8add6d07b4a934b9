# Commits payments 1 to 60. After a fault it goes on from the last that was acknowledged.
transactions() {
    printf '\\set %s\n' 'ON_ERROR_STOP on' 'VERBOSITY terse'
    for id in $(seq "$1" 60); do
        echo "WITH new AS (INSERT INTO payments VALUES ($id, repeat('x', 500))
                           ON CONFLICT DO NOTHING RETURNING id)
              UPDATE account SET balance = balance + (SELECT count(*) FROM new);"
        printf '\\echo %s\n' "$id"
        [ $((id % 25)) != 0 ] || echo 'CHECKPOINT;'
    done
}

last=0
was_interrupted=false
while true; do
    # A server that has lost its power does not hang up.
    acknowledged=$(transactions $((last + 1)) | timeout 3 psql -h db -U postgres -q)
    [ $? != 3 ] || exit 1 # an error in SQL, and not a lost connection
    for id in $acknowledged; do last=$id; done
    echo "watch acknowledged $last" >/dev/backtick
    [ "$last" != 60 ] || break
    [ "$last" = 0 ] || was_interrupted=true
    sleep 1
done
echo "sometimes $was_interrupted a fault interrupts the commits" >/dev/backtick
