# The power fails during the second write, and takes the first.
backtick: 2
program: everysec_power_loss.yaml
test: everysec_power_loss
fails:
  kind: check
  message: 100 writes were acknowledged, but Redis has 99
pins:
  - redis/write appendonlydir/appendonly.aof.1.incr.aof#2: crash redis
  - redis/unsynced appendonlydir/appendonly.aof.1.incr.aof#1: lose write appendonlydir/appendonly.aof.1.incr.aof 0..57
