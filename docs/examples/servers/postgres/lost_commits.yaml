# The power fails during a commit, and takes the log of the two before it.
backtick: 2
program: fsync_off.yaml
test: fsync_off
fails:
  kind: check
  message: 60 payments were committed, but the count and the balance are 58 and 58
pins:
  - db/write data/pg_wal/000000010000000000000006#3: crash db
  - db/unsynced data/pg_wal/000000010000000000000006#2: lose write data/pg_wal/000000010000000000000006 229376..237568
