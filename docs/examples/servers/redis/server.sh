# The arguments go to Redis. Its log has a second part only while it is being rewritten.
parts=(appendonlydir/*.incr.aof)
((${#parts[@]} > 1)) && was_rewriting=true || was_rewriting=false
echo "sometimes $was_rewriting a fault interrupts a rewrite" >/dev/backtick

exec redis-server --appendonly yes --save '' --protected-mode no "$@"
