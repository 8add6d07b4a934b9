# As recorded: FAIL at tick 267: n2 leads term 12 without entry 3 of term 5, which n3 applied in term 10 (checks.c:36)
backtick: 1
program: raft
test: libraft
seed: 4168170936519229305
choose:
  servers: 3
pins:
  - pause#1: draw 38                  # tick 0, raft.c:150: instead of draw 167
  - n1/boot#1: draw 0                 # tick 1, raft.c:73: instead of draw 1
  - n2/boot#1: draw 9                 # tick 2, raft.c:73: instead of draw 12
  - n3/boot#1: draw 6                 # tick 3, raft.c:73: instead of draw 11
  - n1/timeout#1: draw 82             # tick 4, io.c:265: instead of draw 95
  - n3/timeout#1: draw 61             # tick 5, io.c:265: instead of draw 76
  - n2/timeout#1: draw 21             # tick 6, io.c:265: instead of draw 53
  - pause#2: draw 173                 # tick 7, raft.c:150: instead of draw 175
  - n2/timeout#2: draw 0              # tick 19, io.c:265: instead of draw 40
  - pause#3: draw 155                 # tick 39, raft.c:150: instead of draw 157
  - after n2/propose.2#1: isolate n2  # tick 80, raft.c:148: instead of none
  - n3/timeout#2: draw 21             # tick 95, io.c:265: instead of draw 28
  - n2/timeout#3: draw 0              # tick 96, io.c:265: instead of draw 10
  - n1/timeout#2: draw 21             # tick 102, io.c:265: instead of draw 24
  - n2/timeout#4: draw 21             # tick 114, io.c:265: instead of draw 80
  - n3/timeout#3: draw 21             # tick 117, io.c:265: instead of draw 49
  - n3->n1 campaign#2: drop           # tick 117, io.c:119: instead of deliver
  - n1/timeout#3: draw 21             # tick 119, io.c:265: instead of draw 56
  - n2/timeout#5: draw 61             # tick 131, io.c:265: instead of draw 63
  - n3/timeout#4: draw 0              # tick 133, io.c:265: instead of draw 87
  - n1/timeout#4: draw 5              # tick 136, io.c:265: instead of draw 9
  - pause#7: draw 107                 # tick 139, raft.c:150: instead of draw 123
  - after n3/disk#2: isolate n3       # tick 141, raft.c:148: instead of none
  - n3/timeout#5: draw 0              # tick 150, io.c:265: instead of draw 20
  - pause#8: draw 263                 # tick 151, raft.c:150: instead of draw 271
  - n1/timeout#5: draw 0              # tick 153, io.c:265: instead of draw 72
  - n2/timeout#6: draw 67             # tick 155, io.c:265: instead of draw 87
  - n3/timeout#6: draw 61             # tick 164, io.c:265: instead of draw 83
  - n1/timeout#6: draw 0              # tick 166, io.c:265: instead of draw 92
  - n2/timeout#7: draw 0              # tick 178, io.c:265: instead of draw 67
  - n1/timeout#7: draw 7              # tick 180, io.c:265: instead of draw 25
  - after n1->n2 vote#2: isolate n2   # tick 181, raft.c:148: instead of none
  - pause#9: draw 118                 # tick 183, raft.c:150: instead of draw 167
  - n3/timeout#8: draw 0              # tick 195, io.c:265: instead of draw 12
  - n2/timeout#8: draw 0              # tick 198, io.c:265: instead of draw 13
  - n1/timeout#8: draw 0              # tick 200, io.c:265: instead of draw 10
  - n3/timeout#9: draw 0              # tick 211, io.c:265: instead of draw 83
  - n2/timeout#9: draw 61             # tick 212, io.c:265: instead of draw 86
  - n1/timeout#9: draw 0              # tick 214, io.c:265: instead of draw 61
  - pause#11: draw 0                  # tick 232, raft.c:150: instead of draw 11
  - after n3/propose.2#1: isolate n3  # tick 233, raft.c:148: instead of none
  - pause#12: draw 89                 # tick 234, raft.c:150: instead of draw 99
  - n1/timeout#10: draw 21            # tick 248, io.c:265: instead of draw 65
  - n2/timeout#10: draw 0             # tick 250, io.c:265: instead of draw 19
  - n3/timeout#10: draw 0             # tick 256, io.c:265: instead of draw 30
  - n2/timeout#11: draw 0             # tick 263, io.c:265: instead of draw 1
  - n1/timeout#11: draw 0             # tick 265, io.c:265: instead of draw 58
