# As recorded: FAIL at tick 467: n2 applied entry 10 when only 1 of 3 disks had it (checks.c:109)
backtick: 1
program: raft
test: libraft
seed: 14439351095343246858
choose:
  servers: 3
pins:
  - pause#1: draw 152                   # tick 0, raft.c:150: instead of draw 153
  - n1/boot#1: draw 10                  # tick 1, raft.c:73: instead of draw 1
  - n2/boot#1: draw 21                  # tick 2, raft.c:73: instead of draw 33
  - n3/boot#1: draw 24                  # tick 3, raft.c:73: instead of draw 32
  - n1/timeout#1: draw 0                # tick 4, io.c:265: instead of draw 50
  - n2/timeout#1: draw 21               # tick 5, io.c:265: instead of draw 96
  - n3/timeout#1: draw 30               # tick 6, io.c:265: instead of draw 58
  - n1/timeout#2: draw 0                # tick 13, io.c:265: instead of draw 74
  - n3/slow disk#1: fail                # tick 34, io.c:167: instead of succeed
  - n3/slow disk#3: fail                # tick 137, io.c:167: instead of succeed
  - n3/slow disk#5: fail                # tick 246, io.c:167: instead of succeed
  - n1->n2 append delay#24: draw 0      # tick 297, io.c:119: instead of draw 7964003
  - pause#10: draw 171                  # tick 384, raft.c:150: instead of draw 74
  - n1->n2 append#31: drop              # tick 385, io.c:119: instead of deliver
  - after n1/propose.9#1: crash n1      # tick 385, raft.c:148: instead of none
  - after n1->n3 append#31: restart n1  # tick 386, raft.c:148: instead of none
  - n3/slow disk#9: fail                # tick 387, io.c:167: instead of succeed
  - n1/boot#2: draw 6                   # tick 388, raft.c:73: instead of draw 13
  - n1/timeout#3: draw 0                # tick 390, io.c:265: instead of draw 58
  - n2/timeout#2: draw 0                # tick 395, io.c:265: instead of draw 64
  - n2->n1 campaign#1: drop             # tick 395, io.c:119: instead of deliver
  - n1/timeout#4: draw 0                # tick 403, io.c:265: instead of draw 56
  - pause#11: draw 160                  # tick 413, raft.c:150: instead of draw 104
  - n3/timeout#2: draw 0                # tick 416, io.c:265: instead of draw 51
  - n2/timeout#3: draw 0                # tick 425, io.c:265: instead of draw 3
  - n3/timeout#3: draw 0                # tick 429, io.c:265: instead of draw 98
  - n1/timeout#5: draw 0                # tick 433, io.c:265: instead of draw 12
  - pause#12: draw 219                  # tick 458, raft.c:150: instead of draw 246
