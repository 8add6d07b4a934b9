# As recorded: FAIL at tick 677: assert(count_rows(open_database()) == ROWS + 1) failed (sqlite_wal_reset.c:74)
# Made for Debian's libsqlite3-0 3.40.1-2+deb12u2. With another build it searches.
backtick: 2
program: sqlite_wal_reset
test: main
seed: 1226434432977658884
races: threads
fails:
  kind: check
  at: sqlite_wal_reset.c:74
  message: assert(count_rows(open_database()) == ROWS + 1) failed
pins:
  - main:checkpoint at stop 4 of libsqlite3.so+0x1002c0#2: preempt  # tick 70, libsqlite3.so.0.8.6: instead of none
