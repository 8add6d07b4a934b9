count=$(redis-cli -h redis SCARD numbers)
[ "$count" = 100 ] || echo "check false 100 writes were acknowledged, but Redis has $count" >/dev/backtick
