# The first write is never synced, but the next boot loads it and so acknowledges its retry.
backtick: 2
program: always_kill_then_power_loss.yaml
test: always_kill_then_power_loss
fails:
  kind: check
  message: 100 writes were acknowledged, but Redis has 99
pins:
  - redis/fdatasync appendonlydir/appendonly.aof.1.incr.aof#1: kill redis
  - after redis->writer tcp:6379#2: restart redis
  - redis/write appendonlydir/appendonly.aof.1.incr.aof#2: crash redis
  - redis/unsynced appendonlydir/appendonly.aof.1.incr.aof#1: lose write appendonlydir/appendonly.aof.1.incr.aof 0..57
