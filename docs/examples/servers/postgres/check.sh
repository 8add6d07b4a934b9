found=$(psql -h db -U postgres -At -F ' and ' -v VERBOSITY=terse \
    -c 'SELECT (SELECT count(*) FROM payments), balance FROM account') || exit
[ "$found" = '60 and 60' ] ||
    echo "check false 60 payments were committed, but the count and the balance are $found" >/dev/backtick
