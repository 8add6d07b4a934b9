# As recorded: FAIL at tick 108: n3 applied entry 2 when only 1 of 3 disks had it (checks.c:109)
# The later pins are for a build with -DUNTIL_LOST, in which n1 goes on to lead term 8 without it.
backtick: 1
program: raft
test: libraft
seed: 1585696052711878360
choose:
  servers: 3
pins:
  - pause#1: draw 0                           # tick 0, raft.c:150: instead of draw 286
  - n1/boot#1: draw 0                         # tick 1, raft.c:73: instead of draw 2
  - n2/boot#1: draw 30                        # tick 2, raft.c:73: instead of draw 35
  - n3/boot#1: draw 12                        # tick 3, raft.c:73: instead of draw 19
  - pause#2: draw 122                         # tick 4, raft.c:150: instead of draw 143
  - n1/timeout#1: draw 21                     # tick 5, io.c:265: instead of draw 46
  - n3/timeout#1: draw 60                     # tick 6, io.c:265: instead of draw 72
  - n2/timeout#1: draw 21                     # tick 7, io.c:265: instead of draw 24
  - n1/timeout#2: draw 0                      # tick 18, io.c:265: instead of draw 80
  - after n1/propose#1: isolate n1            # tick 40, raft.c:148: instead of none
  - n2/timeout#2: draw 61                     # tick 50, io.c:265: instead of draw 94
  - n3/timeout#2: draw 21                     # tick 59, io.c:265: instead of draw 46
  - n1/timeout#3: draw 0                      # tick 65, io.c:265: instead of draw 89
  - n3/timeout#3: draw 0                      # tick 76, io.c:265: instead of draw 14
  - n3->n2 vote#2: drop                       # tick 76, io.c:119: instead of deliver
  - n1/timeout#4: draw 0                      # tick 77, io.c:265: instead of draw 15
  - n1/timeout#5: draw 0                      # tick 87, io.c:265: instead of draw 51
  - n3/timeout#4: draw 0                      # tick 88, io.c:265: instead of draw 12
  - after n3->n2 append#1: isolate n2         # tick 94, raft.c:148: instead of none
  - pause#7: draw 240                         # tick 100, raft.c:150: instead of draw 274
  - n3/tick#18: before n3/propose#1           # tick 101, in turn: timer fires, send append {term: 5, after: 1, after_term: 1, entries:...
  - n1/timeout#6: draw 0                      # tick 105, io.c:265: instead of draw 23
  - n2/timeout#5: draw 61                     # tick 136, io.c:265: instead of draw 62
  - pause#8: draw 64                          # tick 145, raft.c:150: instead of draw 75
  - n1->n3 appended#8: duplicate              # tick 152, io.c:119: instead of deliver
  - n1->n3 appended copy delay#8: draw 0      # tick 152, io.c:119: instead of draw 4426476
  - after n1->n3 appended copy#8: isolate n3  # tick 153, raft.c:148: instead of none
  - n2/timeout#6: draw 21                     # tick 169, io.c:265: instead of draw 23
  - n1/timeout#7: draw 0                      # tick 170, io.c:265: instead of draw 61
  - n1/timeout#8: draw 0                      # tick 172, io.c:265: instead of draw 36
  - n3/timeout#5: draw 0                      # tick 175, io.c:265: instead of draw 2
  - pause#10: draw 111                        # tick 176, raft.c:150: instead of draw 254
  - n1/timeout#9: draw 0                      # tick 188, io.c:265: instead of draw 79
  - n2/timeout#7: draw 0                      # tick 190, io.c:265: instead of draw 87
